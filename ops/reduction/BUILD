load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(name = "reduction")

# The driver: any dimensions, strides and dtypes, for any way of combining elements.
tessera_library(
    name = "reduce",
    srcs = [
        "reduce.cc",
        "reduce_pass.cc",
        "tile_terms.cc",
    ],
    hdrs = [
        "fold.h",
        "reduce.h",
        "reduce_pass.h",
        "reduced_shape.h",
        "tile_terms.h",
    ],
    visibility = ["//:internal"],
    deps = [
        "//core:runtime",
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)

# The driver's inner loops, for `cpu_deps`.
tessera_library(
    name = "fold_cpu",
    hdrs = ["fold_cpu.h"],
    visibility = ["//:internal"],
    deps = [
        ":reduce",
        "//core/math:vec",
    ],
)

tessera_library(
    name = "summation",
    srcs = ["summation.cc"],
    hdrs = [
        "summation.h",
        "summation_cpu.h",
    ],
    cpu_deps = [":fold_cpu"],
    cpu_srcs = ["summation_cpu.cc"],
    visibility = ["//:internal"],
    deps = [":reduce"],
)

operator_library(
    name = "sum",
    srcs = ["sum.cc"],
    deps = [":summation"],
)

operator_library(
    name = "mean",
    srcs = ["mean.cc"],
    deps = [":summation"],
)

operator_library(
    name = "mean_backward",
    srcs = ["mean_backward.cc"],
    deps = [":reduce"],
)

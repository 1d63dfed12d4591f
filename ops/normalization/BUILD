load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(name = "normalization")

tessera_library(
    name = "grouping",
    hdrs = [
        "grouping.h",
        "statistics_rule.h",
    ],
    visibility = ["//:internal"],
    deps = ["//core:api"],
)

# The arithmetic on one element and on one set, for every back end.
tessera_library(
    name = "frame",
    hdrs = [
        "estimate.h",
        "frame.h",
    ],
    visibility = ["//:internal"],
    deps = [
        ":grouping",
        "//core/math:vocabulary",
    ],
)

tessera_library(
    name = "standardize_gpu",
    hdrs = ["standardize_gpu.h"],
    deps = [
        ":grouping",
        "//core:runtime",
        "//ops/copy:memory_format",
    ],
)

# What forward and backward share: how the work is cut, and the inner loops.
tessera_library(
    name = "passes",
    srcs = [
        "passes.cc",
        "plan.cc",
    ],
    hdrs = [
        "lines.h",
        "passes.h",
        "plan.h",
        "statistics_cpu.h",
        "stored_cpu.h",
        "tile_cpu.h",
    ],
    cpu_deps = [
        ":frame",
        "//core/math:round_in_halves",
    ],
    cpu_srcs = [
        "statistics_cpu.cc",
        "tile_cpu.cc",
    ],
    deps = [
        ":grouping",
        "//core:runtime",
        "//core:strided_matrix",
        "//ops/copy:memory_format",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)

tessera_library(
    name = "arguments",
    hdrs = ["arguments.h"],
    deps = ["//core:runtime"],
)

operator_library(
    name = "standardize",
    srcs = [
        "running_statistics.cc",
        "standardize.cc",
    ],
    hdrs = ["running_statistics.h"],
    cuda_deps = ["//cuda/kernels/normalization:sets"],
    cuda_srcs = ["//cuda/kernels/normalization:standardize.cu"],
    deps = [
        ":passes",
        ":standardize_gpu",
    ],
)

operator_library(
    name = "standardize_backward",
    srcs = ["standardize_backward.cc"],
    cuda_deps = ["//cuda/kernels/normalization:sets"],
    cuda_srcs = ["//cuda/kernels/normalization:standardize_backward.cu"],
    deps = [
        ":passes",
        ":standardize_gpu",
    ],
)

operator_library(
    name = "standardize_slopes",
    srcs = ["standardize_slopes.cc"],
    deps = [":grouping"],
)

operator_library(
    name = "channel_norms",
    srcs = ["channel_norms.cc"],
    deps = [
        ":arguments",
        ":grouping",
    ],
)

operator_library(
    name = "layer_norms",
    srcs = ["layer_norms.cc"],
    deps = [
        ":arguments",
        ":grouping",
    ],
)

operator_library(
    name = "normalize",
    srcs = ["normalize.cc"],
    deps = [
        ":arguments",
        ":grouping",
    ],
)

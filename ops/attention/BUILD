load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(name = "attention")

tessera_library(
    name = "arguments",
    hdrs = ["arguments.h"],
    deps = ["//core:runtime"],
)

tessera_library(
    name = "kernels",
    srcs = ["problem.cc"],
    hdrs = [
        "kernels_cpu.h",
        "problem.h",
        "products_cpu.h",
        "rows_cpu.h",
        "tile_cpu.h",
    ],
    cpu_deps = ["//core/math:vocabulary"],
    cpu_srcs = [
        "backward_cpu.cc",
        "forward_cpu.cc",
        "products_cpu.cc",
        "rows_cpu.cc",
        "tile_cpu.cc",
    ],
    deps = [
        "//core:runtime",
        "//core:strided_matrix",
        "//ops/random:coins",
    ],
)

operator_library(
    name = "blocked_attention",
    srcs = ["blocked_attention.cc"],
    deps = [
        ":kernels",
        "//ops/random:coins",
        "@abseil-cpp//absl/container:inlined_vector",
    ],
)

operator_library(
    name = "attend",
    srcs = ["attend.cc"],
)

operator_library(
    name = "attention_weights",
    srcs = ["attention_weights.cc"],
)

operator_library(
    name = "attention_backward_by_weights",
    srcs = ["attention_backward_by_weights.cc"],
)

operator_library(
    name = "scaled_dot_product_attention",
    srcs = ["scaled_dot_product_attention.cc"],
    deps = [
        ":arguments",
        "//ops/random:coins",
    ],
)

operator_library(
    name = "multi_head_attention_forward",
    srcs = ["multi_head_attention_forward.cc"],
    deps = [
        ":arguments",
        "//ops/random:coins",
    ],
)

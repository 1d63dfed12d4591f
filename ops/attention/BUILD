load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(name = "attention")

tessera_library(
    name = "arguments",
    hdrs = ["arguments.h"],
    deps = ["//core:runtime"],
)

# What the kernels of every back end are given.
tessera_library(
    name = "problem",
    srcs = ["problem.cc"],
    hdrs = [
        "operands.h",
        "problem.h",
    ],
    visibility = ["//:internal"],
    deps = [
        "//core:runtime",
        "//core:strided_matrix",
        "@abseil-cpp//absl/container:inlined_vector",
    ],
)

tessera_library(
    name = "kernels",
    hdrs = [
        "kernels_cpu.h",
        "products_cpu.h",
        "rows_cpu.h",
        "tile_cpu.h",
    ],
    cpu_deps = [
        "//core/math:vocabulary",
        "//ops/linalg/gemm:register_tile",
    ],
    cpu_srcs = [
        "backward_cpu.cc",
        "forward_cpu.cc",
        "products_cpu.cc",
        "rows_cpu.cc",
        "tile_cpu.cc",
    ],
    deps = [
        ":problem",
        "//core:runtime",
        "//core:strided_matrix",
        "//ops/random:coins",
    ],
)

operator_library(
    name = "blocked_attention",
    srcs = ["blocked_attention.cc"],
    hdrs = ["attention_gpu.h"],
    cuda_deps = ["//cuda/kernels/attention:tiles"],
    cuda_srcs = [
        "//cuda/kernels/attention:backward.cu",
        "//cuda/kernels/attention:forward.cu",
        "//cuda/kernels/attention:mma_backward.cu",
        "//cuda/kernels/attention:mma_forward.cu",
        "//cuda/kernels/attention:wgmma_backward.sm_90a.cu",
        "//cuda/kernels/attention:wgmma_forward.sm_90a.cu",
    ],
    deps = [
        ":kernels",
        ":problem",
        "//ops/random:coins",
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

load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(name = "pooling")

# The arithmetic that every back end shares.
tessera_library(
    name = "window",
    hdrs = ["window.h"],
    visibility = ["//:internal"],
)

tessera_library(
    name = "geometry",
    srcs = ["geometry.cc"],
    hdrs = ["geometry.h"],
    deps = [
        ":window",
        "//core:runtime",
        "//ops/copy:memory_format",
    ],
)

tessera_library(
    name = "pass_kernels",
    hdrs = [
        "pass_cpu.h",
        "strided_lanes.h",
    ],
    cpu_deps = ["//core/math:vec_widen"],
    cpu_srcs = ["pass_cpu.cc"],
    deps = [
        ":window",
        "//core:runtime",
    ],
)

# Any pooling that goes one axis at a time, tile by tile.
tessera_library(
    name = "passes",
    srcs = [
        "block.cc",
        "passes.cc",
        "tiling.cc",
    ],
    hdrs = [
        "block.h",
        "passes.h",
        "tiling.h",
    ],
    visibility = ["//cuda/kernels/pooling:__pkg__"],
    deps = [
        ":geometry",
        ":pass_kernels",
        "//core:strided_matrix",
        "@abseil-cpp//absl/container:inlined_vector",
    ],
)

tessera_library(
    name = "pooling_gpu",
    hdrs = ["pooling_gpu.h"],
    deps = [":geometry"],
)

operator_library(
    name = "max_pool",
    srcs = ["max_pool.cc"],
    cuda_deps = ["//cuda/kernels/pooling:walk"],
    cuda_srcs = [
        "//cuda/kernels/pooling:max_pool.cu",
        "//cuda/kernels/pooling:max_pool_halving.cu",
    ],
    deps = [
        ":passes",
        ":pooling_gpu",
    ],
)

operator_library(
    name = "max_pool_backward",
    srcs = ["max_pool_backward.cc"],
    cuda_deps = ["//cuda/kernels/pooling:walk"],
    cuda_srcs = [
        "//cuda/kernels/pooling:max_pool_backward.cu",
        "//cuda/kernels/pooling:max_pool_scatter.cu",
    ],
    deps = [
        ":passes",
        ":pooling_gpu",
        "//core:in_batches",
        "//ops/indexing:take_along",
    ],
)

operator_library(
    name = "avg_pool",
    srcs = ["avg_pool.cc"],
    hdrs = ["divide_cpu.h"],
    cpu_srcs = ["divide_cpu.cc"],
    cuda_deps = ["//cuda/kernels/pooling:walk"],
    cuda_srcs = ["//cuda/kernels/pooling:avg_pool.cu"],
    deps = [
        ":passes",
        ":pooling_gpu",
    ],
)

operator_library(
    name = "adaptive_avg_pool",
    srcs = ["adaptive_avg_pool.cc"],
    deps = [
        ":geometry",
        "//ops/copy:memory_format",
    ],
)

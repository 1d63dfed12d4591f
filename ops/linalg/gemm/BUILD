load("//tools/rules:cc.bzl", "tessera_library")

tessera_library(
    name = "plan",
    srcs = [
        "activation.cc",
        "plan.cc",
    ],
    hdrs = [
        "activation.h",
        "gemm.h",
        "plan.h",
    ],
    deps = [
        "//core:runtime",
        "//core:strided_matrix",
        "//ops/pointwise:row",
    ],
)

# What the products of convolutions and attention share with the engine.
tessera_library(
    name = "register_tile",
    hdrs = [
        "blocks_cpu.h",
        "lookahead_cpu.h",
        "register_tile_cpu.h",
    ],
    visibility = ["//ops:__subpackages__"],
    deps = [
        ":plan",
        "//core/math:vec",
    ],
)

tessera_library(
    name = "kernel_parts",
    hdrs = [
        "line_reader_cpu.h",
        "outer_narrow_cpu.h",
        "outer_pack_cpu.h",
        "outer_tile_cpu.h",
        "outer_walk_cpu.h",
    ],
    deps = [
        ":register_tile",
        "//core/math:prefetch",
        "//core/math:vec_widen",
    ],
)

# The matrix product behind mm, linear and every other operator that has one: see gemm.h.
tessera_library(
    name = "gemm",
    srcs = [
        "batch.cc",
        "gemm.cc",
        "pairs.cc",
        "stretches.cc",
        "summation.cc",
        "widened_batch.cc",
    ],
    hdrs = [
        "batch.h",
        "kernels_cpu.h",
        "pairs.h",
        "stretches.h",
        "summation.h",
        "widened_batch.h",
    ],
    cpu_deps = [":kernel_parts"],
    cpu_srcs = [
        "axpy_cpu.cc",
        "dot_cpu.cc",
        "outer_cpu.cc",
        "pairs_cpu.cc",
    ],
    visibility = ["//:internal"],
    deps = [
        ":plan",
        "@abseil-cpp//absl/container:inlined_vector",
    ],
)

tessera_library(
    name = "reused_matrix",
    srcs = ["reused_matrix.cc"],
    hdrs = ["reused_matrix.h"],
    visibility = ["//:internal"],
    deps = [
        ":gemm",
        ":plan",
    ],
)

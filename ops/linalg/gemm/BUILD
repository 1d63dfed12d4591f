load("//tools/rules:cc.bzl", "tessera_library")

tessera_library(
    name = "plan",
    srcs = ["plan.cc"],
    hdrs = [
        "gemm.h",
        "plan.h",
    ],
    deps = [
        "//core:runtime",
        "//core:strided_matrix",
    ],
)

tessera_library(
    name = "kernel_parts",
    hdrs = [
        "blocks_cpu.h",
        "outer_pack_cpu.h",
        "outer_tile_cpu.h",
    ],
    deps = [
        ":plan",
        "//core/math:vec",
        "//core/math:vec_widen",
    ],
)

# The matrix product behind mm, linear and every other operator that has one: see gemm.h.
tessera_library(
    name = "gemm",
    srcs = [
        "batch.cc",
        "gemm.cc",
        "summation.cc",
    ],
    hdrs = [
        "batch.h",
        "kernels_cpu.h",
        "summation.h",
    ],
    cpu_deps = [":kernel_parts"],
    cpu_srcs = [
        "axpy_cpu.cc",
        "dot_cpu.cc",
        "outer_cpu.cc",
    ],
    visibility = ["//:internal"],
    deps = [
        ":plan",
        "@abseil-cpp//absl/container:inlined_vector",
    ],
)

load("//tools/rules:cc.bzl", "tessera_library")

package(default_visibility = ["//visibility:private"])

tessera_library(
    name = "kernel_parts",
    hdrs = [
        "blocks_cpu.h",
        "outer_pack_cpu.h",
        "outer_tile_cpu.h",
    ],
    deps = ["//core/math:vec"],
)

# The matrix product behind mm, linear and every other operator that has one.
tessera_library(
    name = "gemm",
    srcs = [
        "batch.cc",
        "gemm.cc",
        "plan.cc",
        "summation.cc",
    ],
    hdrs = [
        "batch.h",
        "gemm.h",
        "kernels_cpu.h",
        "plan.h",
        "summation.h",
    ],
    cpu_deps = [":kernel_parts"],
    cpu_srcs = [
        "dot_cpu.cc",
        "outer_cpu.cc",
    ],
    visibility = ["//:internal"],
    deps = [
        "//core:runtime",
        "//core:strided_matrix",
        "@abseil-cpp//absl/container:inlined_vector",
    ],
)

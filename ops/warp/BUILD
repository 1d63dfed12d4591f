load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(name = "warp")

tessera_library(
    name = "counting",
    hdrs = ["counting.h"],
)

tessera_library(
    name = "sampling",
    hdrs = ["sampling.h"],
    visibility = ["//:internal"],
    deps = [
        ":PaddingMode.decl",
        "//core:api",
    ],
)

# The coordinate arithmetic, for every back end.
tessera_library(
    name = "grid_axis",
    hdrs = ["grid_axis.h"],
    visibility = ["//:internal"],
    deps = [
        ":PaddingMode.decl",
        "//core/math:vocabulary",
    ],
)

operator_library(
    name = "grid_sample",
    srcs = ["grid_sample.cc"],
    hdrs = [
        "grid_sample_cpu.h",
        "grid_sample_gpu.h",
        "image_reader.h",
        "interleave.h",
        "patches.h",
        "window_sum.h",
        "window_table.h",
    ],
    cpu_deps = [
        ":counting",
        ":grid_axis",
        "//core:in_batches",
    ],
    cpu_srcs = [
        "grid_sample_cpu.cc",
        "grid_slope_cpu.cc",
        "grid_splat_cpu.cc",
        "image_reader_cpu.cc",
        "window_table_cpu.cc",
    ],
    cuda_deps = [
        "//cuda/kernels/warp:sampler",
        "//cuda/kernels:sort_words",
    ],
    cuda_srcs = [
        "//cuda/kernels/warp:grid_sample.cu",
        "//cuda/kernels/warp:grid_slope.cu",
        "//cuda/kernels/warp:grid_splat.cu",
        "//cuda/kernels/warp:ordered_splat.cu",
    ],
    deps = [
        ":sampling",
        "//ops/view:flat_stride",
    ],
)

operator_library(
    name = "grid_slope_by_axis",
    srcs = ["grid_slope_by_axis.cc"],
)

operator_library(
    name = "affine_grid",
    srcs = ["affine_grid.cc"],
    hdrs = [
        "affine_grid_cpu.h",
        "affine_grid_gpu.h",
        "lattice.h",
    ],
    cpu_deps = [":counting"],
    cpu_srcs = ["affine_grid_cpu.cc"],
    cuda_deps = [
        "//cuda/kernels",
        "//cuda/kernels:last_block",
    ],
    cuda_srcs = ["//cuda/kernels/warp:affine_grid.cu"],
)

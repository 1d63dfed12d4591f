load("//tools/rules:cuda.bzl", "cuda_library")

package(default_visibility = ["//:internal"])

exports_files([
    "affine_grid.cu",
    "grid_sample.cu",
    "grid_slope.cu",
    "grid_splat.cu",
    "ordered_splat.cu",
])

cuda_library(
    name = "sampler",
    srcs = ["channel_packs.cu"],
    hdrs = ["channel_packs.h"],
    device_hdrs = [
        "patch.h",
        "sampler.h",
        "window_sum.h",
    ],
    deps = [
        "//core:runtime",
        "//cuda/kernels",
        "//cuda/kernels:items",
        "//ops/warp:grid_axis",
        "//ops/warp:sampling",
    ],
)

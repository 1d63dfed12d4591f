load("//tools/rules:cuda.bzl", "cuda_library")

package(default_visibility = ["//:internal"])

# What sm_90a adds, for sources named *.sm_90a.cu.
cuda_library(
    name = "warpgroups",
    srcs = ["tile_map.cc"],
    hdrs = ["tile_map.h"],
    device_hdrs = [
        "products.h",
        "ring.h",
    ],
    deps = [
        "//cuda/kernels",
        "//cuda/sdk:warpgroups",
    ],
)

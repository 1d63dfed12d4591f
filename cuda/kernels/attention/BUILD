load("//tools/rules:cuda.bzl", "cuda_library")

package(default_visibility = ["//:internal"])

exports_files([
    "backward.cu",
    "forward.cu",
    "mma_backward.cu",
    "mma_forward.cu",
])

cuda_library(
    name = "tiles",
    srcs = ["tasks.cc"],
    hdrs = ["tasks.h"],
    device_hdrs = [
        "instructions.h",
        "mma_kernels.h",
        "outliers.h",
        "pairing.h",
        "panel.h",
        "patch.h",
        "products.h",
        "scores.h",
        "stage.h",
        "strip.h",
        "weights.h",
    ],
    deps = [
        "//cuda/kernels",
        "//cuda/kernels/random:stream",
        "//cuda/kernels/teams",
        "//cuda/kernels/teams:any_floats",
        "//cuda/kernels/teams:handover",
        "//cuda/sdk:tensor_cores",
        "//ops/attention:problem",
        "//ops/random:coins",
        "//ops/softmax:terms",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)

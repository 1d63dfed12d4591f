load("//tools/rules:cuda.bzl", "cuda_library")

package(default_visibility = ["//:internal"])

exports_files([
    "backward.cu",
    "forward.cu",
    "mma_backward.cu",
    "mma_forward.cu",
    "wgmma_backward.sm_90a.cu",
    "wgmma_forward.sm_90a.cu",
])

cuda_library(
    name = "tiles",
    srcs = [
        "tasks.cc",
        "wgmma_plan.cc",
    ],
    hdrs = [
        "tasks.h",
        "wgmma_plan.h",
    ],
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
        "wgmma_kernels.h",
        "wgmma_tiles.h",
    ],
    deps = [
        "//cuda/kernels",
        "//cuda/kernels/random:stream",
        "//cuda/kernels/teams",
        "//cuda/kernels/teams:any_floats",
        "//cuda/kernels/teams:handover",
        "//cuda/kernels/warpgroups",
        "//cuda/sdk:tensor_cores",
        "//ops/attention:problem",
        "//ops/random:coins",
        "//ops/softmax:terms",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)

load("//tools/rules:cuda.bzl", "cuda_library")

package(default_visibility = ["//:internal"])

exports_files(["batched_lu.cu"])

cuda_library(
    name = "complete_pivoting",
    device_hdrs = [
        "complete_pivoting.h",
        "extended.h",
    ],
    deps = [
        "//core:strided_matrix",
        "//cuda/kernels",
    ],
)

cuda_library(
    name = "recursive_lu",
    srcs = ["recursive_lu.cu"],
    hdrs = ["recursive_lu.h"],
    deps = [
        "//cuda/internal:settings",
        "//cuda/kernels",
        "//ops/linalg:gemm_gpu",
    ],
)

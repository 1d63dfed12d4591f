load("//tools/rules:cuda.bzl", "cuda_library")

package(default_visibility = ["//:internal"])

cuda_library(
    name = "handle",
    srcs = ["handle.cc"],
    hdrs = ["handle.h"],
    implementation_deps = ["//cuda/internal:entries"],
    deps = [
        "//core:runtime",
        "//cuda/internal:context",
        "//cuda/sdk:cublas",
    ],
)

cuda_library(
    name = "addresses",
    srcs = ["addresses.cu"],
    hdrs = ["addresses.h"],
    deps = ["//cuda/kernels"],
)

cuda_library(
    name = "batch_view",
    hdrs = ["batch_view.h"],
    deps = [
        "//core:runtime",
        "//ops/linalg/gemm",
    ],
)

cuda_library(
    name = "gemm",
    srcs = [
        "column_major.cc",
        "gemm.cc",
        "planned_gemm.cc",
    ],
    hdrs = [
        "column_major.h",
        "gemm.h",
    ],
    deps = [
        ":addresses",
        ":batch_view",
        ":handle",
        "//cuda/internal:settings",
        "@abseil-cpp//absl/container:flat_hash_map",
    ],
)

cuda_library(
    name = "lu",
    srcs = ["lu.cc"],
    hdrs = ["lu.h"],
    deps = [
        ":addresses",
        ":handle",
    ],
)

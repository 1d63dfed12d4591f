load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(name = "linalg")

tessera_library(
    name = "gemm_gpu",
    hdrs = ["gemm_gpu.h"],
    cuda_deps = [
        "//cuda/blas:batch_view",
        "//cuda/blas:gemm",
        "//cuda/kernels/linalg:strided_product",
        "//cuda/kernels/linalg:thin_product",
    ],
    cuda_srcs = ["//cuda/kernels/linalg:gemm.cc"],
    visibility = ["//:internal"],
    deps = [
        "//core:runtime",
        "//ops/linalg/gemm",
    ],
)

tessera_library(
    name = "product",
    srcs = ["product.cc"],
    hdrs = ["product.h"],
    visibility = ["//:internal"],
    deps = [
        ":gemm_gpu",
        "//core:runtime",
        "//core:strided_matrix",
        "@abseil-cpp//absl/container:inlined_vector",
    ],
)

operator_library(
    name = "matmul",
    srcs = ["matmul.cc"],
    deps = [":product"],
)

operator_library(
    name = "addmm",
    srcs = ["addmm.cc"],
    deps = [":product"],
)

tessera_library(
    name = "affine_map",
    srcs = ["affine_map.cc"],
    hdrs = ["affine_map.h"],
    deps = [
        ":product",
        "//autograd:recording",
    ],
)

operator_library(
    name = "linear",
    srcs = ["linear.cc"],
    deps = [":affine_map"],
)

operator_library(
    name = "linear_relu",
    srcs = ["linear_relu.cc"],
    deps = [":affine_map"],
)

operator_library(
    name = "linear_gelu",
    srcs = ["linear_gelu.cc"],
    deps = [":affine_map"],
)

operator_library(
    name = "outer",
    srcs = ["outer.cc"],
)

operator_library(
    name = "bilinear",
    srcs = ["bilinear.cc"],
    deps = [
        ":gemm_gpu",
        ":product",
    ],
)

operator_library(
    name = "einsum",
    srcs = [
        "einsum.cc",
        "einsum_equation.cc",
        "einsum_order.cc",
        "einsum_term.cc",
    ],
    hdrs = [
        "einsum_equation.h",
        "einsum_order.h",
        "einsum_term.h",
    ],
)

tessera_library(
    name = "faint_gradient",
    srcs = ["faint_gradient.cc"],
    hdrs = [
        "faint_gradient.h",
        "faint_gradient_cpu.h",
    ],
    cpu_deps = ["//core/math:vec"],
    cpu_srcs = ["faint_gradient_cpu.cc"],
    deps = ["//core:runtime"],
)

operator_library(
    name = "matmul_backward",
    srcs = [
        "matmul_backward.cc",
        "product_pool.cc",
    ],
    hdrs = ["product_pool.h"],
    deps = [
        ":faint_gradient",
        ":product",
        "//autograd:recording",
    ],
)

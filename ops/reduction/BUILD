load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(
    name = "reduction",
    functor_deps = ["//core/math:elementary"],
)

# The driver: any dimensions, strides and dtypes, for any way of combining elements.
tessera_library(
    name = "reduce",
    srcs = [
        "reduce.cc",
        "reduce_pass.cc",
        "tile_terms.cc",
    ],
    hdrs = [
        "fold.h",
        "reduce.h",
        "reduce_pass.h",
        "reduced_shape.h",
        "tile_terms.h",
    ],
    implementation_deps = ["//core:join_axes"],
    visibility = ["//:internal"],
    deps = [
        "//core:runtime",
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)

# The driver's inner loops, for `cpu_deps`.
tessera_library(
    name = "fold_cpu",
    hdrs = ["fold_cpu.h"],
    visibility = ["//:internal"],
    deps = [
        ":reduce",
        "//core/math:vec",
        "//core/math:vec_widen",
    ],
)

tessera_library(
    name = "summation",
    srcs = ["summation.cc"],
    hdrs = [
        "summation.h",
        "summation_cpu.h",
        "summation_gpu.h",
    ],
    cpu_deps = [":fold_cpu"],
    cpu_srcs = ["summation_cpu.cc"],
    cuda_deps = ["//cuda/kernels/reduction:fold"],
    cuda_srcs = ["//cuda/kernels/reduction:sum.cu"],
    visibility = ["//:internal"],
    deps = [":reduce"],
)

# The largest and smallest elements.
tessera_library(
    name = "extremes",
    srcs = ["extremes.cc"],
    hdrs = [
        "extremes.h",
        "extremes_cpu.h",
        "extremes_gpu.h",
    ],
    cpu_deps = [":fold_cpu"],
    cpu_srcs = ["extremes_cpu.cc"],
    cuda_deps = ["//cuda/kernels/reduction:fold"],
    cuda_srcs = ["//cuda/kernels/reduction:extremes.cu"],
    deps = [":reduce"],
)

# Their positions.
tessera_library(
    name = "locate",
    srcs = ["locate.cc"],
    hdrs = [
        "locate.h",
        "locate_cpu.h",
        "locate_gpu.h",
    ],
    cpu_deps = ["//core/math:vec"],
    cpu_srcs = ["locate_cpu.cc"],
    cuda_deps = ["//cuda/kernels/reduction:fold"],
    cuda_srcs = ["//cuda/kernels/reduction:locate.cu"],
    deps = [
        ":extremes",
        ":reduce",
    ],
)

# What variances and norms share.
tessera_library(
    name = "power_sum",
    srcs = ["power_sum.cc"],
    hdrs = [
        "power_sum.h",
        "power_sum_cpu.h",
    ],
    cpu_deps = [
        ":fold_cpu",
        "//core/math:prefetch",
        "//core/math:vocabulary",
    ],
    cpu_srcs = ["power_sum_cpu.cc"],
    deps = [
        ":extremes",
        ":reduce",
        ":summation",
        "//ops/pointwise:fetching",
        "@abseil-cpp//absl/container:inlined_vector",
    ],
)

tessera_library(
    name = "shapes",
    hdrs = [
        "degrees_of_freedom.h",
        "kept_dims.h",
    ],
    deps = [":reduce"],
)

operator_library(
    name = "sum",
    srcs = ["sum.cc"],
    deps = [":summation"],
)

operator_library(
    name = "mean",
    srcs = ["mean.cc"],
    deps = [":summation"],
)

operator_library(
    name = "mean_backward",
    srcs = ["mean_backward.cc"],
    deps = [":reduce"],
)

operator_library(
    name = "amax",
    srcs = ["amax.cc"],
    deps = [":extremes"],
)

operator_library(
    name = "argmax",
    srcs = ["argmax.cc"],
    deps = [":locate"],
)

operator_library(
    name = "max",
    srcs = ["max.cc"],
    deps = [":locate"],
)

operator_library(
    name = "ties_backward",
    srcs = ["ties_backward.cc"],
    deps = [":shapes"],
)

operator_library(
    name = "located_backward",
    srcs = ["located_backward.cc"],
    deps = [":shapes"],
)

operator_library(
    name = "all_any",
    srcs = ["all_any.cc"],
    deps = [":extremes"],
)

operator_library(
    name = "count_nonzero",
    srcs = ["count_nonzero.cc"],
    deps = [
        ":reduce",
        ":summation",
    ],
)

operator_library(
    name = "var",
    srcs = ["var.cc"],
    hdrs = ["var_gpu.h"],
    cuda_deps = ["//cuda/kernels/reduction:fold"],
    cuda_srcs = ["//cuda/kernels/reduction:variance.cu"],
    deps = [
        ":power_sum",
        ":shapes",
    ],
)

operator_library(
    name = "var_backward",
    srcs = ["var_backward.cc"],
    deps = [":shapes"],
)

operator_library(
    name = "logsumexp",
    srcs = ["logsumexp.cc"],
    hdrs = ["logsumexp_gpu.h"],
    cuda_deps = [
        ":functors",
        "//cuda/kernels/reduction:fold",
    ],
    cuda_srcs = ["//cuda/kernels/reduction:logsumexp.cu"],
    deps = [
        ":extremes",
        ":summation",
        "//ops/pointwise",
        "//ops/pointwise:fetching",
    ],
)

operator_library(
    name = "logsumexp_backward",
    srcs = ["logsumexp_backward.cc"],
    deps = [":shapes"],
)

operator_library(
    name = "vector_norm",
    srcs = ["vector_norm.cc"],
    hdrs = ["vector_norm_gpu.h"],
    cuda_deps = ["//cuda/kernels/reduction:fold"],
    cuda_srcs = ["//cuda/kernels/reduction:norm.cu"],
    deps = [":power_sum"],
)

operator_library(
    name = "vector_norm_backward",
    srcs = ["vector_norm_backward.cc"],
    deps = [":shapes"],
)

operator_library(
    name = "prod",
    srcs = [
        "prod.cc",
        "scaled_product.cc",
    ],
    hdrs = [
        "prod_cpu.h",
        "prod_gpu.h",
        "scaled_product.h",
        "scaled_product_cpu.h",
    ],
    cpu_deps = [
        ":fold_cpu",
        "//core/math:vocabulary",
    ],
    cpu_srcs = [
        "prod_cpu.cc",
        "scaled_product_cpu.cc",
    ],
    cuda_deps = ["//cuda/kernels/reduction:fold"],
    cuda_srcs = ["//cuda/kernels/reduction:prod.cu"],
    deps = [":reduce"],
)

operator_library(
    name = "prod_backward",
    srcs = ["prod_backward.cc"],
    hdrs = ["prod_backward_gpu.h"],
    cuda_deps = ["//cuda/kernels/reduction:fold"],
    cuda_srcs = ["//cuda/kernels/reduction:prod_backward.cu"],
    deps = [":shapes"],
)

load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(
    name = "loss",
    functor_deps = [
        ":bernoulli_constants",
        "//core/math:elementary",
    ],
)

tessera_library(
    name = "bernoulli_constants",
    hdrs = ["bernoulli_constants.h"],
)

tessera_library(
    name = "arguments",
    srcs = ["arguments.cc"],
    hdrs = ["arguments.h"],
    deps = ["//core:runtime"],
)

tessera_library(
    name = "gpu_entries",
    hdrs = [
        "pointwise_sum_gpu.h",
        "term_sums_gpu.h",
    ],
    visibility = ["//cuda/kernels/loss:__pkg__"],
    deps = [
        "//core:runtime",
        "//ops/pointwise",
    ],
)

tessera_library(
    name = "pointwise_sum",
    srcs = ["pointwise_sum.cc"],
    hdrs = ["pointwise_sum.h"],
    cuda_deps = [
        "//cuda/kernels:conversion",
        "//cuda/kernels:last_block",
        "//cuda/kernels/loss:sum_kernel",
    ],
    cuda_srcs = ["//cuda/kernels/loss:pointwise_sum.cc"],
    visibility = ["//:internal"],
    deps = [
        ":gpu_entries",
        "//core:runtime",
        "//ops:Reduction.decl",
        "//ops/pointwise",
        "//ops/pointwise:fetching",
        "//ops/reduction:reduce",
        "//ops/reduction:summation",
    ],
)

# Whoever uses this lists `expand` under `uses`.
tessera_library(
    name = "paired_tensors",
    srcs = ["paired_tensors.cc"],
    hdrs = ["paired_tensors.h"],
    deps = [
        ":arguments",
        "//core:runtime",
        "//ops:expand.decl",
    ],
)

operator_library(
    name = "mse_loss",
    srcs = ["mse_loss.cc"],
    cuda_deps = ["//cuda/kernels/loss:functor_sum"],
    cuda_srcs = ["//cuda/kernels/loss:squared_error.cu"],
    deps = [
        ":arguments",
        ":paired_tensors",
        ":pointwise_sum",
    ],
)

operator_library(
    name = "huber_loss",
    srcs = ["huber_loss.cc"],
    cuda_deps = ["//cuda/kernels/loss:functor_sum"],
    cuda_srcs = ["//cuda/kernels/loss:huber.cu"],
    deps = [
        ":arguments",
        ":paired_tensors",
        ":pointwise_sum",
    ],
)

operator_library(
    name = "soft_margin_loss",
    srcs = ["soft_margin_loss.cc"],
    cuda_deps = ["//cuda/kernels/loss:functor_sum"],
    cuda_srcs = ["//cuda/kernels/loss:soft_margin.cu"],
    deps = [
        ":arguments",
        ":pointwise_sum",
    ],
)

operator_library(
    name = "poisson_nll_loss",
    srcs = ["poisson_nll_loss.cc"],
    cuda_deps = ["//cuda/kernels/loss:functor_sum"],
    cuda_srcs = ["//cuda/kernels/loss:poisson_nll.cu"],
    deps = [
        ":arguments",
        ":pointwise_sum",
    ],
)

operator_library(
    name = "binary_cross_entropy",
    srcs = ["binary_cross_entropy.cc"],
    hdrs = ["probabilities_gpu.h"],
    cuda_deps = [
        "//cuda/kernels/loss:functor_sum",
        "//cuda/kernels/reduction:plan",
    ],
    cuda_srcs = [
        "//cuda/kernels/loss:bernoulli_nll.cu",
        "//cuda/kernels/loss:probabilities.cu",
    ],
    deps = [
        ":arguments",
        ":bernoulli_constants",
        ":pointwise_sum",
        "//ops/wrapper:value_check",
    ],
)

operator_library(
    name = "kl_div",
    srcs = ["kl_div.cc"],
    cuda_deps = ["//cuda/kernels/loss:functor_sum"],
    cuda_srcs = ["//cuda/kernels/loss:relative_entropy.cu"],
    deps = [
        ":arguments",
        ":pointwise_sum",
    ],
)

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
    name = "pointwise_sum",
    srcs = ["pointwise_sum.cc"],
    hdrs = ["pointwise_sum.h"],
    visibility = ["//:internal"],
    deps = [
        "//core:runtime",
        "//ops:Reduction.decl",
        "//ops/pointwise",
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
    deps = [
        ":arguments",
        ":paired_tensors",
        ":pointwise_sum",
    ],
)

operator_library(
    name = "huber_loss",
    srcs = ["huber_loss.cc"],
    deps = [
        ":arguments",
        ":paired_tensors",
        ":pointwise_sum",
    ],
)

operator_library(
    name = "soft_margin_loss",
    srcs = ["soft_margin_loss.cc"],
    deps = [
        ":arguments",
        ":pointwise_sum",
    ],
)

operator_library(
    name = "poisson_nll_loss",
    srcs = ["poisson_nll_loss.cc"],
    deps = [
        ":arguments",
        ":pointwise_sum",
    ],
)

operator_library(
    name = "binary_cross_entropy",
    srcs = ["binary_cross_entropy.cc"],
    deps = [
        ":arguments",
        ":bernoulli_constants",
        ":pointwise_sum",
    ],
)

operator_library(
    name = "kl_div",
    srcs = ["kl_div.cc"],
    deps = [
        ":arguments",
        ":pointwise_sum",
    ],
)

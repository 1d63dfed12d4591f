load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(
    name = "loss",
    functor_headers = ["log_sigmoid.h"],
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
        "//core:runtime",
        "//ops:expand.decl",
    ],
)

operator_library(
    name = "mse_loss",
    srcs = ["mse_loss.cc"],
    deps = [
        ":paired_tensors",
        ":pointwise_sum",
    ],
)

operator_library(
    name = "soft_margin_loss",
    srcs = ["soft_margin_loss.cc"],
    deps = [":pointwise_sum"],
)

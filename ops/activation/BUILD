load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(
    name = "activation",
    functor_deps = ["//core/math:elementary"],
    functor_headers = ["gelu_constants.h"],
)

operator_library(
    name = "gelu_curvature",
    srcs = ["gelu_curvature.cc"],
    hdrs = ["gelu_constants.h"],
)

operator_library(
    name = "glu",
    srcs = ["glu.cc"],
)

operator_library(
    name = "hardtanh",
    srcs = ["hardtanh.cc"],
)

operator_library(
    name = "prelu",
    srcs = ["prelu.cc"],
)

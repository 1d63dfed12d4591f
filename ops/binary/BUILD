load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(name = "binary")

operator_library(
    name = "checks",
    srcs = ["checks.cc"],
)

load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(
    name = "unary",
    functor_deps = [
        "//core/math:elementary",
        "//core/math:square_root",
    ],
)

operator_library(
    name = "nan_to_num",
    srcs = ["nan_to_num.cc"],
)

operator_library(
    name = "round",
    srcs = ["round.cc"],
)

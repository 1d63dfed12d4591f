load("//tests/harness:family_test.bzl", "family_test")

family_test(
    name = "unary",
    deps = ["//ops:ones_like"],
)

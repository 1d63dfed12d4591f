load("//tests/harness:family_test.bzl", "family_test")

family_test(
    name = "activation",
    deps = ["//ops:ones_like"],
)

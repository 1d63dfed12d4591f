load("//tests/harness:family_test.bzl", "family_test")

family_test(
    name = "loss",
    deps = [
        "//ops:sum",
        "//ops/loss:pointwise_sum",
    ],
)

load("//tests/harness:family_test.bzl", "family_test")

family_test(
    name = "pooling",
    deps = [
        "//ops:expand",
        "//ops:fill_",
        "//ops:sum",
    ],
)

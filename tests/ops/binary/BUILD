load("//tests/harness:family_test.bzl", "family_test")

family_test(
    name = "binary",
    deps = [
        "//ops:expand",
        "//ops:narrow",
        "//ops:neg",
        "//ops:rsqrt",
        "//ops:sqrt",
        "//ops:sum",
        "//ops:t",
        "//ops:tanh",
        "//ops:to",
    ],
)

load("//tests/harness:family_test.bzl", "family_test")

family_test(
    name = "indexing",
    deps = [
        "//autograd:grad",
        "//ops:add",
        "//ops:expand",
        "//ops:sum",
    ],
)

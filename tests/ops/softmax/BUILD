load("//tests/harness:family_test.bzl", "family_test")

family_test(
    name = "softmax",
    deps = [
        "//ops:contiguous",
        "//ops:expand",
        "//tests/harness:draw",
        "//tests/harness:lines",
    ],
)

load("//tests/harness:family_test.bzl", "family_test")

family_test(
    name = "reduction",
    deps = [
        "//ops/reduction:reduce",
        "//ops/reduction:summation",
    ],
)

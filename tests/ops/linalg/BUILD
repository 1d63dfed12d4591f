load("//tests/harness:family_test.bzl", "family_test")

family_test(
    name = "linalg",
    deps = [
        "//ops:add",
        "//ops:sum",
        "//ops:t",
        "//ops/linalg/gemm",
    ],
)

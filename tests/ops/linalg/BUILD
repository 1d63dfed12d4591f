load("//tests/harness:family_test.bzl", "family_test")

family_test(
    name = "linalg",
    cuda_deps = [
        "//cuda",
        "//ops/linalg:product",
    ],
    deps = [
        "//ops:add",
        "//ops:gelu",
        "//ops:relu",
        "//ops:sum",
        "//ops:t",
        "//ops:to",
        "//ops:transpose",
        "//ops/linalg/gemm",
    ],
)

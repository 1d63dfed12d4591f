load("//tests/harness:family_test.bzl", "family_test")

family_test(
    name = "solve",
    cuda_deps = ["//cuda"],
    deps = ["//ops:matmul"],
)

load("//tests/harness:family_test.bzl", "family_test")

family_test(
    name = "convolution",
    cuda_deps = [
        "//cuda",
        "//cuda/dnn",
        "//cuda/kernels/convolution",
    ],
    deps = [
        "//ops:sum",
        "//ops:to",
    ],
)

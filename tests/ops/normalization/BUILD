load("//tests/harness:family_test.bzl", "family_test")

family_test(
    name = "normalization",
    cuda_deps = ["//cuda:device"],
    deps = [
        "//ops:clone",
        "//ops:equal",
        "//ops:expand",
        "//ops:mul",
        "//ops:narrow",
        "//ops:rand",
        "//ops:select",
        "//ops:sum",
    ],
)

load("//tests/harness:family_test.bzl", "family_test")

family_test(
    name = "subscript",
    cuda_deps = ["//cuda"],
    deps = [
        "//ops:add",
        "//ops:as_strided",
        "//ops:chunk",
        "//ops:expand",
        "//ops:lt",
        "//ops:mul",
        "//ops:select",
        "//ops:slice",
        "//ops:sum",
        "//ops:unbind",
        "//ops:zeros",
    ],
)

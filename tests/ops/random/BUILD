load("//tests/harness:family_test.bzl", "family_test")

family_test(
    name = "random",
    deps = [
        "//ops:clone",
        "//ops:zeros",
        "//ops/random:coins",
    ],
)

load("//tests/harness:family_test.bzl", "family_test")

family_test(
    name = "activation",
    deps = [
        "//ops:cat",
        "//ops:narrow",
        "//ops:ones_like",
        "//ops:split",
    ],
)

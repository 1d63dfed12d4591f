load("//tests/harness:family_test.bzl", "family_test")

family_test(
    name = "copy",
    deps = [
        "//ops:expand",
        "//ops:narrow",
        "//ops:t",
    ],
)

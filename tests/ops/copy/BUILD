load("//tests/harness:family_test.bzl", "family_test")

family_test(
    name = "copy",
    deps = [
        "//ops:arange",
        "//ops:expand",
        "//ops:narrow",
        "//ops:t",
        "//ops:view",
        "//ops/copy:remap",
    ],
)

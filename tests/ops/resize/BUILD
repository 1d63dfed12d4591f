load("//tests/harness:family_test.bzl", "family_test")

family_test(
    name = "resize",
    deps = [
        "//ops:sum",
        "//ops/resize:axis_map",
    ],
)

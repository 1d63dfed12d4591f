load("//tests/harness:family_test.bzl", "family_test")

family_test(
    name = "warp",
    deps = [
        "//ops:mul",
        "//ops:sum",
    ],
)

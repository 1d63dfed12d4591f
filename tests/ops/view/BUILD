load("//tests/harness:family_test.bzl", "family_test")

family_test(
    name = "view",
    deps = [
        "//ops:clone",
        "//ops:fill_",
        "//ops:mul",
        "//ops:sum",
    ],
)

load("//tests/harness:family_test.bzl", "family_test")

family_test(
    name = "sequence",
    deps = [
        "//ops:gather",
        "//ops:narrow",
        "//tests/harness:draw",
        "//tests/harness:lines",
    ],
)

load("//tools/rules:cc.bzl", "tessera_test")

# Needs 10 GiB of memory, so it runs only when it is named.
tessera_test(
    name = "large",
    size = "large",
    srcs = ["large_test.cc"],
    tags = ["manual"],
    deps = [
        "//ops",
        "//tests/harness:assertions",
    ],
)

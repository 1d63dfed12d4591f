load("//tools/python:rules.bzl", "python_test")

# Runs under --config=parity only: .bazelrc otherwise filters out its tag.
python_test(
    name = "parity",
    size = "medium",
    srcs = glob(["*.py"]) + [
        "//benchmarks/models:twins",
        "//tests/parity:shared",
    ],
    bridge_folder = "tools/python/catalog",
    data = ["//tools/python/catalog:python"],
    environment = "peer",
    main = "main.py",
    tags = ["parity"],
)

filegroup(
    name = "twins",
    srcs = ["twins.py"],
    visibility = ["//tests/models:__pkg__"],
)

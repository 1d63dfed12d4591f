load("//tools/python:rules.bzl", "python_test")

# Runs under --config=parity only: .bazelrc otherwise filters out its tag.
python_test(
    name = "parity",
    size = "large",
    srcs = glob(
        ["**/*.py"],
        exclude = ["main.py"],
    ),
    data = [
        "//docs:pytorch-differences.md",
        "//ops:index.bzl",
        "//tools/python",
    ],
    environment = "peer",
    main = "main.py",
    shard_count = 2,  # few, since each pays seconds to import PyTorch's samples
    tags = ["parity"],
)

# What other suites that run against PyTorch use.
filegroup(
    name = "shared",
    srcs = [
        "call.py",
        "judge.py",
        "launch.py",
        "subject.py",
    ],
    visibility = ["//tests:__subpackages__"],
)

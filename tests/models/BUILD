load("//tools/python:rules.bzl", "python_test")

# Runs under --config=parity only: .bazelrc otherwise filters out its tag.
python_test(
    name = "models",
    size = "large",
    srcs = glob(["*.py"]) + [
        "//benchmarks/comparison:twins/resnet.py",
        "//tests/nn/parity:twins",
        "//tests/parity:shared",
    ],
    bridge_folder = "tools/python/catalog",
    data = [
        "//examples:classify",
        "//examples:encode",
        "//tools/python/catalog:python",
    ],
    environment = "peer",
    main = "main.py",
    tags = [
        "parity",
        "requires-network",
    ],
)

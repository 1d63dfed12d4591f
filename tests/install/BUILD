# The quick checks of the packages. `run` has the slow ones, which start Bazel themselves.

load("//tools/packaging:version.bzl", "VERSION")
load("//tools/python:rules.bzl", "python_test")
load("//tools/rules:cc.bzl", "tessera_library")

python_test(
    name = "packages_test",
    size = "small",
    args = [VERSION],
    data = [
        "//:MODULE.bazel",
        "//ops:index.bzl",
        "//tools/packaging:sdk",
        "//tools/packaging:wheel",
    ],
    main = "packages_test.py",
)

# `run` links it with the SDK. Here it is only compiled and linted.
tessera_library(
    name = "training",
    testonly = True,
    srcs = ["training.cc"],
    deps = [
        "//core/io",
        "//cuda",
        "//diagnostics",
        "//jit",
        "//nn",
        "//ops",
    ],
)

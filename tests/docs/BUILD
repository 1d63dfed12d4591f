load("//tools/python:rules.bzl", "python_test")
load("//tools/rules:cc.bzl", "tessera_library")
load(":samples.bzl", "sample_sources")

python_test(
    name = "links_test",
    size = "small",
    data = [
        "//:README.md",
        "//docs:everything",
    ],
    main = "links_test.py",
)

sample_sources(
    name = "sources",
    pages = [
        "//:README.md",
        "//docs:manual",
    ],
)

# `bazel test //...` builds this, so a sample that does not compile fails it.
tessera_library(
    name = "samples",
    testonly = True,
    srcs = [":sources"],
    hdrs = ["context.h"],
    copts = [
        "-O0",
        "-w",
    ],
    tags = ["no-lint"],
    deps = [
        "//autograd",
        "//core/io",
        "//core/math:vocabulary",
        "//cuda",
        "//diagnostics",
        "//examples/resnet:model",
        "//jit",
        "//jit/onnx",
        "//nn",
        "//nn/optim",
        "//nn/parallel",
        "//ops",
        "//tests/harness:assertions",
        "//tests/harness:record",
    ],
)

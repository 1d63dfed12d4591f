load("//tools/rules:cc.bzl", "tessera_library")
load(":families.bzl", "family_benchmarks")

tessera_library(
    name = "measure",
    srcs = ["measure.cc"],
    hdrs = ["measure.h"],
    deps = [
        "//core:runtime",
        "@google_benchmark//:benchmark",
    ],
)

family_benchmarks(
    name = "families",
    srcs = glob(
        ["*_benchmark.cc"],
        allow_empty = True,
    ),
    # What a benchmark calls besides the operators of its own family.
    extra_deps = {
        "resize": ["//ops:contiguous"],
        "activation": [
            "//ops:add",
            "//ops:clone",
            "//ops:div",
            "//ops:erf",
            "//ops:mul",
        ],
        "convolution": ["//ops:contiguous"],
        "indexing": [
            "//ops:eq",
            "//ops:expand",
        ],
        "linalg": ["//ops:t"],
        "loss": [
            "//autograd",
            "//ops:sum",
        ],
        "normalization": ["//ops:contiguous"],
        "pooling": ["//ops:contiguous"],
        "reduction": ["//ops:mul"],
        "subscript": ["//ops:view"],
    },
)

alias(
    name = "compare",
    actual = "//benchmarks/comparison:compare",
)

alias(
    name = "sweep",
    actual = "//benchmarks/comparison:sweep_main",
)

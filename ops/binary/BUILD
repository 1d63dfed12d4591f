load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(
    name = "binary",
    functor_deps = ["//core/math:elementary"],
    functor_headers = ["unbounded.h"],
)

operator_library(
    name = "checks",
    srcs = ["checks.cc"],
    deps = [
        ":all_pairs_gpu",
        "//ops/wrapper:value_check",
    ],
)

operator_library(
    name = "ternary_checks",
    srcs = ["ternary_checks.cc"],
)

operator_library(
    name = "closeness_checks",
    srcs = ["closeness_checks.cc"],
)

operator_library(
    name = "all_pairs",
    srcs = ["all_pairs.cc"],
    cpu_deps = [":functors"],
    cpu_srcs = ["all_pairs_cpu.cc"],
    deps = [":all_pairs_gpu"],
)

tessera_library(
    name = "all_pairs_gpu",
    hdrs = [
        "all_pairs_cpu.h",
        "all_pairs_gpu.h",
    ],
    cuda_deps = [
        ":functors",
        "//cuda/kernels",
        "//cuda/kernels:conversion",
    ],
    cuda_srcs = ["//cuda/kernels/binary:all_pairs.cu"],
    deps = ["//core:runtime"],
)

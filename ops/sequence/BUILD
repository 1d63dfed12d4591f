load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(name = "sequence")

operator_library(
    name = "cumsum",
    srcs = ["cumsum.cc"],
    hdrs = [
        "running_sum.h",
        "scan_cpu.h",
    ],
    cpu_srcs = ["scan_cpu.cc"],
    deps = ["//ops/lines"],
)

operator_library(
    name = "diff",
    srcs = ["diff.cc"],
)

tessera_library(
    name = "sort_keys",
    srcs = ["key_order.cc"],
    hdrs = [
        "key_order.h",
        "keys_cpu.h",
        "sort_key.h",
    ],
    copts = ["-O3"],  # making keys is left to the vectoriser
    cpu_deps = ["//core/math:vec"],
    cpu_srcs = ["keys_cpu.cc"],
    deps = [
        "//core:runtime",
        "//ops/lines",
    ],
)

operator_library(
    name = "sort",
    srcs = [
        "refine_order.cc",
        "sort.cc",
        "sort_lines.cc",
    ],
    hdrs = [
        "refine_order.h",
        "sort_lines.h",
    ],
    deps = [
        ":sort_keys",
        "//ops/lines",
    ],
)

load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(name = "sequence")

operator_library(
    name = "cumsum",
    srcs = ["cumsum.cc"],
    hdrs = [
        "cumsum_gpu.h",
        "running_sum.h",
        "scan_cpu.h",
    ],
    cpu_srcs = ["scan_cpu.cc"],
    cuda_deps = [
        "//cuda/kernels/reduction:plan",
        "//cuda/kernels/reduction:total",
        "//cuda/kernels/sequence:mailbox",
    ],
    cuda_srcs = ["//cuda/kernels/sequence:cumsum.cu"],
    deps = ["//ops/lines"],
)

operator_library(
    name = "diff",
    srcs = ["diff.cc"],
)

tessera_library(
    name = "sort_key",
    hdrs = ["sort_key.h"],
    visibility = ["//cuda/kernels/sequence:__pkg__"],
    deps = ["//core:api"],
)

tessera_library(
    name = "sort_keys",
    srcs = ["key_order.cc"],
    hdrs = [
        "key_order.h",
        "keys_cpu.h",
    ],
    copts = ["-O3"],  # making keys is left to the vectoriser
    cpu_deps = ["//core/math:vec_bits"],
    cpu_srcs = ["keys_cpu.cc"],
    implementation_deps = ["//core:in_batches"],
    deps = [
        ":sort_key",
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
        "sort_gpu.h",
        "sort_lines.h",
    ],
    cuda_deps = [
        "//cuda/kernels/reduction:plan",
        "//cuda/kernels/sequence:sorting",
        "//cuda/kernels:items",
        "//cuda/kernels:sort_words",
    ],
    cuda_srcs = [
        "//cuda/kernels/sequence:radix_sort.cu",
        "//cuda/kernels/sequence:sort.cu",
    ],
    deps = [
        ":sort_keys",
        "//ops/lines",
    ],
)

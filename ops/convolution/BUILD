load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(name = "convolution")

# The arithmetic that every back end shares.
tessera_library(
    name = "window",
    hdrs = ["window.h"],
    visibility = ["//:internal"],
)

tessera_library(
    name = "correlation",
    srcs = [
        "correlation.cc",
        "tasks.cc",
    ],
    hdrs = [
        "correlation.h",
        "tasks.h",
    ],
    deps = [
        ":window",
        "//core:runtime",
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)

tessera_library(
    name = "staging",
    srcs = ["staging.cc"],
    hdrs = [
        "patch_cpu.h",
        "staging.h",
    ],
    cpu_deps = ["//core/math:vec"],
    cpu_srcs = ["patch_cpu.cc"],
    deps = [
        ":correlation",
        "//core:strided_matrix",
    ],
)

tessera_library(
    name = "products",
    hdrs = [
        "long_sum.h",
        "products_cpu.h",
    ],
    cpu_deps = [
        "//core/math:finite",
        "//core/math:prefetch",
        "//ops/linalg/gemm:register_tile",
    ],
    cpu_srcs = ["products_cpu.cc"],
    deps = ["//core:runtime"],
)

tessera_library(
    name = "weight_blocks",
    srcs = ["weight_blocks.cc"],
    hdrs = ["weight_blocks.h"],
    deps = [
        ":correlation",
        ":products",
        "//core:strided_matrix",
    ],
)

tessera_library(
    name = "winograd",
    srcs = ["winograd.cc"],
    hdrs = [
        "winograd.h",
        "winograd_cpu.h",
    ],
    cpu_deps = ["//core/math:vec"],
    cpu_srcs = ["winograd_cpu.cc"],
    deps = [
        ":staging",
        ":weight_blocks",
    ],
)

tessera_library(
    name = "direct",
    srcs = [
        "direct.cc",
        "pixelwise.cc",
        "terms.cc",
        "weight_gradient.cc",
    ],
    hdrs = [
        "direct.h",
        "pixelwise.h",
        "terms.h",
        "weight_gradient.h",
    ],
    deps = [
        ":staging",
        ":weight_blocks",
    ],
)

tessera_library(
    name = "depthwise",
    srcs = [
        "depthwise.cc",
        "depthwise_planes.cc",
    ],
    hdrs = [
        "depthwise.h",
        "depthwise_cpu.h",
        "depthwise_planes.h",
    ],
    cpu_deps = ["//core/math:vec"],
    cpu_srcs = ["depthwise_cpu.cc"],
    deps = [
        ":products",
        ":staging",
    ],
)

tessera_library(
    name = "one_tap",
    srcs = ["one_tap.cc"],
    hdrs = ["one_tap.h"],
    deps = [
        ":correlation",
        "//ops/linalg/gemm",
    ],
)

tessera_library(
    name = "spreading",
    srcs = ["spreading.cc"],
    hdrs = ["spreading.h"],
    deps = [
        ":correlation",
        "//core:in_batches",
        "//ops/linalg/gemm",
    ],
)

operator_library(
    name = "convolve",
    srcs = ["convolve.cc"],
    hdrs = ["convolve_gpu.h"],
    cuda_deps = ["//cuda/kernels/convolution"],
    cuda_srcs = ["//cuda/kernels/convolution:convolve_gpu.cc"],
    deps = [
        ":depthwise",
        ":direct",
        ":one_tap",
        ":spreading",
        ":winograd",
    ],
)

operator_library(
    name = "conv",
    srcs = ["conv.cc"],
    deps = ["//ops/copy:memory_format"],
)

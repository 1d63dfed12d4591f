load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(name = "random")

# The definition of the stream, for kernels of every back end.
tessera_library(
    name = "philox",
    hdrs = [
        "coin.h",
        "distributions.h",
        "philox.h",
    ],
    visibility = ["//:internal"],
    deps = ["//core/math:vocabulary"],
)

tessera_library(
    name = "philox_cpu",
    hdrs = ["philox_cpu.h"],
    deps = [
        ":philox",
        "//core/math:vec",
    ],
)

tessera_library(
    name = "coins",
    srcs = ["coins.cc"],
    hdrs = [
        "coins.h",
        "coins_cpu.h",
        "coins_gpu.h",
        "dropout_arguments.h",
        "transform_tiles.h",
    ],
    cpu_deps = [":philox_cpu"],
    cpu_srcs = ["coins_cpu.cc"],
    cuda_deps = ["//cuda/kernels/random:stream"],
    cuda_srcs = ["//cuda/kernels/random:coins.cu"],
    visibility = ["//:internal"],
    deps = ["//core:runtime"],
)

tessera_library(
    name = "draw",
    srcs = ["representable.cc"],
    hdrs = [
        "draw.h",
        "draw_cpu.h",
        "draw_gpu.h",
        "fractions.h",
        "representable.h",
    ],
    cpu_deps = [":philox_cpu"],
    cpu_srcs = ["draw_cpu.cc"],
    cuda_deps = ["//cuda/kernels/random:stream"],
    cuda_srcs = ["//cuda/kernels/random:draw.cu"],
    deps = [
        "//core:runtime",
        "//ops/creation:factory",
    ],
)

operator_library(
    name = "normal",
    srcs = ["normal.cc"],
    deps = [
        ":draw",
        "//ops/copy:memory_format",
    ],
)

operator_library(
    name = "randint",
    srcs = ["randint.cc"],
    deps = [":draw"],
)

operator_library(
    name = "uniform",
    srcs = ["uniform.cc"],
    deps = [
        ":draw",
        "//ops/copy:memory_format",
    ],
)

operator_library(
    name = "bernoulli",
    srcs = ["bernoulli.cc"],
    cuda_deps = ["//cuda/kernels/random:stream"],
    cuda_srcs = ["//cuda/kernels/random:bernoulli.cu"],
    deps = [":coins"],
)

operator_library(
    name = "channel_dropout",
    srcs = ["channel_dropout.cc"],
    deps = [":coins"],
)

operator_library(
    name = "dropout",
    srcs = ["dropout.cc"],
    cuda_deps = ["//cuda/kernels/random:stream"],
    cuda_srcs = ["//cuda/kernels/random:dropout.cu"],
    deps = [":coins"],
)

operator_library(
    name = "multinomial",
    srcs = ["multinomial.cc"],
    hdrs = [
        "multinomial_cpu.h",
        "multinomial_gpu.h",
        "weighted_choice.h",
    ],
    cpu_deps = [":philox"],
    cpu_srcs = ["multinomial_cpu.cc"],
    cuda_deps = ["//cuda/kernels/random:stream"],
    cuda_srcs = ["//cuda/kernels/random:multinomial.cu"],
    deps = [
        ":draw",
        "//core:strided_matrix",
    ],
)

operator_library(
    name = "randperm",
    srcs = ["randperm.cc"],
    hdrs = ["randperm_gpu.h"],
    cuda_deps = ["//cuda/kernels/random:stream"],
    cuda_srcs = ["//cuda/kernels/random:randperm.cu"],
    deps = [
        ":draw",
        "//core:in_batches",
    ],
)

load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(name = "random")

# The definition of the stream, for kernels of every back end.
tessera_library(
    name = "philox",
    hdrs = [
        "distributions.h",
        "philox.h",
    ],
    visibility = ["//:internal"],
    deps = ["//core/math:vocabulary"],
)

tessera_library(
    name = "draw",
    srcs = ["representable.cc"],
    hdrs = [
        "draw.h",
        "draw_cpu.h",
        "philox_cpu.h",
        "representable.h",
    ],
    cpu_deps = [":philox"],
    cpu_srcs = ["draw_cpu.cc"],
    deps = [
        "//core:runtime",
        "//ops/creation:factory",
    ],
)

operator_library(
    name = "normal",
    srcs = ["normal.cc"],
    deps = [":draw"],
)

operator_library(
    name = "randint",
    srcs = ["randint.cc"],
    deps = [":draw"],
)

operator_library(
    name = "uniform",
    srcs = ["uniform.cc"],
    deps = [":draw"],
)

load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(name = "resize")

operator_library(
    name = "interpolate",
    srcs = ["interpolate.cc"],
    deps = [":separable_resize"],
)

# The arithmetic that every back end shares.
tessera_library(
    name = "axis_map",
    hdrs = ["axis_map.h"],
    visibility = ["//:internal"],
)

# Any resize that goes one axis at a time, and its adjoint.
tessera_library(
    name = "separable_resize",
    srcs = [
        "axis_table.cc",
        "block.cc",
        "few_signals.cc",
        "lane_windows.cc",
        "pass.cc",
        "pick.cc",
        "resample.cc",
        "separable_resize.cc",
        "tiling.cc",
    ],
    hdrs = [
        "axis_table.h",
        "block.h",
        "few_signals.h",
        "lane_windows.h",
        "pass.h",
        "pass_cpu.h",
        "pick.h",
        "pick_cpu.h",
        "pixel_vec.h",
        "resample.h",
        "resize_gpu.h",
        "separable_resize.h",
        "tiling.h",
    ],
    cpu_deps = ["//core/math:vec_widen"],
    cpu_srcs = [
        "pass_cpu.cc",
        "pick_cpu.cc",
    ],
    cuda_deps = ["//cuda/kernels/resize:resample"],
    cuda_srcs = ["//cuda/kernels/resize:resize.cc"],
    visibility = ["//:internal"],
    deps = [
        ":axis_map",
        "//core:runtime",
        "//core:strided_matrix",
        "//ops/copy:memory_format",
        "@abseil-cpp//absl/container:inlined_vector",
    ],
)

load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(name = "copy")

operator_library(
    name = "memory_format",
    srcs = ["memory_format.cc"],
    hdrs = ["memory_format.h"],
    visibility = ["//:internal"],
    deps = [":MemoryFormat.decl"],
)

operator_library(
    name = "clone",
    srcs = ["clone.cc"],
    implementation_deps = ["//core:cuda_pinned"],
    deps = [":memory_format"],
)

operator_library(
    name = "to",
    srcs = ["to.cc"],
    deps = [":memory_format"],
)

operator_library(
    name = "contiguous",
    srcs = ["contiguous.cc"],
    deps = [":memory_format"],
)

operator_library(
    name = "assign",
    srcs = ["assign.cc"],
)

operator_library(
    name = "join",
    srcs = ["join.cc"],
    hdrs = ["join_gpu.h"],
    cuda_deps = [
        "//cuda/kernels",
        "//cuda/kernels:copy",
        "//cuda/kernels:units",
    ],
    cuda_srcs = ["//cuda/kernels/copy:join.cu"],
    deps = [
        ":memory_format",
        "//ops/view:layout",
    ],
)

tessera_library(
    name = "runs",
    hdrs = ["runs.h"],
    visibility = ["//:internal"],
    deps = ["@abseil-cpp//absl/container:inlined_vector"],
)

tessera_library(
    name = "remap",
    srcs = ["remap.cc"],
    hdrs = [
        "block_cpu.h",
        "remap.h",
        "remap_gpu.h",
    ],
    cpu_deps = [
        "//core/math:copy_row",
        "//core/math:prefetch",
        "//core/math:vec",
    ],
    cpu_srcs = ["block_cpu.cc"],
    cuda_deps = [
        "//cuda/kernels",
        "//cuda/kernels/copy:mapped_box",
    ],
    cuda_srcs = ["//cuda/kernels/copy:remap.cu"],
    visibility = ["//:internal"],
    deps = [
        ":runs",
        "//core:runtime",
        "@abseil-cpp//absl/container:inlined_vector",
    ],
)

operator_library(
    name = "flip",
    srcs = ["flip.cc"],
    deps = [":remap"],
)

operator_library(
    name = "roll",
    srcs = ["roll.cc"],
    deps = [
        ":memory_format",
        ":remap",
    ],
)

operator_library(
    name = "repeat",
    srcs = ["repeat.cc"],
    deps = [":remap"],
)

operator_library(
    name = "repeat_interleave",
    srcs = ["repeat_interleave.cc"],
    hdrs = ["repeat_interleave_gpu.h"],
    cuda_deps = [
        "//cuda/kernels",
        "//cuda/kernels/indexing:running_sum",
    ],
    cuda_srcs = ["//cuda/kernels/copy:repeat_interleave.cu"],
    deps = ["//ops/view:layout"],
)

operator_library(
    name = "pad",
    srcs = [
        "borders.cc",
        "pad.cc",
    ],
    hdrs = ["borders.h"],
    deps = [
        ":memory_format",
        ":remap",
        "//ops/view:layout",
    ],
)

operator_library(
    name = "pixel_shuffle",
    srcs = ["pixel_shuffle.cc"],
    deps = [
        ":memory_format",
        ":remap",
    ],
)

operator_library(
    name = "triangle",
    srcs = ["triangle.cc"],
    hdrs = [
        "mask_cpu.h",
        "triangle_gpu.h",
    ],
    cpu_srcs = ["mask_cpu.cc"],
    cuda_deps = ["//cuda/kernels"],
    cuda_srcs = ["//cuda/kernels/copy:triangle.cu"],
)

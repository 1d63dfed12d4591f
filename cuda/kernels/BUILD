load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:cuda.bzl", "cuda_library")

package(default_visibility = ["//:internal"])

exports_files(["gpu_loop.cc"])

cuda_library(
    name = "launch",
    srcs = ["launch.cc"],
    hdrs = [
        "launch.h",
        "warp_size.h",
    ],
    implementation_deps = ["//cuda/internal:runtime"],
    deps = [
        "//core:runtime",
        "//cuda/internal:context",
    ],
)

cuda_library(
    name = "offsets",
    hdrs = [
        "divider.h",
        "offsets.h",
    ],
)

cuda_library(
    name = "pieces",
    srcs = ["pieces.cc"],
    hdrs = ["pieces.h"],
    deps = [
        ":launch",
        ":offsets",
        "//core:runtime",
    ],
)

cuda_library(
    name = "runs",
    device_hdrs = [
        "begin.h",
        "element.h",
        "lanes.h",
        "runs.h",
    ],
    deps = [
        ":offsets",
        "//core:api",
        "//core/math:cuda_vocabulary",
    ],
)

cuda_library(
    name = "conversion",
    hdrs = ["conversion.h"],
    deps = ["//core:runtime"],
)

cuda_library(
    name = "items",
    device_hdrs = ["items.h"],
    deps = [
        ":launch",
        ":runs",
    ],
)

# All that a family's kernels are written with.
cuda_library(
    name = "kernels",
    hdrs = ["visit.h"],
    device_hdrs = [
        "block.h",
        "fault.h",
    ],
    deps = [
        ":launch",
        ":pieces",
        ":runs",
    ],
)

cuda_library(
    name = "last_block",
    srcs = ["tickets.cc"],
    hdrs = ["tickets.h"],
    device_hdrs = ["last_block.h"],
    implementation_deps = ["//cuda/internal:runtime"],
    deps = [":kernels"],
)

tessera_library(
    name = "functor_source",
    hdrs = ["functor_source.h"],
    visibility = ["//visibility:public"],  # embedded_headers gives it to other projects too
)

cuda_library(
    name = "pointwise_call",
    hdrs = ["pointwise_call.h"],
    deps = [
        ":functor_source",
        ":offsets",
        "//ops/pointwise:row",
    ],
)

cuda_library(
    name = "pointwise",
    device_hdrs = ["pointwise.h"],
    deps = [
        ":pointwise_call",
        ":runs",
    ],
)

cuda_library(
    name = "units",
    device_hdrs = ["units.h"],
    deps = [":kernels"],
)

cuda_library(
    name = "convert",
    srcs = ["convert.cu"],
    hdrs = ["convert.h"],
    device_hdrs = ["copy_runs.h"],
    deps = [":kernels"],
)

cuda_library(
    name = "transpose",
    srcs = ["transpose.cu"],
    hdrs = ["transpose.h"],
    deps = [":kernels"],
)

cuda_library(
    name = "copy",
    srcs = ["copy.cu"],
    hdrs = ["copy.h"],
    deps = [
        ":convert",
        ":transpose",
        ":units",
        "//core:cuda_storage",
    ],
)

cuda_library(
    name = "sort_words",
    srcs = ["sort_words.cu"],
    hdrs = ["sort_words.h"],
    deps = [
        "//core:runtime",
        "//cuda/internal:context",
        "//cuda/sdk:cub",
    ],
)

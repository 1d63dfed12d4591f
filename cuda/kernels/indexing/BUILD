load("//tools/rules:cuda.bzl", "cuda_library")

package(default_visibility = ["//:internal"])

exports_files([
    "add.cu",
    "check_range.cu",
    "masks.cu",
    "multiply.cu",
    "one_hot.cu",
    "put.cu",
    "take.cu",
])

cuda_library(
    name = "pairing",
    srcs = ["pairing.cc"],
    hdrs = ["pairing.h"],
    device_hdrs = ["rows.h"],
    deps = [
        "//core:runtime",
        "//cuda/kernels",
        "//ops/indexing:index_origin",
    ],
)

cuda_library(
    name = "targets",
    srcs = ["targets.cc"],
    hdrs = ["targets.h"],
    device_hdrs = ["entries.h"],
    deps = [":pairing"],
)

cuda_library(
    name = "owners",
    srcs = ["owners.cu"],
    hdrs = ["owners.h"],
    deps = [":targets"],
)

cuda_library(
    name = "lines",
    srcs = ["lines.cu"],
    hdrs = ["lines.h"],
    deps = [":owners"],
)

cuda_library(
    name = "sort",
    srcs = ["sort.cu"],
    hdrs = ["sort.h"],
    deps = [
        ":block_sort",
        "//cuda/kernels:sort_words",
    ],
)

cuda_library(
    name = "running_sum",
    srcs = ["running_sum.cu"],
    hdrs = ["running_sum.h"],
    deps = [
        ":block_scan",
        "//core:runtime",
    ],
)

cuda_library(
    name = "block_scan",
    device_hdrs = ["block_scan.h"],
    deps = ["//cuda/kernels"],
)

cuda_library(
    name = "segmented_sum",
    device_hdrs = ["segmented_sum.h"],
    deps = [":block_sort"],
)

cuda_library(
    name = "block_sort",
    device_hdrs = ["block_sort.h"],
    deps = [
        ":block_scan",
        ":targets",
    ],
)

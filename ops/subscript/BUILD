load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(name = "subscript")

tessera_library(
    name = "selection",
    srcs = [
        "region.cc",
        "selection.cc",
        "transfer.cc",
    ],
    hdrs = [
        "region.h",
        "row_numbers_cpu.h",
        "row_numbers_gpu.h",
        "selection.h",
        "transfer.h",
    ],
    cpu_deps = ["//core/math:vec"],
    cpu_srcs = ["row_numbers_cpu.cc"],
    cuda_deps = ["//cuda/kernels/indexing:pairing"],
    cuda_srcs = ["//cuda/kernels/subscript:row_numbers.cu"],
    deps = [
        "//core:runtime",
        "//core:strided_matrix",
        "//core:subscript",
        "//ops:nonzero.decl",
        "//ops/indexing:add_along",
        "//ops/indexing:index_checks",
        "//ops/indexing:indexed_loop",
        "//ops/indexing:positions",
        "//ops/indexing:put_along",
        "//ops/indexing:take_along",
        "//ops/view:flat_stride",
        "//ops/view:stepping",
        "@abseil-cpp//absl/container:inlined_vector",
    ],
)

operator_library(
    name = "index",
    srcs = ["index.cc"],
    deps = [
        ":selection",
        "//ops/indexing:indexed_loop",
        "//ops/indexing:take_along",
    ],
)

operator_library(
    name = "index_put",
    srcs = ["index_put.cc"],
    deps = [
        ":selection",
        "//ops/indexing:add_along",
        "//ops/indexing:index_checks",
        "//ops/indexing:indexed_loop",
        "//ops/indexing:put_along",
    ],
)

operator_library(
    name = "index_put_backward",
    srcs = ["index_put_backward.cc"],
    deps = ["//core:subscript"],
)

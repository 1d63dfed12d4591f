load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(name = "indexing")

tessera_library(
    name = "indexed_loop",
    srcs = ["indexed_loop.cc"],
    hdrs = [
        "indexed_loop.h",
        "indexed_plane.h",
    ],
    implementation_deps = ["//core:join_axes"],
    visibility = ["//:internal"],
    deps = [
        "//core:runtime",
        "//core:strided_matrix",
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)

tessera_library(
    name = "sorted_pairs",
    srcs = ["sorted_pairs.cc"],
    hdrs = ["sorted_pairs.h"],
    deps = [":indexed_loop"],
)

tessera_library(
    name = "table_order",
    srcs = ["table_order.cc"],
    hdrs = ["table_order.h"],
    deps = ["//core:runtime"],
)

tessera_library(
    name = "index_origin",
    hdrs = ["index_origin.h"],
    visibility = ["//:internal"],
    deps = ["//core:runtime"],
)

tessera_library(
    name = "lines_cpu",
    hdrs = ["lines_cpu.h"],
    deps = [
        ":indexed_loop",
        "//core:in_batches",
        "//core/math:copy_row",
        "//core/math:vec",
    ],
)

tessera_library(
    name = "index_checks",
    srcs = ["index_checks.cc"],
    hdrs = [
        "index_checks.h",
        "index_checks_cpu.h",
        "index_checks_gpu.h",
    ],
    cpu_deps = ["//core/math:vec"],
    cpu_srcs = ["index_checks_cpu.cc"],
    cuda_deps = ["//cuda/kernels/indexing:pairing"],
    cuda_srcs = ["//cuda/kernels/indexing:check_range.cu"],
    visibility = ["//:internal"],
    deps = [
        ":index_origin",
        ":indexed_loop",
    ],
)

tessera_library(
    name = "take_along",
    srcs = ["take_along.cc"],
    hdrs = [
        "take_along.h",
        "take_along_cpu.h",
        "take_along_gpu.h",
    ],
    cpu_deps = [":lines_cpu"],
    cpu_srcs = ["take_along_cpu.cc"],
    cuda_deps = [
        "//cuda/kernels:units",
        "//cuda/kernels/indexing:pairing",
    ],
    cuda_srcs = ["//cuda/kernels/indexing:take.cu"],
    implementation_deps = [
        ":sorted_pairs",
        ":table_order",
    ],
    visibility = ["//:internal"],
    deps = [
        ":index_checks",
        ":indexed_loop",
    ],
)

tessera_library(
    name = "add_along",
    srcs = [
        "add_along.cc",
        "add_sorted.cc",
    ],
    hdrs = [
        "add_along.h",
        "add_along_cpu.h",
        "add_along_gpu.h",
        "add_sorted.h",
    ],
    cpu_deps = [":lines_cpu"],
    cpu_srcs = ["add_along_cpu.cc"],
    cuda_deps = [
        "//cuda/kernels/indexing:lines",
        "//cuda/kernels/indexing:owners",
        "//cuda/kernels/indexing:segmented_sum",
        "//cuda/kernels/indexing:sort",
    ],
    cuda_srcs = ["//cuda/kernels/indexing:add.cu"],
    implementation_deps = [
        ":sorted_pairs",
        ":table_order",
    ],
    visibility = ["//:internal"],
    deps = [
        ":index_checks",
        ":indexed_loop",
    ],
)

tessera_library(
    name = "put_along",
    srcs = ["put_along.cc"],
    hdrs = [
        "put_along.h",
        "put_along_cpu.h",
        "put_along_gpu.h",
    ],
    cpu_deps = [":lines_cpu"],
    cpu_srcs = ["put_along_cpu.cc"],
    cuda_deps = [
        "//cuda/kernels/indexing:lines",
        "//cuda/kernels/indexing:owners",
    ],
    cuda_srcs = ["//cuda/kernels/indexing:put.cu"],
    implementation_deps = [":table_order"],
    visibility = ["//:internal"],
    deps = [
        ":index_checks",
        ":indexed_loop",
    ],
)

tessera_library(
    name = "positions",
    srcs = ["positions.cc"],
    hdrs = [
        "positions.h",
        "positions_cpu.h",
        "positions_gpu.h",
    ],
    cpu_deps = ["//core/math:vec_bits"],
    cpu_srcs = ["positions_cpu.cc"],
    cuda_deps = [
        "//cuda/kernels/indexing:block_scan",
        "//cuda/kernels/indexing:running_sum",
    ],
    cuda_srcs = ["//cuda/kernels/indexing:masks.cu"],
    visibility = ["//:internal"],
    deps = [
        "//core:runtime",
        "@abseil-cpp//absl/container:inlined_vector",
    ],
)

tessera_library(
    name = "repeated_number",
    hdrs = ["repeated_number.h"],
    deps = ["//core:runtime"],
)

operator_library(
    name = "gather",
    srcs = ["gather.cc"],
    deps = [
        ":index_checks",
        ":take_along",
    ],
)

operator_library(
    name = "scatter_add",
    srcs = ["scatter_add.cc"],
    deps = [
        ":add_along",
        ":index_checks",
    ],
)

operator_library(
    name = "embedding",
    srcs = ["embedding.cc"],
    deps = [
        ":add_along",
        ":index_checks",
        ":indexed_loop",
        ":repeated_number",
        ":take_along",
    ],
)

operator_library(
    name = "embedding_double_backward",
    srcs = ["embedding_double_backward.cc"],
    deps = [":repeated_number"],
)

operator_library(
    name = "embedding_renorm",
    srcs = ["embedding_renorm.cc"],
    deps = [
        ":index_checks",
        ":indexed_loop",
        ":positions",
        ":put_along",
        ":take_along",
    ],
)

operator_library(
    name = "index_add",
    srcs = ["index_add.cc"],
    deps = [
        ":add_along",
        ":index_checks",
        ":indexed_loop",
        ":repeated_number",
        "//ops/creation:factory",
    ],
)

operator_library(
    name = "index_select",
    srcs = ["index_select.cc"],
    deps = [
        ":index_checks",
        ":indexed_loop",
        ":take_along",
    ],
)

operator_library(
    name = "masked_select",
    srcs = ["masked_select.cc"],
    deps = [":positions"],
)

operator_library(
    name = "nonzero",
    srcs = ["nonzero.cc"],
    deps = [":positions"],
)

operator_library(
    name = "one_hot",
    srcs = ["one_hot.cc"],
    hdrs = ["one_hot_gpu.h"],
    cuda_deps = [
        "//cuda/kernels:items",
        "//cuda/kernels/indexing:pairing",
    ],
    cuda_srcs = ["//cuda/kernels/indexing:one_hot.cu"],
    deps = [
        ":index_checks",
        ":indexed_loop",
    ],
)

operator_library(
    name = "scatter",
    srcs = ["scatter.cc"],
    hdrs = ["scatter_gpu.h"],
    cuda_deps = ["//cuda/kernels"],
    cuda_srcs = ["//cuda/kernels/indexing:multiply.cu"],
    deps = [
        ":add_along",
        ":index_checks",
        ":put_along",
        ":repeated_number",
        ":take_along",
    ],
)

operator_library(
    name = "scatter_number",
    srcs = ["scatter_number.cc"],
    deps = [
        ":repeated_number",
        "//ops/creation:factory",
    ],
)

operator_library(
    name = "take_along_dim",
    srcs = ["take_along_dim.cc"],
)

load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(
    name = "recurrent",
    functor_headers = [
        "forget_unit.h",
        "lstm_unit.h",
    ],
)

tessera_library(
    name = "lstm_arguments",
    srcs = ["lstm_arguments.cc"],
    hdrs = ["lstm_arguments.h"],
    deps = [
        "//core:runtime",
        "//ops:add.decl",
        "//ops:to.decl",
    ],
)

tessera_library(
    name = "lstm_rows",
    srcs = ["lstm_rows.cc"],
    hdrs = [
        "lstm_rows.h",
        "lstm_rows_gpu.h",
    ],
    cpu_deps = [
        ":functors",
        "//core/math:vec",
    ],
    cpu_srcs = ["lstm_rows_cpu.cc"],
    cuda_deps = [
        ":functors",
        "//cuda/kernels",
    ],
    cuda_srcs = ["//cuda/kernels/recurrent:lstm_rows.cu"],
    deps = ["//core:runtime"],
)

tessera_library(
    name = "recurrence_api",
    hdrs = [
        "recurrence.h",
        "step_order.h",
    ],
    visibility = ["//cuda/kernels/recurrent:__pkg__"],
    deps = ["//core:api"],
)

tessera_library(
    name = "recurrence",
    srcs = ["recurrence.cc"],
    hdrs = ["recurrence_gpu.h"],
    cuda_deps = [
        "//cuda/kernels/recurrent:fused_steps",
        "//ops/linalg:gemm_gpu",
    ],
    cuda_srcs = ["//cuda/kernels/recurrent:recurrence.cc"],
    deps = [
        ":lstm_rows",
        ":recurrence_api",
        "//core:runtime",
        "//ops:add.decl",
        "//ops:narrow.decl",
        "//ops/linalg/gemm",
        "//ops/linalg/gemm:reused_matrix",
    ],
)

tessera_library(
    name = "time_scan",
    srcs = ["time_scan.cc"],
    hdrs = [
        "time_scan.h",
        "time_scan_cpu.h",
        "time_scan_gpu.h",
    ],
    cpu_deps = [
        ":functors",
        "//core/math:vec",
    ],
    cpu_srcs = ["time_scan_cpu.cc"],
    cuda_deps = [
        ":functors",
        "//cuda/kernels",
    ],
    cuda_srcs = ["//cuda/kernels/recurrent:time_scan.cu"],
    deps = [
        "//core:runtime",
        "//core:strided_matrix",
        "//ops:reshape.decl",
        "//ops/view:flat_stride",
    ],
)

operator_library(
    name = "lstm_cell",
    srcs = ["lstm_cell.cc"],
    deps = [":lstm_arguments"],
)

operator_library(
    name = "lstm",
    srcs = ["lstm.cc"],
    deps = [":lstm_arguments"],
)

operator_library(
    name = "lstm_gates",
    srcs = ["lstm_gates.cc"],
    deps = [
        "//ops/linalg:gemm_gpu",
        "//ops/linalg:product",
        "//ops/linalg/gemm",
    ],
)

operator_library(
    name = "lstm_update",
    srcs = ["lstm_update.cc"],
    deps = [":lstm_rows"],
)

operator_library(
    name = "lstm_update_unfused",
    srcs = ["lstm_update_unfused.cc"],
)

operator_library(
    name = "lstm_steps",
    srcs = ["lstm_steps.cc"],
    deps = [":recurrence"],
)

operator_library(
    name = "lstm_steps_backward",
    srcs = ["lstm_steps_backward.cc"],
    deps = [":recurrence"],
)

operator_library(
    name = "forget_mult",
    srcs = ["forget_mult.cc"],
    deps = [":time_scan"],
)

operator_library(
    name = "forget_mult_unfused",
    srcs = ["forget_mult_unfused.cc"],
)

load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(name = "solve")

tessera_library(
    name = "task",
    hdrs = [
        "pivots.h",
        "task.h",
    ],
)

tessera_library(
    name = "lanes",
    hdrs = ["lanes_cpu.h"],
    copts = ["-O3"],  # unrolls the loops of constant length
    cpu_deps = [
        "//core:runtime",
        "//core/math:vec",
    ],
    cpu_srcs = ["lanes_cpu.cc"],
    deps = [":task"],
)

tessera_library(
    name = "row_lu",
    hdrs = ["row_lu_cpu.h"],
    cpu_deps = [
        "//core:runtime",
        "//core/math:vec",
    ],
    cpu_srcs = ["row_lu_cpu.cc"],
)

tessera_library(
    name = "substitution",
    hdrs = ["substitution_cpu.h"],
    cpu_deps = [
        "//core:runtime",
        "//core/math:finite",
        "//ops/linalg/gemm:register_tile",
    ],
    cpu_srcs = ["substitution_cpu.cc"],
)

tessera_library(
    name = "recursive_lu",
    srcs = ["recursive_lu.cc"],
    hdrs = ["recursive_lu.h"],
    deps = [
        ":row_lu",
        ":substitution",
        "//core:runtime",
        "//ops/linalg/gemm",
    ],
)

tessera_library(
    name = "complete_pivoting",
    srcs = ["complete_pivoting.cc"],
    hdrs = ["complete_pivoting.h"],
    copts = ["-O3"],  # the row operations are left to the vectoriser
    deps = [
        ":task",
        "//core:strided_matrix",
        "@abseil-cpp//absl/container:inlined_vector",
    ],
)

tessera_library(
    name = "batched_lu",
    srcs = [
        "batched_lu.cc",
        "blocked.cc",
        "stack.cc",
    ],
    hdrs = [
        "batched_lu.h",
        "blocked.h",
        "lu_gpu.h",
        "stack.h",
    ],
    cuda_deps = [
        "//cuda/blas:lu",
        "//cuda/kernels/solve:complete_pivoting",
        "//cuda/kernels/solve:recursive_lu",
    ],
    cuda_srcs = ["//cuda/kernels/solve:batched_lu.cu"],
    deps = [
        ":complete_pivoting",
        ":lanes",
        ":recursive_lu",
        ":substitution",
        ":task",
        "//core:runtime",
        "//core:strided_matrix",
    ],
)

operator_library(
    name = "inv",
    srcs = ["inv.cc"],
    deps = [":batched_lu"],
)

operator_library(
    name = "det",
    srcs = ["det.cc"],
    deps = [
        ":batched_lu",
        ":complete_pivoting",
    ],
)

operator_library(
    name = "cofactor_curvature",
    srcs = ["cofactor_curvature.cc"],
)

operator_library(
    name = "linear_system",
    srcs = ["linear_system.cc"],
    deps = [":batched_lu"],
)

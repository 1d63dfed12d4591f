# Data-parallel training. Only what depends on this package links MPI, or NCCL.

load("//tools/rules:cc.bzl", "tessera_library")

tessera_library(
    name = "group",
    srcs = [
        "internal/group.cc",
        "internal/mpi_world.cc",
        "internal/packing.cc",
    ],
    hdrs = [
        "collectives.h",
        "internal/group.h",
        "internal/mpi_world.h",
        "internal/nccl.h",
        "internal/packing.h",
        "internal/work_queue.h",
    ],
    cuda_deps = [
        "//cuda/internal:context",
        "//cuda/internal:entries",
        "//cuda/sdk:nccl",
    ],
    cuda_srcs = ["internal/nccl.cc"],
    implementation_deps = ["@mpi"],
    deps = [
        "//core",
        "//core:cuda_streams",
    ],
)

tessera_library(
    name = "collectives",
    srcs = ["collectives.cc"],
    visibility = ["//visibility:public"],
    deps = [
        ":group",
        "//ops:div",
    ],
)

tessera_library(
    name = "distributed_sampler",
    srcs = ["distributed_sampler.cc"],
    hdrs = ["distributed_sampler.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":collectives",
        "//nn:data_loader",
        "//ops:randint",
    ],
)

tessera_library(
    name = "distributed_data_parallel",
    srcs = [
        "distributed_data_parallel.cc",
        "internal/gradient_buckets.cc",
        "internal/replica.cc",
        "internal/shared_pass.cc",
    ],
    hdrs = [
        "distributed_data_parallel.h",
        "internal/gradient_buckets.h",
        "internal/replica.h",
        "internal/shared_pass.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":collectives",
        "//autograd:streams",
        "//nn:module",
        "//ops:div",
        "@abseil-cpp//absl/cleanup",
    ],
)

tessera_library(
    name = "parallel",
    visibility = ["//visibility:public"],
    deps = [
        ":collectives",
        ":distributed_data_parallel",
        ":distributed_sampler",
    ],
)

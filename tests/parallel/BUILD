load("//tools/python:rules.bzl", "python_test")
load("//tools/rules:cc.bzl", "cuda_test", "tessera_binary", "tessera_library", "tessera_test")
load("//tools/rules:cuda.bzl", "REQUIRES_CUDA")
load(":links_mpi.bzl", "links_mpi_test")

tessera_library(
    name = "fixtures",
    testonly = True,
    hdrs = ["fixtures.h"],
    deps = [
        "//nn:module",
        "//nn/parallel:distributed_data_parallel",
        "//ops:add",
        "//ops:clone",
        "//ops:full",
        "//ops:mul",
        "//ops:sum",
        "//tests/harness:assertions",
    ],
)

# By itself this is a job of one rank, without mpirun.
tessera_test(
    name = "1_rank",
    srcs = [
        "collectives_test.cc",
        "gradients_test.cc",
        "training_test.cc",
    ],
    deps = [
        ":fixtures",
        "//autograd:grad",
        "//nn:batch_norm",
        "//nn:checkpoint",
        "//nn:linear",
        "//nn:multihead_attention",
        "//nn:sequential",
        "//nn:tanh",
        "//nn/optim:sgd",
        "//nn/parallel",
        "//ops:arange",
        "//ops:expand",
        "//ops:l1_loss",
        "//ops:mse_loss",
        "//ops:narrow",
        "//ops:randn",
        "//ops:t",
        "//ops:to",
        "@mpi",
    ],
)

[python_test(
    name = "%d_ranks" % ranks,
    size = "medium",
    srcs = ["launch.py"],
    args = [
        "$(rootpath @mpi//:mpirun)",
        "$(rootpath :1_rank)",
        str(ranks),
    ],
    data = [
        ":1_rank",
        "@mpi//:mpirun",
    ],
    main = "on_ranks_test.py",
    tags = ["block-network"],
) for ranks in [
    2,
    3,
]]

cuda_test(
    name = "cuda_1_rank",
    srcs = ["cuda_test.cc"],
    deps = [
        ":fixtures",
        "//cuda",
        "//ops:to",
    ],
)

python_test(
    name = "cuda_2_ranks",
    size = "medium",
    srcs = ["launch.py"],
    args = [
        "$(rootpath @mpi//:mpirun)",
        "$(rootpath :cuda_1_rank)",
        "2",
    ],
    data = [
        ":cuda_1_rank",
        "@mpi//:mpirun",
    ],
    main = "on_ranks_test.py",
    tags = [
        "block-network",
        "cuda",
    ],
    target_compatible_with = REQUIRES_CUDA,
)

tessera_binary(
    name = "faulty_job",
    testonly = True,
    srcs = ["faulty_job.cc"],
    copts = ["-O1"],
    deps = [
        ":fixtures",
        "//nn:training_state",
        "//nn/optim:sgd",
        "@mpi",
    ],
)

python_test(
    name = "jobs_test",
    size = "medium",
    srcs = ["launch.py"],
    args = [
        "$(rootpath @mpi//:mpirun)",
        "$(rootpath :faulty_job)",
        "$(rootpath //examples:spatial_transformer)",
    ],
    data = [
        ":faulty_job",
        "//examples:spatial_transformer",
        "@mpi//:mpirun",
    ],
    main = "jobs_test.py",
    tags = ["block-network"],
)

links_mpi_test(
    name = "nothing_else_links_mpi",
    size = "small",
    with_it = ["//nn/parallel"],
    without = [
        "//autograd",
        "//core",
        "//core/io",
        "//cuda",
        "//diagnostics",
        "//jit",
        "//nn",
        "//ops",
    ],
)

test_suite(name = "parallel")

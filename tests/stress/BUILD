load("//ops:index.bzl", "OPERATORS")
load("//tools/rules:cc.bzl", "tessera_library", "tessera_test")
load("//tools/rules:operators.bzl", "families_of")

tessera_library(
    name = "mutation",
    testonly = True,
    srcs = ["mutation.cc"],
    hdrs = ["mutation.h"],
    deps = [
        "//ops:empty",
        "//ops:expand",
        "//ops/by_name:table",
        "//tests/harness:tensors",
    ],
)

tessera_test(
    name = "bad_calls",
    size = "medium",
    srcs = ["bad_calls_test.cc"],
    deps = [
        ":mutation",
        "//autograd:grad",
        "//ops:chunk",
        "//ops:clone",
        "//ops:empty",
        "//ops:ones_like",
        "//ops/by_name",
        "//tests/harness:checks",
        "//tests/harness:memory_cap",
        "//tests/harness:text_mutator",
    ] + ["//tests/ops/%s:%s.records" % (family, family) for family in families_of(OPERATORS)],
)

tessera_library(
    name = "failing_allocations",
    testonly = True,
    srcs = ["failing_allocations.cc"],
    hdrs = ["failing_allocations.h"],
    linkopts = ["-Wl,--wrap=malloc,--wrap=aligned_alloc,--wrap=mmap"],
)

tessera_test(
    name = "training",
    size = "medium",
    srcs = ["training_test.cc"],
    deps = [
        ":failing_allocations",
        "//nn:batch_norm",
        "//nn:conv2d",
        "//nn:linear",
        "//nn:training_state",
        "//nn/optim:adam",
        "//ops:clone",
        "//ops:cross_entropy",
        "//ops:dropout",
        "//ops:equal",
        "//ops:flatten",
        "//ops:max_pool2d",
        "//ops:relu",
        "//tests/harness:assertions",
        "//tests/harness:scratch_folder",
    ],
)

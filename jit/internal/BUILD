load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:cuda.bzl", "cuda_library")

# What runs once for each plan. Optimising it further only slows the build.
ONCE_PER_PLAN = ["-O1"]

tessera_library(
    name = "trace",
    srcs = [
        "layout.cc",
        "replay.cc",
        "trace.cc",
    ],
    hdrs = [
        "layout.h",
        "replay.h",
        "trace.h",
    ],
    deps = [
        "//ops:base",
        "//ops/pointwise",
        "//ops/wrapper:arguments",
        "@abseil-cpp//absl/container:inlined_vector",
    ],
)

tessera_library(
    name = "tracer",
    srcs = [
        "guards.cc",
        "lazy_values.cc",
        "trace_backward.cc",
        "tracer.cc",
    ],
    hdrs = [
        "guards.h",
        "lazy_values.h",
        "trace_backward.h",
        "tracer.h",
    ],
    copts = ONCE_PER_PLAN,
    deps = [
        ":trace",
        "//core:variables",
        "//ops/pointwise:fusing",
    ],
)

tessera_library(
    name = "schedule",
    srcs = [
        "contents.cc",
        "identities.cc",
        "keep_costly_terms.cc",
        "lower.cc",
        "merge_loops.cc",
        "remove_dead_steps.cc",
        "reuse_blocks.cc",
        "schedule.cc",
        "terms.cc",
    ],
    hdrs = [
        "contents.h",
        "identities.h",
        "lower.h",
        "passes.h",
        "schedule.h",
        "terms.h",
    ],
    copts = ONCE_PER_PLAN,
    deps = [
        ":trace",
        "//ops/pointwise:fusing",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)

tessera_library(
    name = "totals",
    hdrs = ["totals_cpu.h"],
    cpu_deps = ["//core/math:vec"],
    cpu_srcs = ["totals_cpu.cc"],
    deps = ["//core:runtime"],
)

tessera_library(
    name = "loop",
    srcs = [
        "build_loop.cc",
        "loop.cc",
        "merge_arithmetic.cc",
        "x86.cc",
    ],
    hdrs = [
        "loop.h",
        "merge_arithmetic.h",
        "x86.h",
    ],
    deps = [
        ":schedule",
        ":totals",
        "//ops/pointwise:fetching",
        "//ops/random:coins",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)

cuda_library(
    name = "gpu_kernel",
    srcs = [
        "gpu_kernel.cc",
        "gpu_tiling.cc",
    ],
    hdrs = [
        "gpu_kernel.h",
        "gpu_tiling.h",
    ],
    deps = [
        ":schedule",
        "//cuda/kernels:pointwise_call",
        "//cuda/kernels/fused:arguments",
        "//cuda/kernels/fused:files",
        "//cuda/rtc:kernel_cache",
        "//ops/random:coins",
    ],
)

tessera_library(
    name = "gpu_loop",
    hdrs = ["gpu_loop.h"],
    cuda_deps = [
        ":gpu_kernel",
        "//cuda/kernels/fused:add_partials",
    ],
    cuda_srcs = ["gpu_loop.cc"],
    deps = [":schedule"],
)

tessera_library(
    name = "plan",
    srcs = [
        "plan.cc",
        "program.cc",
    ],
    hdrs = [
        "plan.h",
        "program.h",
    ],
    deps = [
        ":gpu_loop",
        ":loop",
        "//autograd:retention",
        "//ops:sum",
    ],
)

tessera_library(
    name = "describe",
    srcs = ["describe.cc"],
    hdrs = ["describe.h"],
    copts = ONCE_PER_PLAN,
    deps = [
        ":plan",
        "//jit:api",
    ],
)

# The templates alone. `Signature` is defined with its one user, below.
tessera_library(
    name = "signature",
    hdrs = ["signature.h"],
    visibility = ["//jit/onnx/internal:__pkg__"],
    deps = ["//core:api"],
)

tessera_library(
    name = "plan_cache",
    srcs = [
        "plan_cache.cc",
        "signature.cc",
    ],
    hdrs = ["plan_cache.h"],
    implementation_deps = [
        ":describe",
        ":tracer",
    ],
    visibility = [
        "//jit:__pkg__",
        "//tools/python:__pkg__",
    ],
    deps = [
        ":signature",
        "//jit:api",
        "//ops:base",
    ],
)

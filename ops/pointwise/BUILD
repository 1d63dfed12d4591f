load("//tools/rules:cc.bzl", "tessera_library")

package(default_visibility = ["//:internal"])

tessera_library(
    name = "row",
    hdrs = ["row.h"],
)

tessera_library(
    name = "fetching",
    hdrs = ["fetching.h"],
    deps = ["//core:runtime"],
)

tessera_library(
    name = "row_kernel",
    hdrs = [
        "bfloat16_pairs.h",
        "constant_reader.h",
        "row_kernel.h",
    ],
    deps = [
        ":row",
        "//core:runtime",
        "//core/math:interleave",
        "//core/math:prefetch",
        "//core/math:vec",
    ],
)

tessera_library(
    name = "pointwise",
    srcs = [
        "pointwise.cc",
        "row_loop.cc",
    ],
    hdrs = [
        "pointwise.h",
        "row_loop.h",
        "small_call.h",
    ],
    implementation_deps = [
        ":fetching",
        ":fusing",
        ":gpu_loop",
    ],
    deps = [
        ":row_kernel",
        "//core:runtime",
        "//ops/wrapper:arguments",
    ],
)

tessera_library(
    name = "fusing",
    hdrs = ["fusing.h"],
    deps = [
        ":pointwise.headers",
        ":row",
        "//core:runtime",
    ],
)

tessera_library(
    name = "gpu_loop",
    hdrs = ["gpu_loop.h"],
    cuda_deps = [
        "//cuda/kernels:conversion",
        "//cuda/kernels:launch",
        "//cuda/kernels:pieces",
        "//cuda/kernels:pointwise_call",
    ],
    cuda_srcs = ["//cuda/kernels:gpu_loop.cc"],
    deps = [
        ":row",
        "//core:runtime",
    ],
)

# What the kernels that //jit writes are made of.

load("//tools/rules:cuda.bzl", "cuda_library", "embedded_headers")

package(default_visibility = ["//:internal"])

cuda_library(
    name = "arguments",
    hdrs = ["arguments.h"],
    deps = ["//cuda/kernels:offsets"],
)

cuda_library(
    name = "parts",
    device_hdrs = [
        "coins.h",
        "total.h",
        "walk.h",
    ],
    deps = [
        ":arguments",
        "//cuda/kernels",
        "//ops/random:philox",
    ],
)

embedded_headers(
    name = "files",
    only = ["tessera/" + path for path in [
        "core/float16.h",
        "core/math/coefficients.h",
        "core/math/cuda_elementary.h",
        "core/math/cuda_functions.h",
        "core/math/cuda_lane.h",
        "core/math/elementary.h",
        "core/math/log_sigmoid.h",
        "core/math/square_root.h",
        "core/math/transcendental.h",
        "core/math/vocabulary.h",
        "cuda/kernels/begin.h",
        "cuda/kernels/block.h",
        "cuda/kernels/divider.h",
        "cuda/kernels/element.h",
        "cuda/kernels/fused/arguments.h",
        "cuda/kernels/fused/coins.h",
        "cuda/kernels/fused/total.h",
        "cuda/kernels/fused/walk.h",
        "cuda/kernels/warp_size.h",
        "ops/random/coin.h",
        "ops/random/philox.h",
    ]],
    symbol = "kFusedKernelFiles",
    deps = [":parts"],
)

cuda_library(
    name = "add_partials",
    srcs = ["add_partials.cu"],
    hdrs = ["add_partials.h"],
    deps = [":parts"],
)

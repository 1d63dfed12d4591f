load("//tools/rules:cuda.bzl", "cuda_library")

package(default_visibility = ["//:internal"])

exports_files(["convolve_gpu.cc"])

cuda_library(
    name = "convolution",
    srcs = [
        "as_product.cc",
        "depthwise.cu",
        "depthwise_gradient.cu",
        "gather.cu",
        "product.cu",
        "schedule.cc",
        "weight_gradient.cu",
        "with_cudnn.cc",
        "with_product.cc",
    ],
    hdrs = [
        "as_product.h",
        "call.h",
        "direct.h",
        "product.h",
        "schedule.h",
        "with_cudnn.h",
        "with_product.h",
    ],
    device_hdrs = [
        "axis.h",
        "column.h",
        "stage.h",
    ],
    deps = [
        "//cuda/dnn",
        "//cuda/internal:runtime",
        "//cuda/kernels:last_block",
        "//cuda/kernels/volume",
        "//ops/convolution:window",
        "//ops/copy:memory_format",
    ],
)

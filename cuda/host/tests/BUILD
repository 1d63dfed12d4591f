load("//tools/rules:cc.bzl", "tessera_test")
load("//tools/rules:cuda.bzl", "REQUIRES_STAND_IN", "cuda_library")

cuda_library(
    name = "kernels",
    testonly = True,
    srcs = ["kernels.cu"],
    hdrs = [
        "buffer.h",
        "kernels.h",
    ],
)

tessera_test(
    name = "stand_in_test",
    srcs = [
        "cub_test.cc",
        "kernel_test.cc",
        "runtime_test.cc",
        "warpgroups_test.cc",
    ],
    tags = ["cuda"],
    target_compatible_with = REQUIRES_STAND_IN,
    deps = [
        ":kernels",
        "//cuda/host/cub",
        "//cuda/host/warpgroups",
    ],
)

load("//tools/rules:cc.bzl", "tessera_test")
load("//tools/rules:cuda.bzl", "REQUIRES_CUDA", "cuda_library", "nvrtc_inputs")

cuda_library(
    name = "vocabulary",
    srcs = ["vocabulary.cu"],
    deps = ["//core/math:cuda_vocabulary"],
)

nvrtc_inputs(
    name = "vocabulary.nvrtc",
    srcs = ["vocabulary.cu"],
    target_compatible_with = REQUIRES_CUDA,
    deps = ["//core/math:cuda_vocabulary"],
)

_INPUTS = [
    ":vocabulary.nvrtc",
    "//cuda/kernels:pointwise.nvrtc",
]

tessera_test(
    name = "nvrtc_test",
    size = "medium",
    srcs = ["nvrtc_test.cc"],
    # Nothing runs nvcc's objects. They are here so that the test also fails if one does not build.
    data = _INPUTS + [
        ":vocabulary",
        "//cuda/kernels:pointwise",
    ],
    env = {"NVRTC_INPUTS": " ".join(["$(rootpath %s)" % inputs for inputs in _INPUTS])},
    target_compatible_with = REQUIRES_CUDA,
    deps = ["@cuda//:nvrtc"],
)

load("//ops:index.bzl", "OPERATORS")
load("//tools/rules:cc.bzl", "cuda_test", "tessera_library", "tessera_test")
load("//tools/rules:cuda.bzl", "REQUIRES_TOOLKIT", "cuda_library", "nvrtc_inputs")
load("//tools/rules:operators.bzl", "families_of")

WITH_FUNCTORS = families_of({op: entry for op, entry in OPERATORS.items() if entry.get("functors")})

cuda_library(
    name = "ordering_probes",
    testonly = True,
    srcs = ["ordering_probes.cu"],
    hdrs = ["ordering_probes.h"],
    deps = ["//cuda/kernels:last_block"],
)

cuda_test(
    name = "kernels_test",
    srcs = [
        "copy_test.cc",
        "kernel_cache_test.cc",
        "ordering_test.cc",
        "pieces_test.cc",
    ],
    deps = [
        ":ordering_probes",
        "//cuda",
        "//cuda/kernels:pieces",
        "//cuda/kernels/fused:files",
        "//cuda/rtc:kernel_cache",
        "//tests/harness:assertions",
    ] + select({
        "//cuda:uses_stand_in": ["//cuda/host/nvrtc:implementation"],
        "//conditions:default": [],
    }),
)

tessera_library(
    name = "functor_probe",
    hdrs = ["functor_probe.h"],
    tags = ["no-lint"],  # not host C++
    deps = [
        "//core/math:cuda_vocabulary",
        "//cuda/kernels:functor_source",
    ],
)

nvrtc_inputs(
    name = "functors",
    srcs = ["vocabulary.cu"] + ["//ops/%s:cuda_sources" % family for family in WITH_FUNCTORS],
    target_compatible_with = REQUIRES_TOOLKIT,
    deps = [":functor_probe"] + ["//ops/%s:functors" % family for family in WITH_FUNCTORS],
)

tessera_test(
    name = "nvrtc_test",
    size = "medium",
    srcs = ["nvrtc_test.cc"],
    data = [":functors"],
    env = {"NVRTC_INPUTS": "$(rootpath :functors)"},
    target_compatible_with = REQUIRES_TOOLKIT,
    deps = ["@cuda//:nvrtc"],
)

tessera_test(
    name = "compile_test",
    srcs = ["compile_test.cc"],
    target_compatible_with = REQUIRES_TOOLKIT,
    deps = [
        "//cuda/kernels/fused:add_partials",  # so that nvcc sees what fused kernels are made of
        "//cuda/kernels/fused:files",
        "//cuda/rtc:kernel_cache",
        "//tests/harness:assertions",
    ],
)

load("//tools/rules:cc.bzl", "tessera_test")
load("//tools/rules:cuda.bzl", "REQUIRES_CUDA", "REQUIRES_STAND_IN", "cuda_library")

package(default_visibility = ["//:internal"])

# Needs no GPU, if it is given the description of one.
cuda_library(
    name = "plans",
    srcs = [
        "descriptor.cc",
        "plans.cc",
    ],
    hdrs = [
        "descriptor.h",
        "plans.h",
        "problem.h",
    ],
    deps = [
        "//core:runtime",
        "//cuda/sdk:cudnn",
    ],
)

cuda_library(
    name = "dnn",
    srcs = [
        "convolve.cc",
        "race.cc",
    ],
    hdrs = [
        "convolve.h",
        "race.h",
    ],
    implementation_deps = [
        "//cuda:stream",
        "//cuda:tuning",
        "//cuda/internal:entries",
    ],
    deps = [
        ":plans",
        "//cuda/internal:context",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)

tessera_test(
    name = "plans_test",
    srcs = ["plans_test.cc"],
    tags = ["cuda"],
    target_compatible_with = REQUIRES_CUDA,
    deps = [
        ":plans",
        "//tests/harness:assertions",
    ],
)

tessera_test(
    name = "convolve_test",
    srcs = ["convolve_test.cc"],
    tags = ["cuda"],
    target_compatible_with = REQUIRES_STAND_IN,
    deps = [
        ":dnn",
        "//cuda",
        "//cuda/host/cudnn:engines",
        "//tests/harness:assertions",
    ],
)

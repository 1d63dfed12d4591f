load("//tools/rules:cc.bzl", "tessera_library")

package(default_visibility = ["//:internal"])

tessera_library(
    name = "vec",
    hdrs = [
        "vec.h",
        "vec_gather.h",
        "vec_shuffle.h",
    ],
)

# Everything that a pointwise functor may include.
tessera_library(
    name = "vocabulary",
    hdrs = [
        "approximation.h",
        "coefficients.h",
        "eigen_functions.h",
        "exponential.h",
        "logarithm.h",
        "normal_distribution.h",
        "power.h",
        "transcendental.h",
        "trigonometric.h",
        "vocabulary.h",
        "wide.h",
    ],
    deps = [
        ":vec",
        "@eigen",
    ],
)

# The same for nvcc and NVRTC.
tessera_library(
    name = "cuda_vocabulary",
    hdrs = [
        "cuda_functions.h",
        "cuda_lane.h",
        "transcendental.h",
        "vocabulary.h",
    ],
    tags = ["no-lint"],  # not host C++
)

# The tests read its table of error bounds.
exports_files(["transcendental.h"])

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

tessera_library(
    name = "copy_row",
    hdrs = ["copy_row.h"],
    deps = [
        ":prefetch",
        ":vec",
    ],
)

tessera_library(
    name = "round_in_halves",
    hdrs = ["round_in_halves.h"],
    deps = [":vec"],
)

tessera_library(
    name = "finite",
    hdrs = ["finite.h"],
    deps = [":vec"],
)

tessera_library(
    name = "interleave",
    hdrs = ["interleave.h"],
)

tessera_library(
    name = "prefetch",
    hdrs = ["prefetch.h"],
    deps = [":vec"],
)

tessera_library(
    name = "vec_bits",
    hdrs = ["vec_bits.h"],
    deps = [":vec"],
)

tessera_library(
    name = "vec_widen",
    hdrs = ["vec_widen.h"],
    deps = [
        ":vec",
        "//core:api",
    ],
)

# What every pointwise functor may include.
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

# More functions, for the families that name this in `functor_deps`.
tessera_library(
    name = "elementary",
    hdrs = [
        "binary_logarithm.h",
        "elementary.h",
        "hyperbolic.h",
        "inverse_coefficients.h",
        "inverse_trigonometric.h",
        "log_sigmoid.h",
        "tangent.h",
    ],
    deps = [":vocabulary"],
)

tessera_library(
    name = "square_root",
    hdrs = ["square_root.h"],
    deps = [":vocabulary"],
)

# The same for nvcc and NVRTC.
tessera_library(
    name = "cuda_vocabulary",
    hdrs = [
        "coefficients.h",
        "cuda_elementary.h",
        "cuda_functions.h",
        "cuda_lane.h",
        "elementary.h",
        "log_sigmoid.h",
        "square_root.h",
        "transcendental.h",
        "vocabulary.h",
    ],
    tags = ["no-lint"],  # not host C++
)

# The tests read their tables of error bounds.
exports_files([
    "elementary.h",
    "transcendental.h",
])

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
    hdrs = ["vocabulary.h"],
    deps = [":vec"],
)

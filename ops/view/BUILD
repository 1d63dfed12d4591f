load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(name = "view")

tessera_library(
    name = "flat_stride",
    hdrs = ["flat_stride.h"],
    visibility = ["//:internal"],
    deps = ["//core:api"],
)

tessera_library(
    name = "stepping",
    hdrs = ["stepping.h"],
    visibility = ["//:internal"],
    deps = ["//core:api"],
)

operator_library(
    name = "layout",
    hdrs = [
        "layout.h",
        "slicing.h",
    ],
    visibility = ["//:internal"],
    deps = [":stepping"],
)

# operator_family declares no target of its own name.
# buildifier: disable=duplicated-name
operator_library(
    name = "view",
    srcs = ["view.cc"],
    hdrs = ["reshaping.h"],
)

operator_library(
    name = "reshape",
    srcs = ["reshape.cc"],
    deps = [":view"],
)

operator_library(
    name = "flatten",
    srcs = ["flatten.cc"],
)

operator_library(
    name = "permute",
    srcs = ["permute.cc"],
    deps = [":layout"],
)

operator_library(
    name = "squeeze",
    srcs = ["squeeze.cc"],
    deps = [":layout"],
)

operator_library(
    name = "expand",
    srcs = ["expand.cc"],
    deps = [":layout"],
)

operator_library(
    name = "slice",
    srcs = ["slice.cc"],
    deps = [":layout"],
)

operator_library(
    name = "narrow",
    srcs = ["narrow.cc"],
    deps = [":layout"],
)

operator_library(
    name = "split",
    srcs = ["split.cc"],
    deps = [":layout"],
)

operator_library(
    name = "as_strided",
    srcs = ["as_strided.cc"],
)

operator_library(
    name = "restride",
    srcs = ["restride.cc"],
    hdrs = ["restride_gpu.h"],
    cuda_deps = ["//cuda/kernels"],
    cuda_srcs = ["//cuda/kernels/view:restride.cu"],
)

operator_library(
    name = "unflatten",
    srcs = ["unflatten.cc"],
    deps = [":layout"],
)

operator_library(
    name = "movedim",
    srcs = ["movedim.cc"],
)

operator_library(
    name = "diagonal",
    srcs = ["diagonal.cc"],
    deps = [":layout"],
)

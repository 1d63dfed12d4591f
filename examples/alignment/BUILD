load("//tools/rules:cc.bzl", "tessera_library")

package(default_visibility = ["//:internal"])

tessera_library(
    name = "image",
    hdrs = [
        "affine.h",
        "image.h",
    ],
    deps = ["//core"],
)

tessera_library(
    name = "png_file",
    srcs = ["png_file.cc"],
    hdrs = ["png_file.h"],
    deps = [
        ":image",
        "//ops:empty",
        "@libpng",
    ],
)

tessera_library(
    name = "registration",
    srcs = [
        "minimize.cc",
        "pyramid.cc",
        "registration.cc",
        "search.cc",
    ],
    hdrs = [
        "minimize.h",
        "pyramid.h",
        "registration.h",
        "search.h",
    ],
    deps = [
        ":image",
        "//ops:add",
        "//ops:affine_grid",
        "//ops:as_strided",
        "//ops:clamp",
        "//ops:div",
        "//ops:expand",
        "//ops:grid_sample",
        "//ops:interpolate",
        "//ops:linear",
        "//ops:mean",
        "//ops:mm",
        "//ops:mse_loss",
        "//ops:mul",
        "//ops:reshape",
        "//ops:rsqrt",
        "//ops:square",
        "//ops:sub",
        "//ops:sum",
    ],
)

tessera_library(
    name = "pictures",
    srcs = [
        "before_and_after.cc",
        "drawn_pair.cc",
    ],
    hdrs = [
        "before_and_after.h",
        "drawn_pair.h",
    ],
    deps = [
        ":image",
        "//ops:add",
        "//ops:affine_grid",
        "//ops:cat",
        "//ops:clamp",
        "//ops:div",
        "//ops:full",
        "//ops:grid_sample",
        "//ops:interpolate",
        "//ops:mean",
        "//ops:mul",
        "//ops:randn",
        "//ops:rsqrt",
        "//ops:square",
        "//ops:sub",
    ],
)

tessera_library(
    name = "command",
    srcs = ["command.cc"],
    hdrs = ["command.h"],
    deps = [
        ":pictures",
        ":png_file",
        ":registration",
    ],
)

load("//tools/rules:cc.bzl", "tessera_library")

tessera_library(
    name = "bert",
    srcs = ["bert.cc"],
    copts = ["-O1"],  # glue
    visibility = ["//tools/python/catalog:__pkg__"],
    deps = [
        "//examples/bert:checkpoint",
        "//tools/python/catalog",
    ],
    alwayslink = True,  # the entries register themselves
)

tessera_library(
    name = "resnet",
    srcs = ["resnet.cc"],
    copts = ["-O1"],  # glue
    visibility = ["//tools/python/catalog:__pkg__"],
    deps = [
        "//examples/resnet:model",
        "//ops:max_pool2d",
        "//ops:relu",
        "//tools/python/catalog",
    ],
    alwayslink = True,  # the entries register themselves
)

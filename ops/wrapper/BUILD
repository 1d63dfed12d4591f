load("//tools/rules:cc.bzl", "tessera_library")

tessera_library(
    name = "arguments",
    srcs = ["arguments.cc"],
    hdrs = [
        "argument_writer.h",
        "arguments.h",
        "tracing.h",
        "watching.h",
    ],
    visibility = ["//:internal"],
    deps = ["//core:runtime"],
)

tessera_library(
    name = "value_check",
    hdrs = ["value_check.h"],
    visibility = ["//:internal"],
    deps = [":arguments"],
)

tessera_library(
    name = "listener",
    srcs = ["listener.cc"],
    hdrs = ["listener.h"],
    visibility = ["//:internal"],
    deps = [
        ":arguments",
        "//core:subscript",
    ],
)

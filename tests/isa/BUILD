load("//ops:index.bzl", "OPERATORS")
load("//tools/rules:cc.bzl", "tessera_binary", "tessera_library", "tessera_test")
load("//tools/rules:operators.bzl", "families_of")
load(":isa_test.bzl", "isa_test")

isa_test(
    name = "isa",
    size = "small",
    deps = [
        "//core",
        "//jit",
        "//nn/optim",
        "//ops",
    ],
)

# The same for one family, which is quicker to build.
[
    isa_test(
        name = family,
        size = "small",
        tags = ["manual"],
        deps = ["//ops:%s.family" % family],
    )
    for family in families_of(OPERATORS)
]

tessera_library(
    name = "object_file",
    testonly = True,
    srcs = ["object_file.cc"],
    hdrs = ["object_file.h"],
)

tessera_binary(
    name = "check_objects",
    testonly = True,
    srcs = ["check_objects.cc"],
    visibility = ["//:internal"],
    deps = [
        ":object_file",
        "@googletest//:gtest",
    ],
)

tessera_library(
    name = "leaky_kernel",
    testonly = True,
    srcs = ["leaky_kernel.cc"],
    copts = ["-fno-sanitize=all"],  # a sanitizer adds symbols of its own
    tags = ["no-lint"],
)

filegroup(
    name = "leaky_object",
    testonly = True,
    srcs = [":leaky_kernel"],
    output_group = "compilation_outputs",
)

tessera_test(
    name = "object_file_test",
    srcs = ["object_file_test.cc"],
    data = [":leaky_object"],
    env = {"LEAKY_OBJECT": "$(rootpath :leaky_object)"},
    deps = [":object_file"],
)

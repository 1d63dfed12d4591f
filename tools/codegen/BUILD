load("//tools/rules:cc.bzl", "tessera_binary", "tessera_library")
load("//tools/rules:copts.bzl", "UNOPTIMISED")
load(":command.bzl", "generator_command")

package(default_visibility = ["//:internal"])

FLAGS = [
    "@abseil-cpp//absl/flags:flag",
    "@abseil-cpp//absl/flags:parse",
]

OWN_LIBRARIES = [
    "package.*",
    "scaffold.*",
]

tessera_library(
    name = "codegen",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_main.cc"] + OWN_LIBRARIES,
    ),
    hdrs = glob(
        ["*.h"],
        exclude = OWN_LIBRARIES,
    ),
    copts = UNOPTIMISED,
    deps = [
        "@abseil-cpp//absl/strings",
        "@yaml-cpp",
    ],
)

tessera_library(
    name = "package",
    srcs = ["package.cc"],
    hdrs = ["package.h"],
    copts = UNOPTIMISED,
    deps = [
        ":codegen",
        "@abseil-cpp//absl/strings",
    ],
)

tessera_library(
    name = "scaffold",
    srcs = ["scaffold.cc"],
    hdrs = ["scaffold.h"],
    copts = UNOPTIMISED,
    deps = [
        ":package",
        "@abseil-cpp//absl/strings",
    ],
)

tessera_binary(
    name = "generate",
    srcs = ["generate_main.cc"],
    copts = UNOPTIMISED,
    deps = [":package"] + FLAGS,
)

tessera_binary(
    name = "new_op_main",
    srcs = ["new_op_main.cc"],
    copts = UNOPTIMISED,
    deps = FLAGS + [
        ":scaffold",
        "@abseil-cpp//absl/flags:usage",
    ],
)

tessera_binary(
    name = "update_index_main",
    srcs = ["update_index_main.cc"],
    copts = UNOPTIMISED,
    deps = [":package"] + FLAGS,
)

generator_command(
    name = "new_op",
    program = ":new_op_main",
)

generator_command(
    name = "update_index",
    program = ":update_index_main",
)

load("//tools/rules:cc.bzl", "tessera_binary", "tessera_library")

package(default_visibility = ["//:internal"])

# Every build waits for the generator to compile, and it runs for milliseconds.
UNOPTIMISED = [
    "-O0",
    "-U_FORTIFY_SOURCE",
]

tessera_library(
    name = "codegen",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_main.cc"],
    ),
    hdrs = glob(["*.h"]),
    copts = UNOPTIMISED,
    deps = [
        "@abseil-cpp//absl/strings",
        "@yaml-cpp",
    ],
)

tessera_binary(
    name = "generate",
    srcs = ["generate_main.cc"],
    copts = UNOPTIMISED,
    deps = [
        ":codegen",
        "@abseil-cpp//absl/flags:flag",
        "@abseil-cpp//absl/flags:parse",
    ],
)

tessera_binary(
    name = "update_index",
    srcs = ["update_index_main.cc"],
    copts = UNOPTIMISED,
    deps = [":codegen"],
)

load("//tools/rules:cc.bzl", "tessera_library", "tessera_test")

tessera_library(
    name = "scratch_folder",
    testonly = True,
    hdrs = ["scratch_folder.h"],
    deps = ["@googletest//:gtest"],
)

tessera_test(
    name = "align",
    srcs = [
        "command_test.cc",
        "png_file_test.cc",
        "registration_test.cc",
    ],
    deps = [
        ":scratch_folder",
        "//examples/alignment:command",
        "//examples/alignment:pictures",
        "//examples/alignment:png_file",
        "//examples/alignment:registration",
        "//ops:cat",
        "//tests/harness:assertions",
        "@libpng",
    ],
)

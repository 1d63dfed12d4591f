load("//tools/rules:cc.bzl", "tessera_test")

tessera_test(
    name = "align",
    srcs = [
        "command_test.cc",
        "png_file_test.cc",
        "registration_test.cc",
    ],
    deps = [
        "//examples/alignment:command",
        "//examples/alignment:pictures",
        "//examples/alignment:png_file",
        "//examples/alignment:registration",
        "//ops:cat",
        "//tests/harness:assertions",
        "//tests/harness:scratch_folder",
        "@libpng",
    ],
)

tessera_test(
    name = "encode",
    srcs = ["encode_test.cc"],
    deps = [
        "//core/io",
        "//examples/bert:checkpoint",
        "//examples/bert:command",
        "//tests/harness:scratch_folder",
    ],
)

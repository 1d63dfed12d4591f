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

tessera_test(
    name = "classify_test",
    srcs = ["classify_test.cc"],
    deps = [
        "//core/io:safetensors",
        "//examples/alignment:png_file",
        "//examples/resnet:command",
        "//examples/resnet:model",
        "//examples/resnet:preprocess",
        "//ops:full",
        "//ops:zeros",
        "//tests/harness:scratch_folder",
    ],
)

tessera_test(
    name = "spatial_transformer_test",
    srcs = ["spatial_transformer_test.cc"],
    deps = [
        "//examples/stn:command",
        "//examples/stn:shapes",
        "//examples/stn:trainer",
        "//tests/harness:scratch_folder",
    ],
)

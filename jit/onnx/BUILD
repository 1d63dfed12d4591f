load("//tools/rules:cc.bzl", "tessera_library")

tessera_library(
    name = "options",
    hdrs = ["options.h"],
    visibility = ["//jit/onnx/internal:__pkg__"],
    deps = ["//core:tensor_dict"],
)

# Not a part of //jit, since it links protobuf.
tessera_library(
    name = "onnx",
    hdrs = ["export.h"],
    implementation_deps = ["//jit/onnx/internal:export"],
    visibility = ["//visibility:public"],
    deps = [
        ":options",
        "//jit/onnx/internal:callable",
    ],
)

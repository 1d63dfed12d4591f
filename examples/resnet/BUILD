load("//tools/rules:cc.bzl", "tessera_library")

package(default_visibility = ["//:internal"])

tessera_library(
    name = "model",
    srcs = ["model.cc"],
    hdrs = ["model.h"],
    deps = [
        "//nn:batch_norm",
        "//nn:conv2d",
        "//nn:init",
        "//nn:linear",
        "//nn:sequential",
        "//ops:add",
        "//ops:max_pool2d",
        "//ops:mean",
        "//ops:relu",
    ],
)

tessera_library(
    name = "config",
    srcs = ["config.cc"],
    hdrs = ["config.h"],
    copts = ["-O1"],  # quicker to compile, and it runs once
    implementation_deps = ["@nlohmann_json//:json"],
)

tessera_library(
    name = "checkpoint",
    srcs = ["checkpoint.cc"],
    hdrs = ["checkpoint.h"],
    deps = [
        ":config",
        ":model",
        "//core/io:safetensors",
    ],
)

tessera_library(
    name = "preprocess",
    srcs = ["preprocess.cc"],
    hdrs = ["preprocess.h"],
    deps = [
        ":config",
        "//core",
        "//ops:clamp",
        "//ops:contiguous",
        "//ops:div",
        "//ops:interpolate",
        "//ops:narrow",
        "//ops:permute",
        "//ops:reshape",
        "//ops:sub",
        "//ops:to",
        "//ops:unsqueeze",
    ],
)

tessera_library(
    name = "command",
    srcs = ["command.cc"],
    hdrs = ["command.h"],
    deps = [
        ":checkpoint",
        ":preprocess",
        "//examples/alignment:png_file",
        "//ops:softmax",
        "//ops:topk",
    ],
)

load("//tools/rules:cc.bzl", "tessera_library")

package(default_visibility = ["//:internal"])

tessera_library(
    name = "config",
    srcs = ["config.cc"],
    hdrs = ["config.h"],
    copts = ["-O1"],  # quicker to compile, and it runs once
    implementation_deps = ["@nlohmann_json//:json"],
)

tessera_library(
    name = "model",
    srcs = ["model.cc"],
    hdrs = ["model.h"],
    deps = [
        ":config",
        "//nn:dropout",
        "//nn:embedding",
        "//nn:init",
        "//nn:layer_norm",
        "//nn:linear",
        "//nn:module_list",
        "//ops:add",
        "//ops:flatten",
        "//ops:linear_gelu",
        "//ops:linear_relu",
        "//ops:narrow",
        "//ops:reshape",
        "//ops:scaled_dot_product_attention",
        "//ops:select",
        "//ops:tanh",
        "//ops:to",
        "//ops:transpose",
        "//ops:unflatten",
    ],
)

tessera_library(
    name = "checkpoint",
    srcs = ["checkpoint.cc"],
    hdrs = ["checkpoint.h"],
    deps = [
        ":model",
        "//core/io:safetensors",
    ],
)

tessera_library(
    name = "sequences",
    srcs = ["sequences.cc"],
    hdrs = ["sequences.h"],
    deps = [
        ":config",
        "//core",
        "//core/io:npy",
        "//ops:full",
        "//ops:zeros",
    ],
)

tessera_library(
    name = "inference",
    srcs = ["inference.cc"],
    hdrs = ["inference.h"],
    deps = [
        ":model",
        ":sequences",
        "//ops:copy_",
        "//ops:div",
        "//ops:empty",
        "//ops:mul",
        "//ops:select",
        "//ops:sum",
        "//ops:unsqueeze",
    ],
)

tessera_library(
    name = "fine_tune",
    srcs = ["fine_tune.cc"],
    hdrs = ["fine_tune.h"],
    deps = [
        ":model",
        ":sequences",
        "//nn:clip_grad",
        "//nn:data_loader",
        "//nn/optim:adam",
        "//nn/optim:lr_scheduler",
        "//ops:argmax",
        "//ops:cross_entropy",
        "//ops:eq",
        "//ops:index_select",
        "//ops:sum",
    ],
)

tessera_library(
    name = "command",
    srcs = [
        "command.cc",
        "request.cc",
    ],
    hdrs = [
        "command.h",
        "request.h",
    ],
    deps = [
        ":checkpoint",
        ":fine_tune",
        ":inference",
        "//core",
        "//core/io:npy",
        "//ops:normalize",
        "//ops:select",
        "//ops:sigmoid",
        "//ops:softmax",
    ],
)

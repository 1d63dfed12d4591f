load("//tools/rules:cc.bzl", "tessera_library")
load(":modules.bzl", "nn_layer", "nn_library", "nn_module")

# What the public targets are made of.

tessera_library(
    name = "fan_in_uniform",
    hdrs = ["internal/fan_in_uniform.h"],
    visibility = ["//:internal"],
    deps = ["//ops:uniform_"],
)

tessera_library(
    name = "initialise",
    hdrs = ["internal/initialise.h"],
    deps = ["//core:runtime"],
)

tessera_library(
    name = "position",
    hdrs = ["internal/position.h"],
    deps = ["//core:runtime"],
)

tessera_library(
    name = "prefetcher",
    hdrs = ["internal/prefetcher.h"],
)

tessera_library(
    name = "recomputing",
    hdrs = ["internal/recomputing.h"],
    visibility = ["//:internal"],
)

tessera_library(
    name = "repr",
    srcs = ["internal/repr.cc"],
    hdrs = ["internal/repr.h"],
    deps = ["//core:runtime"],
)

tessera_library(
    name = "saved_state",
    srcs = ["internal/saved_state.cc"],
    hdrs = ["internal/saved_state.h"],
    visibility = ["//nn:__subpackages__"],
    deps = ["//core:tensor_dict"],
)

tessera_library(
    name = "slot",
    hdrs = ["internal/slot.h"],
)

# Writing and training models.

nn_library(
    name = "module",
    srcs = [
        "module.cc",
        "module_print.cc",
        "module_state.cc",
    ],
    ops = [
        "clone",
        "copy_",
        "to",
    ],
    deps = [
        ":slot",
        "//core:tensor_dict",
    ],
)

nn_library(
    name = "init",
    srcs = [
        "init.cc",
        "init_orthogonal.cc",
    ],
    ops = [
        "copy_",
        "diagonal",
        "div",
        "fill_",
        "mm",
        "mul",
        "narrow",
        "normal_",
        "randn",
        "reshape",
        "sub",
        "t",
        "uniform_",
        "vector_norm",
    ],
    deps = [":initialise"],
)

nn_library(
    name = "checkpoint",
    deps = [
        ":recomputing",
        "//autograd:recompute",
        "@abseil-cpp//absl/cleanup",
    ],
)

nn_library(
    name = "clip_grad",
    ops = [
        "clamp",
        "mul",
        "stack",
        "vector_norm",
    ],
)

nn_library(
    name = "data_loader",
    ops = [
        "arange",
        "index_select",
        "narrow",
        "randint",
        "randperm",
    ],
    deps = [
        ":prefetcher",
        ":saved_state",
    ],
)

nn_library(
    name = "training_state",
    deps = [
        ":saved_state",
        "//core/io:safetensors",
    ],
)

# Modules.

nn_module(
    name = "linear",
    ops = [
        "empty",
        "linear",
    ],
    deps = [":fan_in_uniform"],
)

nn_module(
    name = "module_list",
    deps = [":position"],
)

nn_module(
    name = "sequential",
    deps = [":position"],
)

nn_layer(
    name = "nn",
    deps = ["//nn/optim"],
)

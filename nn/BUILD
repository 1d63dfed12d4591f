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
    name = "recurrent_arguments",
    srcs = ["internal/recurrent_arguments.cc"],
    hdrs = ["internal/recurrent_arguments.h"],
    deps = [
        "//core:runtime",
        "//ops:zeros",
    ],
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
    name = "affine_norm",
    hdrs = ["internal/affine_norm.h"],
    deps = [
        ":module",
        "//ops:empty",
        "//ops:fill_",
    ],
)

tessera_library(
    name = "convolution",
    srcs = ["internal/convolution.cc"],
    hdrs = [
        "conv_options.h",
        "internal/convolution.h",
    ],
    deps = [
        ":fan_in_uniform",
        ":module",
        ":repr",
        "//ops:ConvPadding.decl",
        "//ops:empty",
        "//ops:pad",
    ],
)

tessera_library(
    name = "tracking_norm",
    hdrs = ["internal/tracking_norm.h"],
    deps = [
        ":affine_norm",
        ":recomputing",
        ":repr",
        "//ops:ones",
        "//ops:zeros",
    ],
)

tessera_library(
    name = "transformer_layer",
    hdrs = [
        "internal/transformer_layer.h",
        "transformer_layer_options.h",
    ],
    deps = [
        ":dropout",
        ":layer_norm",
        ":linear",
        ":multihead_attention",
        "//ops:add",
        "//ops:gelu",
        "//ops:linear_gelu",
        "//ops:linear_relu",
        "//ops:relu",
    ],
)

tessera_library(
    name = "with_options",
    hdrs = ["internal/with_options.h"],
    deps = [
        ":module",
        ":repr",
    ],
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
    private_hdrs = ["internal/slot.h"],
    deps = [
        "//core:tensor_dict",
        "//core:variables",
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
        "add",
        "clamp",
        "div",
        "mul",
        "stack",
        "to",
        "vector_norm",
    ],
)

nn_library(
    name = "data_loader",
    ops = [
        "index_select",
        "randint",
        "randperm",
        "to",
    ],
    deps = [
        ":prefetcher",
        ":saved_state",
        "//autograd:streams",
        "//cuda:device",
        "//cuda:memory",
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

[nn_module(
    name = name,
    ops = [name],
    deps = [":convolution"],
) for name in [
    "conv1d",
    "conv2d",
    "conv3d",
    "conv_transpose1d",
    "conv_transpose2d",
    "conv_transpose3d",
]]

# These only call the operator of their name.
[nn_module(
    name = name,
    ops = [name],
    deps = [":with_options"],
) for name in [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "dropout",
    "dropout2d",
    "dropout3d",
    "elu",
    "flatten",
    "gelu",
    "glu",
    "hardswish",
    "hardtanh",
    "huber_loss",
    "l1_loss",
    "leaky_relu",
    "log_softmax",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "mse_loss",
    "nll_loss",
    "pixel_shuffle",
    "pixel_unshuffle",
    "poisson_nll_loss",
    "relu",
    "sigmoid",
    "silu",
    "smooth_l1_loss",
    "soft_margin_loss",
    "softmax",
    "softplus",
    "tanh",
]]

[nn_module(
    name = name,
    ops = [op],
    deps = [":with_options"],
) for name, op in {
    "bce_loss": "binary_cross_entropy",
    "bce_with_logits_loss": "binary_cross_entropy_with_logits",
    "cross_entropy_loss": "cross_entropy",
    "kl_div_loss": "kl_div",
    "log_sigmoid": "logsigmoid",
    "upsample": "interpolate",
}.items()]

nn_module(
    name = "batch_norm",
    ops = [
        "add",
        "batch_norm",
    ],
    deps = [":tracking_norm"],
)

nn_module(
    name = "bilinear",
    ops = [
        "bilinear",
        "empty",
    ],
    deps = [":fan_in_uniform"],
)

nn_module(
    name = "embedding",
    ops = [
        "embedding",
        "empty",
        "normal_",
        "select",
        "zero_",
    ],
)

nn_module(
    name = "group_norm",
    ops = ["group_norm"],
    deps = [":affine_norm"],
)

nn_module(
    name = "identity",
)

nn_module(
    name = "instance_norm",
    ops = [
        "instance_norm",
        "squeeze",
        "unsqueeze",
    ],
    deps = [":tracking_norm"],
)

nn_module(
    name = "layer_norm",
    ops = ["layer_norm"],
    deps = [":affine_norm"],
)

nn_module(
    name = "multihead_attention",
    ops = [
        "empty",
        "multi_head_attention_forward",
        "transpose",
    ],
    deps = [
        ":init",
        ":linear",
    ],
)

nn_module(
    name = "prelu",
    ops = [
        "full",
        "prelu",
    ],
)

nn_module(
    name = "rms_norm",
    ops = ["rms_norm"],
    deps = [":affine_norm"],
)

nn_module(
    name = "transformer_decoder_layer",
    deps = [":transformer_layer"],
)

nn_module(
    name = "transformer_encoder_layer",
    deps = [":transformer_layer"],
)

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

# Recurrent modules.

nn_module(
    name = "lstm",
    ops = [
        "empty",
        "lstm",
        "select",
        "squeeze",
        "unsqueeze",
    ],
    deps = [
        ":fan_in_uniform",
        ":recurrent_arguments",
    ],
)

nn_module(
    name = "lstm_cell",
    ops = [
        "empty",
        "lstm_cell",
        "squeeze",
        "unsqueeze",
    ],
    deps = [
        ":fan_in_uniform",
        ":recurrent_arguments",
    ],
)

nn_module(
    name = "qrnn",
    ops = [
        "bernoulli_",
        "cat",
        "chunk",
        "dropout",
        "empty",
        "forget_mult",
        "lerp",
        "mul",
        "narrow",
        "select",
        "sigmoid",
        "stack",
        "tanh",
        "transpose",
        "zeros",
    ],
    deps = [
        ":linear",
        ":module_list",
        ":recurrent_arguments",
    ],
)

nn_layer(
    name = "nn",
    deps = ["//nn/optim"],
)

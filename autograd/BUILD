load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "ENGINE_OPERATORS")

# What generated wrappers compile against.
tessera_library(
    name = "recording",
    hdrs = [
        "internal/geometry.h",
        "internal/postponed.h",
        "internal/recording.h",
        "internal/step.h",
    ],
    visibility = ["//:internal"],
    deps = ["//core:api"],
)

tessera_library(
    name = "streams",
    srcs = ["internal/streams.cc"],
    hdrs = ["internal/streams.h"],
    visibility = ["//nn:__subpackages__"],
    deps = ["//core:cuda_streams"],
)

tessera_library(
    name = "node_listener",
    hdrs = ["internal/node_listener.h"],
    visibility = ["//:internal"],
    deps = [":recording"],
)

tessera_library(
    name = "retention",
    hdrs = ["internal/retention.h"],
    visibility = ["//jit:__subpackages__"],
)

# Calls operators through their declarations only. //ops:base links those together with this.
tessera_library(
    name = "engine",
    srcs = [
        "internal/engine.cc",
        "internal/geometry.cc",
        "internal/history.cc",
        "internal/node.cc",
        "internal/recording.cc",
        "internal/step.cc",
        "internal/tensor_accessors.cc",
        "internal/view_formulas.cc",
    ],
    hdrs = [
        "internal/engine.h",
        "internal/history.h",
        "internal/node.h",
        "internal/view_formulas.h",
    ],
    implementation_deps = [
        ":node_listener",
        ":retention",
        ":streams",
        "@abseil-cpp//absl/cleanup",
    ] + ["//ops:%s.decl" % name for name in ENGINE_OPERATORS],
    visibility = [
        "//diagnostics:__subpackages__",
        "//jit:__subpackages__",
        "//ops:__pkg__",
    ],
    deps = [
        ":recording",
        "//core:runtime",
        "@abseil-cpp//absl/container:inlined_vector",
    ],
    alwayslink = True,  # the engine and the operators call each other, so no link order is right
)

tessera_library(
    name = "grad",
    srcs = ["grad.cc"],
    hdrs = ["grad.h"],
    visibility = ["//visibility:public"],
    deps = ["//ops:base"],
)

tessera_library(
    name = "function",
    srcs = ["function.cc"],
    hdrs = ["function.h"],
    visibility = ["//visibility:public"],
    deps = ["//ops:base"],
)

tessera_library(
    name = "recompute",
    srcs = ["internal/recompute.cc"],
    hdrs = ["internal/recompute.h"],
    implementation_deps = [":streams"],
    visibility = ["//nn:__pkg__"],
    deps = [
        "//ops:base",
        "@abseil-cpp//absl/cleanup",
    ],
)

tessera_library(
    name = "gradcheck",
    srcs = ["gradcheck.cc"],
    hdrs = ["gradcheck.h"],
    visibility = ["//visibility:public"],
    deps = [":grad"],
)

tessera_library(
    name = "autograd",
    visibility = ["//visibility:public"],
    deps = [
        ":function",
        ":grad",
        ":gradcheck",
    ],
)

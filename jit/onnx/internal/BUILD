load("//tools/rules:cc.bzl", "tessera_library")

package(default_visibility = [
    "//jit/onnx:__pkg__",
    "//tests/onnx:__pkg__",
])

# An export spends its time in the model's operators. Optimising this further only slows the build.
ONCE_PER_EXPORT = ["-O1"]

tessera_library(
    name = "callable",
    hdrs = ["callable.h"],
    deps = [
        "//jit/internal:signature",
        "//jit/onnx:options",
    ],
)

tessera_library(
    name = "trace",
    hdrs = ["trace.h"],
    deps = ["//core:runtime"],
)

tessera_library(
    name = "formula",
    srcs = ["formula.cc"],
    hdrs = ["formula.h"],
    copts = ONCE_PER_EXPORT,
    deps = [":trace"],
)

tessera_library(
    name = "examples",
    srcs = ["examples.cc"],
    hdrs = ["examples.h"],
    copts = ONCE_PER_EXPORT,
    deps = [
        "//core:runtime",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)

tessera_library(
    name = "graph",
    srcs = [
        "arithmetic.cc",
        "graph.cc",
        "shaping.cc",
        "size.cc",
    ],
    hdrs = [
        "arithmetic.h",
        "graph.h",
        "shaping.h",
        "size.h",
    ],
    copts = ONCE_PER_EXPORT,
    deps = [
        ":trace",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)

# The recorder asks which operators have mappings, and those ask the traces for their arguments.
# Of the operators, only enums are used, so none is linked.
tessera_library(
    name = "lowering",
    srcs = [
        "aliases.cc",
        "call.cc",
        "lowering.cc",
        "mapping.cc",
        "recorder.cc",
        "survey.cc",
    ] + glob(["mappings/*.cc"]),
    hdrs = [
        "aliases.h",
        "call.h",
        "lowering.h",
        "mapping.h",
        "recorder.h",
        "survey.h",
    ],
    copts = ONCE_PER_EXPORT,
    deps = [
        ":callable",
        ":examples",
        ":formula",
        ":graph",
        "//ops:ConvPadding.decl",
        "//ops:GeluMode.decl",
        "//ops:GridSampleMode.decl",
        "//ops:InterpolateMode.decl",
        "//ops:PadMode.decl",
        "//ops:PaddingMode.decl",
        "//ops:RoundingMode.decl",
        "//ops:ScatterReduce.decl",
        "//ops/resize:axis_map",
        "//ops/wrapper:listener",
    ],
)

tessera_library(
    name = "model_file",
    srcs = ["model_file.cc"],
    hdrs = ["model_file.h"],
    copts = ONCE_PER_EXPORT,
    implementation_deps = [
        "//core/io:file",
        "@onnx//:schema",
    ],
    deps = [":graph"],
)

tessera_library(
    name = "export",
    srcs = ["export.cc"],
    copts = ONCE_PER_EXPORT,
    deps = [
        ":lowering",
        ":model_file",
        "//core/io:file",
    ],
)

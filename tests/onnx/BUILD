load("//ops:index.bzl", "OPERATORS")
load("//tests/linking:closures.bzl", "closures")
load("//tools/python:rules.bzl", "python_test")
load("//tools/rules:cc.bzl", "tessera_binary", "tessera_library", "tessera_test")
load("//tools/rules:operators.bzl", "families_of")

tessera_library(
    name = "cases",
    testonly = True,
    srcs = [
        "case_writer.cc",
        "interpolations.cc",
        "models.cc",
        "samples.cc",
        "sizes.cc",
        "writes.cc",
    ],
    hdrs = ["case_writer.h"],
    tags = ["manual"],
    deps = [
        "//examples/bert:model",
        "//examples/resnet:model",
        "//examples/stn:model",
        "//jit",
        "//jit/onnx",
        "//jit/onnx/internal:examples",
        "//nn:lstm",
        "//nn:multihead_attention",
        "//nn:qrnn",
        "//nn:transformer_decoder_layer",
        "//nn:transformer_encoder_layer",
        "//ops",
        "//ops/by_name",
        "//tests/harness:checks",
    ] + ["//tests/ops/%s:%s.records" % (family, family) for family in families_of(OPERATORS)],
)

tessera_binary(
    name = "write_cases",
    testonly = True,
    srcs = ["write_cases.cc"],
    tags = ["manual"],
    deps = [":cases"],
)

tessera_library(
    name = "export_fixture",
    testonly = True,
    srcs = ["model_summary.cc"],
    hdrs = [
        "export_fixture.h",
        "model_summary.h",
    ],
    implementation_deps = ["@onnx//:schema"],
    deps = [
        "//jit/onnx",
        "//tests/harness:scratch_folder",
    ],
)

tessera_test(
    name = "export_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":export_fixture",
        "//jit/onnx/internal:formula",
        "//nn:batch_norm",
        "//nn:linear",
        "//ops:add",
        "//ops:as_strided",
        "//ops:div",
        "//ops:dropout",
        "//ops:embedding",
        "//ops:equal",
        "//ops:expand",
        "//ops:fill_",
        "//ops:grid_sample",
        "//ops:gt",
        "//ops:interpolate",
        "//ops:inv",
        "//ops:masked_select",
        "//ops:max",
        "//ops:max_pool1d",
        "//ops:max_pool2d",
        "//ops:max_pool2d_with_indices",
        "//ops:mm",
        "//ops:mul",
        "//ops:ones",
        "//ops:randn",
        "//ops:randn_like",
        "//ops:relu",
        "//ops:reshape",
        "//ops:select",
        "//ops:squeeze",
        "//ops:stack",
        "//ops:sum",
        "//ops:t",
        "//ops:to",
        "//ops:unbind",
        "//ops:zeros",
    ],
)

# Runs under --config=parity only, and by name: its program links every operator's records.
python_test(
    name = "onnx",
    size = "large",
    srcs = glob(
        ["*.py"],
        exclude = [
            "large.py",
            "linking.py",
        ],
    ) + ["//tests/parity:shared"],
    data = [
        ":write_cases",
        "//docs:onnx.md",
    ],
    environment = "onnx",
    main = "main.py",
    tags = [
        "manual",
        "parity",
    ],
)

python_test(
    name = "large",
    srcs = ["cases.py"],
    data = [":write_cases"],
    environment = "onnx",
    main = "large.py",
    tags = ["manual"],
)

closures(
    name = "closures",
    targets = [
        "//core/io",
        "//jit",
        "//jit/onnx",
        "//nn",
        "//ops",
    ],
)

python_test(
    name = "linking_test",
    size = "small",
    data = [":closures"],
    main = "linking.py",
)

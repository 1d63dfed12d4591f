filegroup(
    name = "operators",
    srcs = glob(["operators/*.md"]),
    visibility = ["//tests/codegen:__pkg__"],
)

exports_files(
    ["pytorch-differences.md"],
    visibility = ["//tests/parity:__pkg__"],
)

exports_files(
    ["onnx.md"],
    visibility = ["//tests/onnx:__pkg__"],
)

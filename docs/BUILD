filegroup(
    name = "operators",
    srcs = glob(["operators/*.md"]),
    visibility = ["//tests/codegen:__pkg__"],
)

filegroup(
    name = "manual",
    srcs = glob(["*.md"]),
    visibility = ["//tests/docs:__pkg__"],
)

filegroup(
    name = "everything",
    srcs = glob(["**"]),
    visibility = ["//tests/docs:__pkg__"],
)

exports_files(
    ["pytorch-differences.md"],
    visibility = ["//tests/parity:__pkg__"],
)

exports_files(
    ["onnx.md"],
    visibility = ["//tests/onnx:__pkg__"],
)

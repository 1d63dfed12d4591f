load("//tools/rules:cc.bzl", "tessera_binary")

package(default_visibility = ["//:internal"])

exports_files(["warp.cc"])

tessera_binary(
    name = "align",
    srcs = ["align.cc"],
    deps = ["//examples/alignment:command"],
)

tessera_binary(
    name = "classify",
    srcs = ["classify.cc"],
    deps = ["//examples/resnet:command"],
)

tessera_binary(
    name = "encode",
    srcs = ["encode.cc"],
    deps = ["//examples/bert:command"],
)

tessera_binary(
    name = "spatial_transformer",
    srcs = ["spatial_transformer.cc"],
    deps = ["//examples/stn:command"],
)

tessera_binary(
    name = "warp",
    srcs = ["warp.cc"],
    tags = ["no-lint"],  # written as a user would, with a using-directive
    deps = [
        "//ops:affine_grid",
        "//ops:grid_sample",
        "//ops:randn",
        "//ops:sum",
    ],
)

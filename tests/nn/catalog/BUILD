load("//tools/rules:cc.bzl", "tessera_library")

# The C++ side of //tests/nn/parity.
tessera_library(
    name = "catalog",
    srcs = glob(["*.cc"]),
    copts = ["-O1"],  # glue
    visibility = ["//tools/python/catalog:__pkg__"],
    deps = [
        "//nn",
        "//tools/python/catalog",
    ],
    alwayslink = True,  # the entries register themselves
)

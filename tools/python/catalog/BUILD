load("//tools/python:bridge.bzl", "bridge")
load("//tools/rules:cc.bzl", "tessera_library")

package(default_visibility = ["//:internal"])

tessera_library(
    name = "catalog",
    srcs = ["catalog.cc"],
    hdrs = ["catalog.h"],
    deps = [
        "//nn:module",
        "//ops/by_name:table",
    ],
)

# The bridge with every entry of the catalog.
bridge(
    name = "python",
    deps = [
        ":catalog",
        "//benchmarks/models:catalog",
        "//tests/models/catalog:bert",
        "//tests/models/catalog:resnet",
        "//tests/nn/catalog",
    ],
)

load("//ops:index.bzl", "OPERATORS")
load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "all_operators_source", "families_of")

package(default_visibility = ["//:internal"])

tessera_library(
    name = "table",
    srcs = [
        "table.cc",
        "unbox.cc",
        "value.cc",
    ],
    hdrs = [
        "table.h",
        "unbox.h",
        "value.h",
    ],
    deps = [
        "//core:runtime",
        "//core:subscript",
    ],
)

all_operators_source(name = "all_operators")

# Every operator.
tessera_library(
    name = "by_name",
    srcs = [":all_operators"],
    deps = [":table"] + ["//ops:%s.table" % family for family in families_of(OPERATORS)],
)

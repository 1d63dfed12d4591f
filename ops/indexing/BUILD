load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(name = "indexing")

tessera_library(
    name = "indexed_loop",
    srcs = ["indexed_loop.cc"],
    hdrs = [
        "indexed_loop.h",
        "indexed_plane.h",
    ],
    deps = [
        "//core:runtime",
        "//core:strided_matrix",
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)

tessera_library(
    name = "lines_cpu",
    hdrs = ["lines_cpu.h"],
    deps = [
        ":indexed_loop",
        "//core/math:vec",
    ],
)

tessera_library(
    name = "index_checks",
    srcs = ["index_checks.cc"],
    hdrs = [
        "index_checks.h",
        "index_checks_cpu.h",
    ],
    cpu_deps = ["//core/math:vec"],
    cpu_srcs = ["index_checks_cpu.cc"],
    visibility = ["//:internal"],
    deps = [":indexed_loop"],
)

tessera_library(
    name = "take_along",
    srcs = ["take_along.cc"],
    hdrs = [
        "take_along.h",
        "take_along_cpu.h",
    ],
    cpu_deps = [":lines_cpu"],
    cpu_srcs = ["take_along_cpu.cc"],
    visibility = ["//:internal"],
    deps = [
        ":index_checks",
        ":indexed_loop",
    ],
)

tessera_library(
    name = "add_along",
    srcs = [
        "add_along.cc",
        "add_sorted.cc",
    ],
    hdrs = [
        "add_along.h",
        "add_along_cpu.h",
        "add_sorted.h",
    ],
    cpu_deps = [":lines_cpu"],
    cpu_srcs = ["add_along_cpu.cc"],
    visibility = ["//:internal"],
    deps = [
        ":index_checks",
        ":indexed_loop",
    ],
)

operator_library(
    name = "gather",
    srcs = ["gather.cc"],
    deps = [
        ":index_checks",
        ":take_along",
    ],
)

operator_library(
    name = "scatter_add",
    srcs = ["scatter_add.cc"],
    deps = [
        ":add_along",
        ":index_checks",
    ],
)

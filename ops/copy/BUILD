load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(name = "copy")

operator_library(
    name = "memory_format",
    srcs = ["memory_format.cc"],
    hdrs = ["memory_format.h"],
    visibility = ["//:internal"],
    deps = [":MemoryFormat.decl"],
)

operator_library(
    name = "clone",
    srcs = ["clone.cc"],
    deps = [":memory_format"],
)

operator_library(
    name = "to",
    srcs = ["to.cc"],
    deps = [":memory_format"],
)

operator_library(
    name = "contiguous",
    srcs = ["contiguous.cc"],
    deps = [":memory_format"],
)

operator_library(
    name = "assign",
    srcs = ["assign.cc"],
)

operator_library(
    name = "join",
    srcs = ["join.cc"],
    deps = [
        ":memory_format",
        "//ops/view:layout",
    ],
)

load("//tools/rules:cc.bzl", "tessera_library")

tessera_library(
    name = "lines",
    srcs = ["line_loop.cc"],
    hdrs = [
        "block_memory.h",
        "line_loop.h",
    ],
    implementation_deps = ["//core:join_axes"],
    visibility = ["//:internal"],
    deps = [
        "//core:runtime",
        "//core:strided_matrix",
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)

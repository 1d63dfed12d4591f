load("//tools/rules:cc.bzl", "tessera_library")

package(default_visibility = ["//:internal"])

tessera_library(
    name = "row_kernel",
    hdrs = [
        "row.h",
        "row_kernel.h",
    ],
    deps = [
        "//core:runtime",
        "//core/math:vec",
    ],
)

tessera_library(
    name = "pointwise",
    srcs = [
        "pointwise.cc",
        "row_loop.cc",
    ],
    hdrs = [
        "pointwise.h",
        "row_loop.h",
        "small_call.h",
    ],
    deps = [
        ":row_kernel",
        "//core:runtime",
        "//ops/wrapper:arguments",
    ],
)

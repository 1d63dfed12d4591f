# Kernels that are compiled while the program runs.

load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:cuda.bzl", "DEVICE_OPTIONS", "cuda_library", "embedded_headers", "string_list_macro")

package(default_visibility = ["//:internal"])

tessera_library(
    name = "standard_library",
    hdrs = ["standard_library.h"],
    tags = ["no-lint"],  # not host C++
)

embedded_headers(
    name = "files",
    symbol = "kStandardLibraryFiles",
    deps = [":standard_library"],
)

cuda_library(
    name = "kernel_cache",
    srcs = [
        "compile.cc",
        "kernel_cache.cc",
    ],
    hdrs = [
        "compile.h",
        "kernel_cache.h",
    ],
    implementation_deps = [
        ":files",
        "//cuda/internal:runtime",
        "//cuda/sdk:nvrtc",
    ],
    local_defines = [string_list_macro(
        "TESSERA_DEVICE_OPTIONS",
        DEVICE_OPTIONS,
    )],
    deps = [
        "//cuda/kernels:functor_source",
        "//cuda/kernels:launch",
    ],
)

# A stand-in for NVRTC, and for the runtime's calls that load what it compiles.

load("@rules_cc//cc:defs.bzl", "cc_library")
load("//cuda/host:copts.bzl", "ACCESS_CHECK_COPTS", "STAND_IN_COPTS")
load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:copts.bzl", "COPTS")
load("//tools/rules:cuda.bzl", "REQUIRES_STAND_IN", "embedded_headers", "string_list_macro")

cc_library(
    name = "nvrtc_header",
    hdrs = ["include/nvrtc.h"],
    includes = ["include"],
)

tessera_library(
    name = "module",
    hdrs = [
        "host_services.h",
        "module_runtime.h",
    ],
    tags = ["no-lint"],  # compiled at run time
)

embedded_headers(
    name = "files",
    symbol = "kStandInFiles",
    deps = [
        ":module",
        "//cuda/host:prefixed_cuda_headers",
    ],
)

tessera_library(
    name = "implementation",
    srcs = [
        "host_compiler.cc",
        "library.cc",
        "program.cc",
        "real_nvrtc.cc",
    ],
    hdrs = [
        "compilation.h",
        "host_compiler.h",
        "real_nvrtc.h",
    ],
    local_defines = [string_list_macro(
        "TESSERA_STAND_IN_OPTIONS",
        COPTS + STAND_IN_COPTS + ACCESS_CHECK_COPTS,
    )],
    target_compatible_with = REQUIRES_STAND_IN,
    visibility = ["//cuda/tests:__pkg__"],
    deps = [
        ":files",
        ":module",
        ":nvrtc_header",
        "//cuda/host:implementation",
        "//cuda/kernels:functor_source",
    ],
)

cc_library(
    name = "nvrtc",
    implementation_deps = [":implementation"],
    visibility = ["//:internal"],
    deps = [":nvrtc_header"],
)

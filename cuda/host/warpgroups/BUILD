# A stand-in for what sm_90a adds: barriers with phases, the copy engine and wgmma.

load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:cuda.bzl", "REQUIRES_STAND_IN")

# Under the driver's own name, and as a system header, like the real one.
cc_library(
    name = "driver_header",
    hdrs = ["include/cuda.h"],
    includes = ["include"],
    target_compatible_with = REQUIRES_STAND_IN,
    deps = ["//cuda/host"],
)

tessera_library(
    name = "warpgroups",
    srcs = [
        "copies.cc",
        "products.cc",
    ],
    hdrs = ["instructions.h"],
    implementation_deps = [
        "//cuda/host:implementation",
        "//cuda/host:tensor_cores",
    ],
    visibility = ["//:internal"],
    deps = [":driver_header"],
)

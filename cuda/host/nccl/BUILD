# A stand-in for NCCL, for tests. Its ranks are processes of one machine.

load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:cuda.bzl", "REQUIRES_STAND_IN")

# Under NCCL's own name, and as a system header, like the real one.
cc_library(
    name = "interface",
    hdrs = ["include/nccl.h"],
    includes = ["include"],
    target_compatible_with = REQUIRES_STAND_IN,
    deps = ["//cuda/host"],
)

tessera_library(
    name = "collectives",
    srcs = ["collectives.cc"],
    linkopts = ["-lrt"],
    deps = [":interface"],
    alwayslink = True,  # its callers depend on the interface
)

cc_library(
    name = "nccl",
    implementation_deps = [":collectives"],
    visibility = ["//:internal"],
    deps = [":interface"],
)

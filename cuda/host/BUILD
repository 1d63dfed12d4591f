# A stand-in for CUDA that runs on the CPU, for tests. See docs/cuda-stand-in.md.

load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:cuda.bzl", "REQUIRES_STAND_IN")

package(default_visibility = ["//:internal"])

# Under CUDA's own names, and as system headers, like the real ones.
cc_library(
    name = "cuda_headers",
    hdrs = glob(["include/*.h"]),
    includes = ["include"],
    visibility = ["//visibility:private"],
)

# The same as text, with which the stand-in for NVRTC compiles.
tessera_library(
    name = "prefixed_cuda_headers",
    hdrs = glob(["include/*.h"]),
    tags = ["no-lint"],  # they keep CUDA's names
    visibility = ["//cuda/host/nvrtc:__pkg__"],
)

tessera_library(
    name = "interface",
    hdrs = ["library.h"],
    target_compatible_with = REQUIRES_STAND_IN,
    visibility = ["//visibility:private"],
    deps = [":cuda_headers"],
)

tessera_library(
    name = "implementation",
    srcs = [
        "access_checks.cc",
        "address_space.cc",
        "allocation.cc",
        "devices.cc",
        "events.cc",
        "fibre.cc",
        "grid.cc",
        "launch.cc",
        "live_ranges.cc",
        "races.cc",
        "report.cc",
        "streams.cc",
        "transfers.cc",
    ],
    hdrs = [
        "access_checks.h",
        "address_space.h",
        "devices.h",
        "fibre.h",
        "grid.h",
        "live_ranges.h",
        "races.h",
        "report.h",
        "streams.h",
    ],
    linkopts = ["-ldl"],
    visibility = [":__subpackages__"],
    deps = [":interface"],
    alwayslink = True,  # or a linker's order of archives would decide whether the hooks are found
)

# The implementation's headers stay out of the inputs of every kernel's compilation.
cc_library(
    name = "host",
    implementation_deps = [":implementation"],
    deps = [":interface"],
)

tessera_library(
    name = "tensor_cores",
    srcs = ["tensor_cores.cc"],
    hdrs = ["tensor_cores.h"],
    implementation_deps = [
        ":implementation",
        "//core:api",
    ],
    deps = [":host"],
)

load("//cuda/host:copts.bzl", "ACCESS_CHECK_COPTS", "STAND_IN_CODE_COPTS")
load("//tools/rules:copts.bzl", "COPTS", "TEST_COPTS", "UNOPTIMISED")
load("//tools/rules:cuda.bzl", "bool_flag")
load("//tools/rules:isa.bzl", "INSTRUCTION_SETS", "isa_copts")
load(":defs.bzl", "precompiled_header")

package(default_visibility = ["//:internal"])

bool_flag(
    name = "enabled",
    build_setting_default = False,
)

config_setting(
    name = "is_enabled",
    flag_values = {":enabled": "true"},
    visibility = ["//visibility:public"],  # the operators of other projects select on it
)

[
    precompiled_header(
        name = name,
        src = "library.cc",
        copts = COPTS + copts,
    )
    for name, copts in {
        "library": [],
        "library-O0": UNOPTIMISED,
        "library-O1": TEST_COPTS,
        "stand_in": STAND_IN_CODE_COPTS + ACCESS_CHECK_COPTS,
    }.items()
]

[
    precompiled_header(
        name = isa,
        src = "kernel.cc",
        copts = COPTS + isa_copts(isa),
    )
    for isa in INSTRUCTION_SETS
]

precompiled_header(
    name = "test",
    testonly = True,
    src = "test.cc",
    copts = COPTS + TEST_COPTS,
    deps = ["@googletest//:gtest"],
)

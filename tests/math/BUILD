load("//tests/isa:isa_test.bzl", "isa_test")
load("//tools/rules:cc.bzl", "tessera_library", "tessera_test")

tessera_library(
    name = "probes",
    testonly = True,
    hdrs = [
        "functions_cpu.h",
        "host_sets.h",
        "lane_checks_cpu.h",
    ],
    cpu_deps = [
        "//core/math:elementary",
        "//core/math:vocabulary",
    ],
    cpu_srcs = [
        "functions_cpu.cc",
        "lane_checks_cpu.cc",
    ],
    deps = [
        "//core:runtime",
        "@googletest//:gtest",
    ],
)

tessera_test(
    name = "math_test",
    srcs = [
        "accuracy_test.cc",
        "vec_test.cc",
    ],
    data = [
        "//core/math:elementary.h",
        "//core/math:transcendental.h",
    ],
    deps = [":probes"],
)

isa_test(
    name = "probes_isa_test",
    size = "small",
    deps = [":probes"],
)

load("//ops:index.bzl", "OPERATORS")
load("//tools/rules:cc.bzl", "tessera_test")
load("//tools/rules:operators.bzl", "families_of")

tessera_test(
    name = "codegen_test",
    srcs = [
        "freshness_test.cc",
        "generator_test.cc",
        "scaffold_test.cc",
    ],
    data = [
        "//docs:operators",
        "//ops:index.bzl",
    ] + ["//ops/%s:yaml" % family for family in families_of(OPERATORS)],
    deps = [
        "//tools/codegen",
        "//tools/codegen:scaffold",
        "@abseil-cpp//absl/strings",
    ],
)

tessera_test(
    name = "fuzz_test",
    srcs = ["fuzz_test.cc"],
    data = ["//ops:index.bzl"] + ["//ops/%s:yaml" % family for family in families_of(OPERATORS)],
    deps = [
        "//tests/harness:memory_cap",
        "//tests/harness:text_mutator",
        "//tools/codegen",
        "@abseil-cpp//absl/strings",
    ],
)

load("@rules_shell//shell:sh_test.bzl", "sh_test")
load("//ops:index.bzl", "OPERATORS")
load("//tools/rules:cc.bzl", "tessera_test")
load("//tools/rules:operators.bzl", "families_of")

TESTED = subpackages(include = ["*"])

sh_test(
    name = "every_family_is_tested",
    size = "small",
    srcs = ["untested_families.sh"],
    args = [family for family in families_of(OPERATORS) if family not in TESTED],
)

# Does not build if a family's package lacks its family_test.
test_suite(
    name = "ops",
    tests = [":every_family_is_tested"] + ["//tests/ops/" + family for family in TESTED],
)

tessera_test(
    name = "untraceable_test",
    srcs = ["untraceable_test.cc"],
    deps = [
        "//ops/by_name",
        "//tests/harness:checks",
    ] + ["//tests/ops/%s:%s.records" % (family, family) for family in TESTED],
)

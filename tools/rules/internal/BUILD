load("//ops:index.bzl", "ENUMS")
load(":parts.bzl", "CUDA_PARTS", "PARTS", "TEST_PARTS", "alias_name")

[
    alias(
        name = alias_name(label),
        testonly = label in TEST_PARTS,
        actual = label,
        tags = ["manual"],
        visibility = ["//visibility:public"],
    )
    for label in PARTS + CUDA_PARTS + TEST_PARTS + ["//ops:%s.decl" % enum for enum in ENUMS]
]

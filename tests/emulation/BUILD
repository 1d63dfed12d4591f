load("//tools/rules:cc.bzl", "tessera_binary")

# For the no-avx512 step of .ci/run.
tessera_binary(
    name = "masked_loads.so",
    testonly = True,
    srcs = ["masked_loads.cc"],
    linkshared = True,
    target_compatible_with = ["@platforms//cpu:x86_64"],
)

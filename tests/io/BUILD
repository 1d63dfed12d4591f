load("//tools/rules:cc.bzl", "tessera_library", "tessera_test")

tessera_library(
    name = "file_bytes",
    testonly = True,
    hdrs = ["file_bytes.h"],
)

tessera_test(
    name = "io",
    srcs = [
        "npy_test.cc",
        "safetensors_test.cc",
    ],
    deps = [
        ":file_bytes",
        "//core",
        "//core/io",
        "//tests/harness:assertions",
        "//tests/harness:scratch_folder",
    ],
)

tessera_library(
    name = "fuzz_target",
    testonly = True,
    srcs = ["fuzz_target.cc"],
    hdrs = ["fuzz_target.h"],
    deps = [
        "//core",
        "//core/io",
    ],
)

tessera_test(
    name = "fuzz_test",
    srcs = ["fuzz_test.cc"],
    deps = [
        ":file_bytes",
        ":fuzz_target",
        "//tests/harness:text_mutator",
        "@abseil-cpp//absl/strings",
    ],
)

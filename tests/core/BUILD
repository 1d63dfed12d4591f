load("//tools/rules:cc.bzl", "tessera_test")

tessera_test(
    name = "tensor_test",
    srcs = [
        "dlpack_test.cc",
        "dtype_test.cc",
        "print_test.cc",
        "tensor_test.cc",
    ],
    deps = [
        "//core",
        "//tests/harness:assertions",
        "@dlpack",
    ],
)

tessera_test(
    name = "layout_test",
    srcs = [
        "copy_test.cc",
        "layout_test.cc",
    ],
    deps = [
        "//core",
        "//tests/harness:assertions",
    ],
)

tessera_test(
    name = "runtime_test",
    srcs = [
        "allocator_test.cc",
        "environment_test.cc",
        "parallel_test.cc",
    ],
    deps = [
        "//core",
        "//tests/harness:assertions",
    ],
)

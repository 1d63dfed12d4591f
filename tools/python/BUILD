load("//tools/rules:cc.bzl", "tessera_binary", "tessera_library")
load(":rules.bzl", "python_package", "python_test")

# Import it with PYTHONPATH=bazel-bin/tools/python.
python_package(
    name = "python",
    srcs = [
        "tessera/__init__.py",
        "tessera/_core.pyi",
        ":_core.abi3.so",
    ],
    package = "tessera",
    visibility = ["//visibility:public"],
)

tessera_library(
    name = "bindings",
    srcs = [
        "exchange.cc",
        "files.cc",
        "operators.cc",
        "subscript.cc",
        "tensor_class.cc",
        "values.cc",
    ],
    hdrs = [
        "exchange.h",
        "files.h",
        "gil.h",
        "operators.h",
        "subscript.h",
        "tensor_class.h",
        "values.h",
    ],
    copts = ["-fvisibility=hidden"],
    deps = [
        "//autograd:grad",
        "//core",
        "//core/io",
        "//core/io:file",
        "//ops/by_name",
        "@abseil-cpp//absl/container:inlined_vector",
        "@dlpack",
        "@nanobind",
    ],
)

# It brings its own libstdc++ and hides it, so it loads in any Python and beside any library.
tessera_binary(
    name = "_core.abi3.so",
    srcs = ["module.cc"],
    additional_linker_inputs = ["exports.lds"],
    copts = ["-fvisibility=hidden"],
    linkopts = [
        "-l:libstdc++.a",
        "-Wl,--version-script=$(location exports.lds)",
    ],
    linkshared = True,
    deps = [":bindings"],
)

python_test(
    name = "bridge_test",
    size = "small",
    data = [":python"],
    main = "bridge_test.py",
)

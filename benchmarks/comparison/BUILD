load("//tests/isa:isa_test.bzl", "isa_test")
load("//tools/python:rules.bzl", "python_binary", "python_test")
load("//tools/rules:cc.bzl", "tessera_binary", "tessera_library")
load(":compile_inputs.bzl", "compile_inputs")

SOURCES = glob(
    ["**/*.py"],
    exclude = ["*_test.py"],
)

exports_files(
    ["twins/resnet.py"],
    visibility = ["//tests/models:__pkg__"],
)

python_binary(
    name = "compare",
    srcs = SOURCES + ["//benchmarks/models:twins"],
    bridge_folder = "tools/python/catalog",
    data = glob(["libtorch/*"]) + [
        "small_calls.h",
        ":machine_limits",
        ":run_once",
        ":small_calls",
        ":warp_inputs",
        "//examples:warp",
        "//tools/python/catalog:python",
    ],
    environment = "peer",
    main = "main.py",
    visibility = ["//benchmarks:__pkg__"],
)

python_binary(
    name = "sweep_main",
    srcs = SOURCES,
    data = ["//tools/python"],
    environment = "peer",
    main = "sweep/main.py",
    visibility = ["//benchmarks:__pkg__"],
)

compile_inputs(
    name = "warp_inputs",
    program = "//examples:warp",
)

tessera_library(
    name = "fma_loop",
    hdrs = ["fma_loop_cpu.h"],
    cpu_deps = ["//core/math:vec"],
    cpu_srcs = ["fma_loop_cpu.cc"],
    deps = ["//core:runtime"],
)

tessera_binary(
    name = "machine_limits",
    srcs = ["machine_limits.cc"],
    deps = [
        ":fma_loop",
        "//core:runtime",
    ],
)

tessera_binary(
    name = "run_once",
    srcs = ["run_once.cc"],
)

tessera_library(
    name = "small_calls_main",
    hdrs = ["small_calls.h"],
)

tessera_binary(
    name = "small_calls",
    srcs = ["small_calls.cc"],
    deps = [
        ":small_calls_main",
        "//ops:add",
        "//ops:mul",
        "//ops:sum",
    ],
)

python_test(
    name = "footprint_test",
    size = "small",
    srcs = SOURCES,
    data = [
        "//examples:warp",
        "//ops:index.bzl",
    ],
    main = "footprint_test.py",
)

python_test(
    name = "report_test",
    size = "small",
    srcs = SOURCES,
    main = "report_test.py",
)

python_test(
    name = "sweep_test",
    size = "small",
    srcs = SOURCES,
    data = ["//ops:index.bzl"],
    main = "sweep_test.py",
)

python_test(
    name = "compare_test",
    size = "large",
    data = [
        ":compare",
        ":sweep_main",
    ],
    environment = "peer",
    main = "compare_test.py",
    tags = ["parity"],
)

isa_test(
    name = "fma_loop_isa_test",
    size = "small",
    deps = [":fma_loop"],
)

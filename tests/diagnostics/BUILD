load("//tools/rules:cc.bzl", "tessera_test")

tessera_test(
    name = "diagnostics",
    srcs = glob(["*_test.cc"]),
    deps = [
        "//autograd",
        "//core/io:json",
        "//diagnostics",
        "//jit",
        "//ops:add",
        "//ops:chunk",
        "//ops:layer_norm",
        "//ops:linear",
        "//ops:log",
        "//ops:max",
        "//ops:mul",
        "//ops:ones",
        "//ops:select",
        "//ops:sqrt",
        "//ops:sum",
        "//ops:t",
        "//ops/wrapper:listener",
        "//tests/harness:assertions",
    ],
)

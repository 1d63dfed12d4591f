load("//tools/rules:cc.bzl", "tessera_library", "tessera_test")

tessera_library(
    name = "fixtures",
    testonly = True,
    hdrs = ["fixtures.h"],
    deps = [
        "//autograd",
        "//ops:add",
        "//ops:clone",
        "//ops:mul",
        "//ops:sum",
        "//tests/harness:assertions",
    ],
)

tessera_test(
    name = "autograd_test",
    srcs = [
        "engine_test.cc",
        "function_test.cc",
        "in_place_test.cc",
        "listener_test.cc",
    ],
    deps = [
        ":fixtures",
        "//autograd:node_listener",
        "//ops:as_strided",
        "//ops:copy_",
        "//ops:exp",
        "//ops:expand",
        "//ops:fill_",
        "//ops:gt",
        "//ops:neg",
        "//ops:ones",
        "//ops:select",
        "//ops:sin",
        "//ops:slice",
        "//ops:t",
        "//ops:tanh",
        "//ops:to",
        "//ops:unbind",
        "//ops:view",
        "//ops:zero_",
        "//ops:zeros",
    ],
)

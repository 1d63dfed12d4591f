load("//tools/rules:cc.bzl", "tessera_test")

tessera_test(
    name = "call_syntax_test",
    srcs = ["call_syntax_test.cc"],
    deps = [
        "//ops:add",
        "//ops:cat",
        "//ops:clamp",
        "//ops:reshape",
        "//ops:split",
        "//ops:squeeze",
        "//ops:sum",
        "//ops:to",
        "//ops:where",
        "//ops:zeros",
        "//tests/harness:assertions",
    ],
)

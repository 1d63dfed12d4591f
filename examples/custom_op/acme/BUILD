load("@rules_cc//cc:defs.bzl", "cc_binary")
load("@tessera//tools/rules:defs.bzl", "tessera_operators", "tessera_operators_test")
load(":index.bzl", "INDEX")

tessera_operators(
    name = "acme",
    index = INDEX,
    visibility = ["//visibility:public"],
)

tessera_operators_test(
    name = "acme_test",
    srcs = glob(["*_record.cc"]),
    operators = ":acme",
)

cc_binary(
    name = "demo",
    srcs = ["demo.cc"],
    deps = [
        ":discounted_cumsum",
        ":squared_relu",
        "@tessera//autograd:grad",
        "@tessera//jit",
        "@tessera//ops:add",
        "@tessera//ops:sum",
    ],
)

load("//tools/rules:cc.bzl", "tessera_binary")

tessera_binary(
    name = "encoder",
    srcs = ["encoder.cc"],
    deps = [
        "//examples/bert:model",
        "//nn/optim:adam",
        "//nn/parallel:distributed_data_parallel",
        "//ops:clone",
        "//ops:cross_entropy",
        "//ops:equal",
        "//ops:randint",
        "@abseil-cpp//absl/flags:flag",
        "@abseil-cpp//absl/flags:parse",
    ],
)

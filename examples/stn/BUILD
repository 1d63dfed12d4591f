load("//tools/rules:cc.bzl", "tessera_library")

package(default_visibility = ["//:internal"])

tessera_library(
    name = "shapes",
    srcs = ["shapes.cc"],
    hdrs = ["shapes.h"],
    deps = [
        "//core",
        "//examples/alignment:image",
        "//ops:rand",
        "//ops:randint",
        "//ops:zeros",
    ],
)

tessera_library(
    name = "model",
    srcs = ["model.cc"],
    hdrs = ["model.h"],
    deps = [
        "//nn:conv2d",
        "//nn:flatten",
        "//nn:init",
        "//nn:linear",
        "//nn:relu",
        "//nn:sequential",
        "//ops:add",
        "//ops:affine_grid",
        "//ops:grid_sample",
        "//ops:reshape",
    ],
)

tessera_library(
    name = "trainer",
    srcs = ["trainer.cc"],
    hdrs = ["trainer.h"],
    deps = [
        ":model",
        ":shapes",
        "//nn:data_loader",
        "//nn:training_state",
        "//nn/optim:adam",
        "//nn/optim:lr_scheduler",
        "//nn/parallel",
        "//ops:argmax",
        "//ops:cross_entropy",
        "//ops:eq",
        "//ops:sum",
    ],
)

tessera_library(
    name = "command",
    srcs = ["command.cc"],
    hdrs = ["command.h"],
    deps = [
        ":trainer",
        "//nn/parallel:collectives",
    ],
)

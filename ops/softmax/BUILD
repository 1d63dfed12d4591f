load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(name = "softmax")

tessera_library(
    name = "panel",
    hdrs = ["panel.h"],
)

tessera_library(
    name = "panel_cpu",
    hdrs = [
        "panel_cpu.h",
        "terms.h",
    ],
    deps = [
        ":panel",
        "//core/math:elementary",
        "//core/math:vec",
        "//core/math:vocabulary",
    ],
)

tessera_library(
    name = "pairwise_sum",
    hdrs = ["pairwise_sum.h"],
)

tessera_library(
    name = "sweep",
    srcs = ["sweep.cc"],
    hdrs = [
        "passes_cpu.h",
        "sweep.h",
    ],
    cpu_deps = [":panel_cpu"],
    cpu_srcs = ["passes_cpu.cc"],
    deps = [
        ":pairwise_sum",
        ":panel",
        "//core:runtime",
        "//ops/lines",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)

operator_library(
    name = "softmax_lines",
    srcs = ["softmax_lines.cc"],
    deps = [":sweep"],
)

tessera_library(
    name = "class_loss",
    srcs = ["class_loss.cc"],
    hdrs = ["class_loss.h"],
    deps = [
        ":pairwise_sum",
        "//core:runtime",
        "//core:strided_matrix",
        "//ops:Reduction.decl",
    ],
)

operator_library(
    name = "nll_loss",
    srcs = ["nll_loss.cc"],
    deps = [
        ":class_loss",
        "//ops/lines",
    ],
)

operator_library(
    name = "cross_entropy",
    srcs = ["cross_entropy.cc"],
    hdrs = ["entropy_cpu.h"],
    cpu_deps = [":panel_cpu"],
    cpu_srcs = ["entropy_cpu.cc"],
    deps = [
        ":class_loss",
        ":pairwise_sum",
        ":panel",
        ":sweep",
    ],
)

operator_library(
    name = "class_gradients",
    srcs = ["class_gradients.cc"],
    deps = [":class_loss"],
)

load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:operators.bzl", "operator_family", "operator_library")

operator_family(name = "softmax")

tessera_library(
    name = "panel",
    hdrs = ["panel.h"],
)

# The arithmetic on one element, for every back end.
tessera_library(
    name = "terms",
    hdrs = ["terms.h"],
    visibility = ["//:internal"],
    deps = ["//core/math:elementary"],
)

tessera_library(
    name = "panel_cpu",
    hdrs = ["panel_cpu.h"],
    deps = [
        ":panel",
        ":terms",
        "//core/math:interleave",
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
    hdrs = ["softmax_gpu.h"],
    cuda_deps = ["//cuda/kernels/softmax:line_sums"],
    cuda_srcs = ["//cuda/kernels/softmax:softmax.cu"],
    deps = [":sweep"],
)

tessera_library(
    name = "class_loss",
    srcs = ["class_loss.cc"],
    hdrs = [
        "class_loss.h",
        "class_loss_gpu.h",
    ],
    visibility = ["//:internal"],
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
    cuda_deps = ["//cuda/kernels/softmax:samples"],
    cuda_srcs = ["//cuda/kernels/softmax:nll_loss.cu"],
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
    cuda_deps = [
        "//cuda/kernels/softmax:line_sums",
        "//cuda/kernels/softmax:samples",
    ],
    cuda_srcs = ["//cuda/kernels/softmax:cross_entropy.cu"],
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

load("//tools/rules:cc.bzl", "tessera_library", "tessera_test")

package(default_visibility = ["//:internal"])

exports_files(["family_main.cc"])

# Making and comparing tensors without calling an operator.
tessera_library(
    name = "tensors",
    testonly = True,
    srcs = [
        "array.cc",
        "compare.cc",
        "input.cc",
        "layout.cc",
        "settings.cc",
    ],
    hdrs = [
        "array.h",
        "compare.h",
        "dtype_set.h",
        "input.h",
        "layout.h",
        "settings.h",
        "tolerance.h",
    ],
    deps = [
        "//core:runtime",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)

tessera_library(
    name = "draw",
    testonly = True,
    hdrs = ["draw.h"],
    deps = [":tensors"],
)

tessera_library(
    name = "lines",
    testonly = True,
    hdrs = ["lines.h"],
    deps = [":tensors"],
)

# All that a test without records needs.
tessera_library(
    name = "assertions",
    testonly = True,
    srcs = ["assertions.cc"],
    hdrs = ["assertions.h"],
    deps = [
        ":tensors",
        "@googletest//:gtest",
    ],
)

tessera_library(
    name = "record",
    testonly = True,
    srcs = [
        "record.cc",
        "reference.cc",
        "subscripts.cc",
    ],
    hdrs = [
        "record.h",
        "record_data.h",
        "reference.h",
        "subscripts.h",
    ],
    deps = [
        ":tensors",
        "//ops/by_name:table",
    ],
)

tessera_library(
    name = "harness",
    testonly = True,
    deps = [
        ":assertions",
        ":record",
    ],
)

tessera_library(
    name = "checks",
    testonly = True,
    srcs = [
        "check_coverage.cc",
        "check_cuda.cc",
        "check_forms.cc",
        "check_gradients.cc",
        "check_traced.cc",
        "check_values.cc",
        "failure.cc",
        "gradients.cc",
        "subject.cc",
        "trial.cc",
    ],
    hdrs = [
        "checks.h",
        "failure.h",
        "gradients.h",
        "subject.h",
        "trial.h",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":record",
        "//autograd",
        "//jit",
        "//ops:clone",
    ],
)

tessera_library(
    name = "family_runner",
    testonly = True,
    srcs = ["family_runner.cc"],
    hdrs = ["family_runner.h"],
    deps = [
        ":checks",
        "@googletest//:gtest",
    ],
)

tessera_test(
    name = "assertions_test",
    srcs = ["assertions_test.cc"],
    deps = [":assertions"],
)

tessera_library(
    name = "faulty_cube",
    testonly = True,
    srcs = ["faulty_cube.cc"],
    hdrs = ["faulty_cube.h"],
    visibility = ["//visibility:private"],
    deps = [
        ":record",
        "//autograd:function",
        "//ops:mul",
    ],
)

tessera_test(
    name = "checks_test",
    srcs = ["checks_test.cc"],
    deps = [
        ":checks",
        ":faulty_cube",
    ],
)

tessera_library(
    name = "scratch_folder",
    testonly = True,
    hdrs = ["scratch_folder.h"],
    deps = ["@googletest//:gtest"],
)

tessera_library(
    name = "memory_cap",
    testonly = True,
    hdrs = ["memory_cap.h"],
)

tessera_library(
    name = "text_mutator",
    testonly = True,
    hdrs = ["text_mutator.h"],
)

tessera_library(
    name = "needs_gpu",
    testonly = True,
    srcs = ["needs_gpu.cc"],
    hdrs = ["on_gpu.h"],
    deps = [
        ":tensors",
        "//core",
        "@googletest//:gtest",
    ],
    alwayslink = True,  # nothing calls it
)

load("//tools/rules:cc.bzl", "tessera_library")
load(":rules.bzl", "sdk_archive", "wheel")

package(default_visibility = ["//visibility:public"])

# A CUDA build would need the toolkit's libraries, and kernels that are linked whole.
CPU_ONLY = select({
    "//cuda:is_enabled": [":needs_no_config_cuda"],
    "//conditions:default": [],
})

# No platform has this. Naming @platforms//:incompatible would make Bazel download rules_license.
constraint_value(
    name = "needs_no_config_cuda",
    constraint_setting = ":wrong_flag",
    visibility = ["//visibility:private"],
)

constraint_setting(
    name = "wrong_flag",
    visibility = ["//visibility:private"],
)

sdk_archive(
    name = "sdk",
    out = "tessera-sdk.tar.gz",
    files = glob(["sdk/**"]),
    target_compatible_with = CPU_ONLY,
    deps = [
        ":backports",
        "//autograd",
        "//core",
        "//core/io",
        "//cuda",
        "//diagnostics",
        "//jit",
        "//nn",
        "//ops",
    ],
)

tessera_library(
    name = "backports",
    srcs = ["backports.cc"],
    visibility = ["//visibility:private"],
)

wheel(
    name = "wheel",
    notices = "sdk/share/doc/tessera/THIRD_PARTY",
    package = "//tools/python",
    target_compatible_with = CPU_ONLY,
)

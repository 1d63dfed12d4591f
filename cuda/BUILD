load("//tools/rules:cuda.bzl", "bool_flag", "list_flag")

package(default_visibility = ["//visibility:public"])

# Set by --config=cuda.
bool_flag(
    name = "enabled",
    build_setting_default = False,
)

# The GPUs to compile for. The newest also gets PTX.
list_flag(
    name = "architectures",
    build_setting_default = [
        "sm_80",
        "sm_90",
    ],
)

config_setting(
    name = "is_enabled",
    flag_values = {":enabled": "true"},
)

# No platform has this. Bazel shows its name to whoever asks for a CUDA target without the flag.
constraint_value(
    name = "needs_config_cuda",
    constraint_setting = ":missing_flag",
)

constraint_setting(name = "missing_flag")

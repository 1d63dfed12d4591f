load(":cuda.bzl", "bool_flag")

package(default_visibility = ["//visibility:public"])

config_setting(
    name = "x86_64",
    constraint_values = ["@platforms//cpu:x86_64"],
)

# Set by --config=asan.
bool_flag(
    name = "address_sanitizer",
    build_setting_default = False,
)

config_setting(
    name = "has_address_sanitizer",
    flag_values = {":address_sanitizer": "true"},
)

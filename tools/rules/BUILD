package(default_visibility = ["//visibility:public"])

config_setting(
    name = "x86_64",
    values = {"cpu": "k8"},
)

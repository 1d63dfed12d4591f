load("//tools/rules:operators.bzl", "operator_targets")

exports_files(
    ["index.bzl"],
    visibility = ["//:internal"],
)

operator_targets(name = "ops")

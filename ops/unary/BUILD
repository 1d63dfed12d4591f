load("//tools/rules:operators.bzl", "operator_family")

operator_family(name = "unary")

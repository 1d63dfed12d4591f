load("//tools/rules:cc.bzl", "tessera_library")
load(":pointwise.bzl", "pointwise_kernels")

package(default_visibility = ["//:internal"])

tessera_library(
    name = "compute_row",
    hdrs = ["pointwise.h"],
    tags = ["no-lint"],  # not host C++
    deps = ["//core/math:cuda_vocabulary"],
)

pointwise_kernels(
    name = "pointwise",
    deps = [":compute_row"],
)

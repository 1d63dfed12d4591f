load("//tools/rules:cc.bzl", "tessera_library")

tessera_library(
    name = "diagnostics",
    visibility = ["//visibility:public"],
    deps = [
        ":anomaly_mode",
        ":profiler",
    ],
)

tessera_library(
    name = "listening",
    srcs = ["internal/arguments.cc"],
    hdrs = [
        "internal/arguments.h",
        "internal/node_listening.h",
    ],
    deps = [
        "//autograd:engine",
        "//autograd:node_listener",
        "//ops:base",
        "//ops/wrapper:listener",
    ],
)

tessera_library(
    name = "recorder",
    srcs = [
        "internal/chrome_trace.cc",
        "internal/recorder.cc",
    ],
    hdrs = [
        "internal/chrome_trace.h",
        "internal/recorder.h",
    ],
    implementation_deps = [
        "//core/io:file",
        "//core/io:json",
        "//cuda:device",
    ],
    deps = [":listening"],
)

tessera_library(
    name = "profiler",
    srcs = ["profiler.cc"],
    hdrs = ["profiler.h"],
    implementation_deps = [":recorder"],
    visibility = ["//visibility:public"],
)

tessera_library(
    name = "anomaly_mode",
    srcs = ["anomaly_mode.cc"],
    hdrs = ["anomaly_mode.h"],
    implementation_deps = [
        ":listening",
        "//ops:any",
        "//ops:isnan",
    ],
    visibility = ["//visibility:public"],
)

load("//ops:index.bzl", "OPERATORS")
load("//tools/python:rules.bzl", "python_test")
load("//tools/rules:cuda.bzl", "REQUIRES_CUDA")
load(":closures.bzl", "closures")

closures(
    name = "closures",
    target_compatible_with = REQUIRES_CUDA,
    targets = [
        "//ops:" + ("reduce_all" if op == "all" else op)
        for op, entry in OPERATORS.items()
        if not entry.get("internal")
    ] + [
        "//autograd",
        "//core",
        "//core:dlpack",
        "//core:tensor_dict",
        "//core/io:npy",
        "//core/io:safetensors",
        "//cuda:device",
        "//cuda:memory",
        "//cuda:stream",
        "//diagnostics:anomaly_mode",
        "//diagnostics:profiler",
        "//jit",
        "//nn",
        "//nn:checkpoint",
        "//nn:clip_grad",
        "//nn:data_loader",
        "//nn:init",
        "//nn:module",
        "//nn:training_state",
        "//nn/optim:adam",
        "//nn/optim:sgd",
    ],
)

python_test(
    name = "cuda_entries_test",
    size = "small",
    data = [":closures"],
    main = "cuda_entries_test.py",
    tags = ["cuda"],
)

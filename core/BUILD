load("//tools/rules:cc.bzl", "tessera_library")
load("//tools/rules:cuda.bzl", "if_cuda")

# Every public target brings this, so that any program can make a tensor on a GPU. It depends on
# :runtime, which therefore cannot bring it.
GPU_STORAGE = if_cuda(["//cuda/internal:storage"])

# The public headers alone. Generated operator headers depend on this.
tessera_library(
    name = "api",
    hdrs = [
        "determinism.h",
        "device.h",
        "dtype.h",
        "error.h",
        "float16.h",
        "generator.h",
        "grad_mode.h",
        "internal/ref.h",
        "internal/tensor_impl.h",
        "limits.h",
        "list.h",
        "memory.h",
        "operand.h",
        "print.h",
        "scalar.h",
        "tensor.h",
        "threads.h",
    ],
    visibility = ["//:internal"],
)

tessera_library(
    name = "tile",
    hdrs = [
        "internal/isa.h",
        "internal/tile.h",
        "internal/tile_cpu.h",
    ],
    copts = ["-O3"],  # the conversions are left to the vectoriser
    cpu_deps = [
        "//core/math:prefetch",
        "//core/math:round_in_halves",
        "//core/math:vec",
    ],
    cpu_srcs = [
        "internal/convert_cpu.cc",
        "internal/move_tile_cpu.cc",
    ],
    deps = [":api"],
)

tessera_library(
    name = "cuda_entry",
    hdrs = ["internal/cuda_entry.h"],
    deps = [":api"],
)

tessera_library(
    name = "cuda_storage",
    hdrs = ["internal/cuda_storage.h"],
    visibility = ["//cuda:__subpackages__"],
    deps = [":cuda_entry"],
)

tessera_library(
    name = "cuda_streams",
    hdrs = ["internal/cuda_streams.h"],
    visibility = ["//:internal"],
    deps = [":cuda_entry"],
)

tessera_library(
    name = "cuda_pinned",
    hdrs = ["internal/cuda_pinned.h"],
    visibility = ["//:internal"],
    deps = [":cuda_entry"],
)

tessera_library(
    name = "in_batches",
    hdrs = ["internal/in_batches.h"],
    visibility = ["//:internal"],
)

tessera_library(
    name = "join_axes",
    hdrs = ["internal/join_axes.h"],
    visibility = ["//:internal"],
)

# Tensors, and what operators are built from.
tessera_library(
    name = "runtime",
    srcs = [
        "determinism.cc",
        "device.cc",
        "dtype.cc",
        "error.cc",
        "generator.cc",
        "internal/allocator.cc",
        "internal/copy.cc",
        "internal/generate.cc",
        "internal/host.cc",
        "internal/isa.cc",
        "internal/make_tensor.cc",
        "internal/overlap.cc",
        "internal/page_pool.cc",
        "internal/parallel.cc",
        "internal/shape.cc",
        "internal/strided_loop.cc",
        "internal/tile.cc",
        "list.cc",
        "literal.cc",
        "print.cc",
        "scalar.cc",
        "tensor.cc",
    ],
    hdrs = [
        "internal/allocator.h",
        "internal/check.h",
        "internal/copy.h",
        "internal/draw_log.h",
        "internal/generate.h",
        "internal/host.h",
        "internal/make_tensor.h",
        "internal/observer.h",
        "internal/overlap.h",
        "internal/page_pool.h",
        "internal/parallel.h",
        "internal/promotion.h",
        "internal/shape.h",
        "internal/strided_loop.h",
    ],
    implementation_deps = [
        ":cuda_storage",
        ":join_axes",
    ],
    linkopts = [
        "-pthread",
        "-Wl,--gc-sections",  # programs keep only the functions that they reach
    ],
    visibility = ["//:internal"],
    deps = [
        ":api",
        ":cuda_entry",
        ":tile",
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)

tessera_library(
    name = "dlpack",
    srcs = ["dlpack.cc"],
    hdrs = ["dlpack.h"],
    implementation_deps = GPU_STORAGE,
    visibility = ["//visibility:public"],
    deps = [
        ":runtime",
        "@dlpack",
    ],
)

tessera_library(
    name = "tensor_dict",
    srcs = ["tensor_dict.cc"],
    hdrs = ["tensor_dict.h"],
    implementation_deps = GPU_STORAGE,
    visibility = ["//visibility:public"],
    deps = [":runtime"],
)

tessera_library(
    name = "strided_matrix",
    srcs = ["internal/strided_matrix.cc"],
    hdrs = ["internal/strided_matrix.h"],
    visibility = ["//:internal"],
    deps = [":runtime"],
)

tessera_library(
    name = "variables",
    srcs = ["internal/variables.cc"],
    hdrs = ["internal/variables.h"],
    visibility = ["//:internal"],
    deps = [":runtime"],
)

tessera_library(
    name = "subscript",
    srcs = ["subscript.cc"],
    hdrs = ["subscript.h"],
    visibility = ["//:internal"],
    deps = [":runtime"],
)

tessera_library(
    name = "core",
    implementation_deps = GPU_STORAGE,
    visibility = ["//visibility:public"],
    deps = [
        ":dlpack",
        ":runtime",
        ":subscript",
    ],
)

# NVIDIA's libraries, or under --config=cuda_host their stand-ins.

package(default_visibility = ["//:internal"])

[
    alias(
        name = library,
        actual = select({
            "//cuda:uses_stand_in": stand_in,
            "//conditions:default": "@cuda//:" + library,
        }),
        tags = ["manual"],
        # cuda_library gives it to the kernels of other projects too.
        visibility = ["//visibility:public"] if library == "cudart" else None,
    )
    for library, stand_in in {
        "cub": "//cuda/host/cub",
        "cublas": "//cuda/host/cublas",
        "cudart": "//cuda/host",
        "cudnn": "//cuda/host/cudnn",
        "nccl": "//cuda/host/nccl",
        "nvrtc": "//cuda/host/nvrtc",
    }.items()
]

# On a GPU, these are instructions and need no library.
[
    alias(
        name = instructions,
        actual = select({
            "//cuda:uses_stand_in": stand_in,
            "//conditions:default": ":cudart",
        }),
        tags = ["manual"],
    )
    for instructions, stand_in in {
        "tensor_cores": "//cuda/host:tensor_cores",
        "warpgroups": "//cuda/host/warpgroups",
    }.items()
]

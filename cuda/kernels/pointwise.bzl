"""The CUDA kernels of the pointwise operators, from the index of operators."""

load("//ops:index.bzl", "OPERATORS")
load("//tools/rules:cuda.bzl", "REQUIRES_CUDA", "cuda_library", "nvrtc_inputs")

def pointwise_kernels(name, deps):
    """Declares a library `<family>` for each family with functors, and `<name>.nvrtc` for their sources.

    Args:
      name: The library of all these families.
      deps: What the generated sources include, beside their functors.
    """
    sources = {}
    for op, entry in OPERATORS.items():
        if entry.get("functors"):
            sources.setdefault(entry["family"], []).append("//ops/%s:%s_cuda.gen.cu" % (entry["family"], op))
    functors = {family: "//ops/%s:functors" % family for family in sources}

    for family, srcs in sources.items():
        cuda_library(name = family, srcs = srcs, deps = deps + [functors[family]])
    native.filegroup(name = name, srcs = sources.keys())
    nvrtc_inputs(
        name = name + ".nvrtc",
        srcs = [src for srcs in sources.values() for src in srcs],
        deps = deps + functors.values(),
        target_compatible_with = REQUIRES_CUDA,
    )

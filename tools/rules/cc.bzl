"""C++ rules for everything in this repository."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
load("//tools/rules/precompiled:defs.bzl", "precompiled")
load(":copts.bzl", "COPTS", "TEST_COPTS", "UNOPTIMISED")
load(":cuda.bzl", "REQUIRES_CUDA", "cuda_library", "if_cuda")
load(":headers.bzl", "prefixed_headers")
load(":isa.bzl", "INSTRUCTION_SETS", "isa_copts", "on_x86_64")

def _library_header(copts):
    """Returns the precompiled header that was compiled with the further options `copts`, or None."""
    headers = {(): "library", tuple(UNOPTIMISED): "library-O0", tuple(TEST_COPTS): "library-O1"}
    return headers.get(tuple(depset(copts).to_list()))

def tessera_library(
        name,
        srcs = [],
        hdrs = [],
        cpu_srcs = [],
        deps = [],
        cpu_deps = [],
        cuda_srcs = [],
        cuda_deps = [],
        copts = [],
        include_prefix = None,
        testonly = False,
        **kwargs):
    """A cc_library whose headers are included as `tessera/<package>/<file>`.

    Args:
      name: The target's name.
      srcs: Sources that are compiled once.
      hdrs: Headers.
      cpu_srcs: Kernel sources, compiled once per instruction set (see core/internal/isa.h).
      deps: Dependencies of all of the above.
      cpu_deps: Further dependencies of `cpu_srcs` alone, such as the math vocabulary.
      cuda_srcs: What defines the library's CUDA entries (see core/internal/cuda_entry.h).
      cuda_deps: Further dependencies of `cuda_srcs` alone. Both count only in a build with CUDA.
      copts: Further compiler options.
      include_prefix: In place of `tessera/<package>`.
      testonly: Whether only tests may depend on this.
      **kwargs: Passed to cc_library.
    """
    private = {"testonly": testonly, "visibility": ["//visibility:private"]}
    if hdrs:
        prefixed_headers(name = name + ".headers", hdrs = hdrs, prefix = include_prefix, **private)
        deps = deps + [name + ".headers"]

    kernels = []
    if cpu_srcs:
        for isa in INSTRUCTION_SETS:
            header = precompiled(None if copts else isa)
            cc_library(
                name = name + "." + isa,
                srcs = cpu_srcs if isa == "Baseline" else on_x86_64(cpu_srcs),
                copts = COPTS + isa_copts(isa) + copts + header.copts,
                implementation_deps = header.deps,
                linkstatic = True,
                tags = ["isa=" + isa],
                deps = deps + cpu_deps,
                **private
            )
            kernels.append(name + "." + isa)

    if cuda_srcs:
        cuda_library(name = name + ".cuda", srcs = cuda_srcs, deps = deps + cuda_deps, **private)

        # Passes on no headers, so that `srcs` compile alike with and without CUDA.
        cc_library(name = name + ".if_cuda", implementation_deps = if_cuda([name + ".cuda"]), **private)
        kernels.append(name + ".if_cuda")

    copts = (TEST_COPTS if testonly else []) + copts
    header = precompiled(_library_header(copts) if srcs else None)
    cc_library(
        name = name,
        srcs = srcs,
        copts = COPTS + copts + header.copts,
        linkstatic = True,
        testonly = testonly,
        deps = deps,
        implementation_deps = kernels + kwargs.pop("implementation_deps", []) + header.deps,
        **kwargs
    )

def tessera_binary(name, copts = [], **kwargs):
    """A cc_binary with this repository's options."""
    cc_binary(name = name, copts = COPTS + copts, **kwargs)

def tessera_test(name, deps = [], copts = [], size = "small", **kwargs):
    """A GoogleTest program with this repository's options."""
    header = precompiled(None if copts else "test")
    cc_test(
        name = name,
        size = size,
        copts = COPTS + TEST_COPTS + copts + header.copts,
        deps = deps + [Label("@googletest//:gtest_main")] + header.deps,
        **kwargs
    )

def cuda_test(name, deps = [], tags = [], size = "medium", **kwargs):
    """A GoogleTest program that needs a GPU or its stand-in, and skips its tests if there is none."""
    tessera_test(
        name = name,
        size = size,
        tags = tags + ["cuda"],
        target_compatible_with = REQUIRES_CUDA,
        deps = deps + [Label("//tests/harness:needs_gpu")],
        **kwargs
    )

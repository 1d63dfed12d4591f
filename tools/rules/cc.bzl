"""C++ rules for everything in this repository."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
load(":headers.bzl", "prefixed_headers")
load(":isa.bzl", "INSTRUCTION_SETS", "isa_copts", "on_x86_64")

COPTS = [
    "-std=c++20",
    "-ffp-contract=off",  # results must not depend on what the compiler happens to inline
    "-ffunction-sections",
    "-fdata-sections",
    "-fno-semantic-interposition",
    "-fvisibility-inlines-hidden",
]

# Tests spend their time in the library, so optimising them further only slows the build.
_TEST_COPTS = ["-O1"]

def tessera_library(
        name,
        srcs = [],
        hdrs = [],
        cpu_srcs = [],
        deps = [],
        cpu_deps = [],
        copts = [],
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
      copts: Further compiler options.
      testonly: Whether only tests may depend on this.
      **kwargs: Passed to cc_library.
    """
    private = {"testonly": testonly, "visibility": ["//visibility:private"]}
    if hdrs:
        prefixed_headers(name = name + ".headers", hdrs = hdrs, **private)
        deps = deps + [name + ".headers"]

    kernels = []
    if cpu_srcs:
        for isa in INSTRUCTION_SETS:
            cc_library(
                name = name + "." + isa,
                srcs = cpu_srcs if isa == "Baseline" else on_x86_64(cpu_srcs),
                copts = COPTS + isa_copts(isa) + copts,
                linkstatic = True,
                tags = ["isa=" + isa],
                deps = deps + cpu_deps,
                **private
            )
            kernels.append(name + "." + isa)

    cc_library(
        name = name,
        srcs = srcs,
        copts = COPTS + (_TEST_COPTS if testonly else []) + copts,
        linkstatic = True,
        testonly = testonly,
        deps = deps,
        implementation_deps = kernels + kwargs.pop("implementation_deps", []),
        **kwargs
    )

def tessera_binary(name, copts = [], **kwargs):
    """A cc_binary with this repository's options."""
    cc_binary(name = name, copts = COPTS + copts, **kwargs)

def tessera_test(name, deps = [], copts = [], size = "small", **kwargs):
    """A GoogleTest program with this repository's options."""
    cc_test(
        name = name,
        size = size,
        copts = COPTS + _TEST_COPTS + copts,
        deps = deps + [Label("@googletest//:gtest_main")],
        **kwargs
    )

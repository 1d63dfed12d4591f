"""The test programs of an operator family."""

load("//tools/rules:cc.bzl", "cuda_test", "tessera_library", "tessera_test")

def family_main(name, family, device, **kwargs):
    """The `main` that runs the generic tests of a family.

    Args:
      name: The target's name.
      family: As in `tessera/ops/<family>`.
      device: `kCPU` or `kCUDA`.
      **kwargs: Passed to tessera_library. `deps` has the family's table and :family_runner.
    """
    tessera_library(
        name = name,
        testonly = True,
        srcs = [Label(":family_main.cc")],
        local_defines = [
            "TESSERA_DEVICE=" + device,
            "TESSERA_FAMILY_HEADER='\"tessera/ops/%s/table.gen.h\"'" % family,
            "TESSERA_FAMILY_TABLE=%s_operators" % family,
        ],
        alwayslink = True,  # so that its main is chosen over GoogleTest's
        **kwargs
    )

def family_test(name, deps = [], cuda_deps = [], size = "medium", **kwargs):
    """Links a family's records and written tests with the generic tests (docs/testing.md).

    There are two programs: `name`, and `cuda` for a GPU. The first gets the package's `*_test.cc`,
    apart from `cuda*_test.cc`, which the second gets. They share the other C++ files,
    except for `*_cpu.*`, which need a library of their own.

    Args:
      name: The family, as in `ops/<name>`.
      deps: What the written tests use, apart from the family, autograd and the harness.
      cuda_deps: What only those for a GPU use.
      size: As for cc_test.
      **kwargs: Passed to the cc_test for the CPU.
    """
    cuda_tests = native.glob(["cuda*_test.cc"], allow_empty = True)
    deps = deps + [Label("//ops:%s.family" % name), Label("//autograd"), Label("//tests/harness")]
    tessera_library(
        name = name + ".records",
        testonly = True,
        srcs = native.glob(["*.cc"], exclude = ["*_test.cc", "*_cpu.cc"]),
        hdrs = native.glob(["*.h"], exclude = ["*_cpu.h"], allow_empty = True),
        visibility = [Label("//tests:__subpackages__")],
        deps = deps,
        alwayslink = True,  # records register themselves
    )
    for program, device in {name: "kCPU", "cuda": "kCUDA"}.items():
        family_main(
            name = program + ".main",
            family = name,
            device = device,
            tags = [] if program == name else ["manual"],
            deps = [Label("//ops:%s.table" % name), Label(":family_runner")],
        )
    tessera_test(
        name = name,
        size = size,
        srcs = native.glob(["*_test.cc"], exclude = cuda_tests, allow_empty = True),
        visibility = [Label("//tests/ops:__pkg__")],
        deps = [name + ".records", name + ".main"],
        **kwargs
    )
    cuda_test(
        name = "cuda",
        srcs = cuda_tests,
        visibility = [Label("//:internal")],
        deps = [name + ".records", "cuda.main"] + cuda_deps,
    )

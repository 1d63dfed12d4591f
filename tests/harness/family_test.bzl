"""The test program of an operator family."""

load("//tools/rules:cc.bzl", "tessera_library", "tessera_test")

def family_test(name, deps = [], srcs = None, size = "medium", **kwargs):
    """Links a family's records and written tests with the generic tests (docs/testing.md).

    Args:
      name: The family, as in `ops/<name>`.
      deps: What the written tests use, apart from the family, autograd and the harness.
      srcs: Records and tests. By default, every C++ file of the package.
      size: As for cc_test.
      **kwargs: Passed to cc_test.
    """
    files = native.glob(["*.cc", "*.h"]) if srcs == None else srcs
    table = Label("//ops:%s.table" % name)
    deps = deps + [Label("//ops:%s.family" % name), Label("//autograd"), Label("//tests/harness")]
    tessera_library(
        name = name + ".main",
        testonly = True,
        srcs = [Label(":family_main.cc")],
        hdrs = [file for file in files if file.endswith(".h")],
        local_defines = [
            "TESSERA_FAMILY_HEADER='\"tessera/ops/%s/table.gen.h\"'" % name,
            "TESSERA_FAMILY_TABLE=%s_operators" % name,
        ],
        deps = [table, Label(":family_runner")],
        alwayslink = True,  # so that its main is chosen over GoogleTest's
    )
    tessera_test(
        name = name,
        size = size,
        srcs = [file for file in files if not file.endswith(".h")],
        visibility = [Label("//tests/ops:__pkg__")],
        deps = deps + [name + ".main"],
        **kwargs
    )

"""Operators in a project that depends on Tessera. See docs/adding-an-operator.md.

    load("@tessera//tools/rules:defs.bzl", "tessera_operators", "tessera_operators_test")
    load(":index.bzl", "INDEX")

    tessera_operators(name = "acme", index = INDEX)

    tessera_operators_test(name = "acme_test", srcs = glob(["*_record.cc"]), operators = ":acme")

No other file of this folder is public.
"""

load("//ops:index.bzl", "ENUMS", "OPERATORS")
load("//tests/harness:family_test.bzl", "family_main")
load("//tests/isa:isa_test.bzl", "isa_test")
load("//tools/rules/internal:parts.bzl", "part")
load(":cc.bzl", "tessera_library", "tessera_test")
load(":cuda.bzl", "REQUIRES_CUDA")
load(":family.bzl", "closure", "family_library", "family_targets", "listed")
load(":operators.bzl", "operator_label")

_PRIVATE = ["//visibility:private"]

def _folder_name():
    if not native.package_name():
        fail("operators need a folder of their own, which names their family")
    return native.package_name().split("/")[-1]

def _family(name, index):
    members = index["operators"] | index["enums"]

    # One of Tessera's operators comes with all that it needs, since it cannot call back. A name
    # that is nobody's is from a stale index, which the generator reports.
    def decls(names):
        names = sorted({each: None for each in names})
        theirs = [each for each in names if each not in members]
        return ([":%s.decl" % each for each in names if each in members] +
                [part("//ops:%s.decl" % each) for each in theirs if each in ENUMS] +
                [str(operator_label(each)) for each in theirs if each in OPERATORS])

    return struct(
        name = _folder_name(),
        operators = index["operators"],
        enums = index["enums"],
        decls = decls,
        own = lambda target: "%s.%s" % (name, target),
        part = part,
        visibility = _PRIVATE,
        linked_by = _PRIVATE,
    )

def _linked(name, family, operators, visibility):
    tessera_library(
        name = name,
        deps = family.decls(operators) + [part("//ops:base")],
        implementation_deps = [":%s.impl" % op for op in closure(family.operators, operators)],
        visibility = visibility,
    )

def tessera_operators(name, index, deps = [], visibility = None):
    """Declares the operators of this package's ops.yaml and derivatives.yaml.

    Operator X gets the target `:X` and the header `tessera/ops/X.h`. The package's own headers
    are included as `tessera/ops/<folder>/<file>`, where <folder> is the last part of its path.
    A library L that an entry names is `L.cc`, with `L_cpu.cc` and `L.cu` if there are such files.

    Args:
      name: The target that has all of these operators.
      index: `INDEX` from the package's index.bzl, which //tools/codegen:update_index writes.
      deps: C++ libraries that functors and kernels use.
      visibility: Of `name`, and of each operator.
    """
    family = _family(name, index)
    family_targets(
        family,
        functor_headers = native.glob(["*.h"], allow_empty = True),
        functor_deps = [part("//core/math:elementary")] + deps,
        derivatives = ["derivatives.yaml"],
        index = "index.bzl",
    )
    for library in listed(family, "libraries"):
        family_library(
            name = library,
            family = family,
            srcs = [library + ".cc"],
            cpu_srcs = native.glob([library + "_cpu.cc"], allow_empty = True),
            cuda_srcs = native.glob([library + ".cu"], allow_empty = True),
            cuda_deps = [part("//cuda/kernels"), part("//cuda/kernels:items")],
            deps = [":" + family.own("functors")],
            visibility = _PRIVATE,
        )
    public = [op for op, entry in family.operators.items() if not entry.get("internal")]
    for op in public:
        if op != name:
            _linked(op, family, [op], visibility)
    _linked(name, family, public, visibility)

    # The table has the internal operators too.
    _linked(name + ".all", family, family.operators.keys(), _PRIVATE)

def tessera_operators_test(name, operators, srcs, deps = [], size = "medium", tags = [], **kwargs):
    """Runs the generic tests on the records of a package's operators (docs/testing.md).

    `<name>.cuda` does so on a GPU, in a build with CUDA. `<name>.isa` checks that kernels share no
    code between instruction sets.

    Args:
      name: The test for the CPU.
      operators: The tessera_operators of this package.
      srcs: A record for each operator, and any GoogleTest tests.
      deps: What those use, apart from these operators, autograd and the harness.
      size: As for cc_test.
      tags: As for cc_test.
      **kwargs: Passed to cc_test.
    """
    label = native.package_relative_label(operators)
    if label != native.package_relative_label(":" + label.name):
        fail("operators must be in the package of the test, got %s" % operators)
    linked = ":%s.all" % label.name
    tessera_library(
        name = name + ".records",
        testonly = True,
        srcs = srcs,
        deps = deps + [linked, str(Label("//autograd")), part("//tests/harness")],
        visibility = _PRIVATE,
        alwayslink = True,  # records register themselves
    )
    for test, on_gpu in {name: False, name + ".cuda": True}.items():
        family_main(
            name = test + ".main",
            family = _folder_name(),
            device = "kCUDA" if on_gpu else "kCPU",
            tags = ["manual"],
            deps = [":%s.table" % label.name, linked, part("//tests/harness:family_runner")],
            visibility = _PRIVATE,
        )
        tessera_test(
            name = test,
            size = size,
            tags = tags + (["cuda"] if on_gpu else []),
            deps = [name + ".records", test + ".main"] + ([part("//tests/harness:needs_gpu")] if on_gpu else []),
            **(kwargs | {"target_compatible_with": kwargs.get("target_compatible_with", []) + (REQUIRES_CUDA if on_gpu else [])})
        )
    isa_test(name = name + ".isa", size = "small", tags = tags, deps = [linked])

"""The targets of one family of operators, in this repository or in another.

Gradients make cycles (sin needs cos, cos needs sin), and Bazel allows none. So operator X is split:

  X.decl   its header
  X.impl   its wrapper and kernels, which see only the `.decl` of the operators that they call
  X        X.decl, and the `.impl` of everything that X can reach

The functions take a struct `family`, which operators.bzl and defs.bzl fill in:

  name        as in `tessera/ops/<name>/`
  operators   its entries in the index
  enums       likewise
  decls       a function from names of operators and enums to the labels of their headers
  own         a function from the name of a helper or library to that of its target
  part        a function from one of Tessera's private labels to what the family calls it
  visibility  of the targets that other families use
  linked_by   the visibility of `.impl` and of the by-name table
"""

load(":cc.bzl", "tessera_library")
load(":cuda.bzl", "embedded_headers")
load(":headers.bzl", "INCLUDE_ROOT")

_INCLUDE = INCLUDE_ROOT + "/tessera/ops/"

def _snake_case(name):
    return "".join(["_" + c.lower() if c.isupper() else c for c in name.elems()]).lstrip("_")

def _header(name, entry):
    if "values" in entry:
        return _INCLUDE + "enums/%s.h" % _snake_case(name)
    return _INCLUDE + ("internal/%s.h" if entry.get("internal") else "%s.h") % name

def _library_header(family, library):
    return _INCLUDE + "%s/%s.gen.h" % (family.name, library)

def listed(family, key):
    """Returns what the family's operators list under `key` in the index, without repeats."""
    return {item: None for entry in family.operators.values() for item in entry.get(key, [])}.keys()

def closure(operators, roots):
    """Follows `uses` through an index.

    Args:
      operators: Entries of an index.
      roots: Names of operators.

    Returns:
      The sorted names of those `operators` that are among `roots`, or that those reach.
    """
    reached = {}
    frontier = roots
    for _ in operators:  # Starlark has no `while`
        frontier = {name: None for name in frontier if name in operators and name not in reached}
        if not frontier:
            break
        reached.update(frontier)
        frontier = [used for name in frontier for used in operators[name].get("uses", [])]
    return sorted(reached)

def _generate(ctx):
    arguments = ctx.actions.args()
    arguments.add("--family", ctx.attr.family)
    arguments.add("--index", ctx.file.index or ctx.file._index)
    if ctx.file.index:
        arguments.add("--tessera_index", ctx.file._index)
    arguments.add("--operators", ctx.file.operators)
    arguments.add_all(ctx.files.derivatives, before_each = "--derivatives")
    arguments.add("--output", ctx.outputs.outs[0].dirname)
    ctx.actions.run(
        executable = ctx.executable._generator,
        arguments = [arguments],
        inputs = [ctx.file._index, ctx.file.operators] + ctx.files.derivatives + ctx.files.index,
        outputs = ctx.outputs.outs,
        mnemonic = "GenerateOperators",
        progress_message = "Generating the operators of %{label}",
    )

_generated_sources = rule(
    implementation = _generate,
    attrs = {
        "derivatives": attr.label_list(allow_files = True),
        "family": attr.string(),
        "index": attr.label(allow_single_file = True, doc = "That of a family in another project."),
        "operators": attr.label(allow_single_file = True),
        "outs": attr.output_list(doc = "The first is in the package's own folder."),
        "_generator": attr.label(default = "//tools/codegen:generate", executable = True, cfg = "exec"),
        "_index": attr.label(default = "//ops:index.bzl", allow_single_file = True),
    },
)

def _operator_targets(family, op, entry):
    part, own = family.part, family.own
    functors = ":" + own("functors")
    tessera_library(
        name = op + ".decl",
        hdrs = [_header(op, entry)],
        deps = [part("//core:api")] + family.decls(entry.get("enums", [])),
        visibility = family.visibility,
    )
    is_pointwise = "functors" in entry
    tessera_library(
        name = op + ".impl",
        srcs = [op + ".gen.cc"],
        cpu_srcs = [op + "_cpu.gen.cc"] if is_pointwise else [],
        cpu_deps = [functors],
        cuda_srcs = [op + "_cuda.gen.cu"] if is_pointwise else [],
        cuda_deps = [":" + own("functor_files"), functors, part("//cuda/kernels:pointwise")],
        deps = family.decls([op] + entry.get("uses", [])) +
               [":" + own(library) for library in entry.get("libraries", [])] +
               ([part("//ops/pointwise")] if is_pointwise else []) +
               [part("//autograd:recording"), part("//ops/wrapper:arguments")],
        visibility = family.linked_by,
        # Wrappers call each other in cycles, so no link order is right. --gc-sections then
        # drops what the program cannot reach.
        alwayslink = True,
    )

# buildifier: disable=unnamed-macro
def family_targets(family, functor_headers, functor_deps, **generator_inputs):
    """Declares the generated code of a family, and the headers of its functors.

    Args:
      family: See above.
      functor_headers: Headers that functors include, beyond those that ops.yaml names.
      functor_deps: Libraries that functors include, beyond //core/math:vocabulary.
      **generator_inputs: `derivatives`, and in another project `index`.
    """
    part, own = family.part, family.own
    pointwise = [op for op, entry in family.operators.items() if entry.get("functors")]
    table_header = _library_header(family, "table")
    _generated_sources(
        name = own("generated"),
        family = family.name,
        operators = "ops.yaml",
        outs = ["table.gen.cc", table_header] +
               [_header(*member) for member in (family.operators | family.enums).items()] +
               [_library_header(family, library) for library in listed(family, "libraries")] +
               [op + ".gen.cc" for op in family.operators] +
               [op + kernels for op in pointwise for kernels in ["_cpu.gen.cc", "_cuda.gen.cu"]],
        **generator_inputs
    )
    tessera_library(
        name = own("functors"),
        hdrs = sorted({header: None for header in listed(family, "functors") + functor_headers}),
        include_prefix = "tessera/ops/" + family.name,
        deps = [part("//core/math:vocabulary")] + functor_deps + family.decls(listed(family, "enums")),
        visibility = family.visibility,
    )
    if pointwise:
        embedded_headers(
            name = own("functor_files"),
            symbol = family.name + "_functor_files",
            deps = [":" + own("functors")],
            without = [part("//core/math:elementary")],  # //jit has the vocabulary
        )
    native.filegroup(
        name = own("cuda_sources"),
        srcs = [op + "_cuda.gen.cu" for op in pointwise],
        visibility = family.visibility,
    )
    for enum, entry in family.enums.items():
        tessera_library(name = enum + ".decl", hdrs = [_header(enum, entry)], visibility = family.visibility)
    for op, entry in family.operators.items():
        _operator_targets(family, op, entry)
    tessera_library(
        name = own("table"),
        srcs = ["table.gen.cc"],
        hdrs = [table_header],
        copts = ["-O1"],  # glue
        deps = family.decls(family.operators) + [part("//ops/by_name:table")],
        visibility = family.linked_by,
    )

def family_library(name, family, hdrs = [], deps = [], cpu_deps = [], **kwargs):
    """The written code behind the entries that name `name` as `kernel`, `composite` or `check`.

    Args:
      name: The library's name in ops.yaml.
      family: See above.
      hdrs: Headers, beside the generated `<name>.gen.h`.
      deps: Dependencies, beside core and the declarations of the operators under `uses`.
      cpu_deps: Those of the kernels, beside //core/math:vec.
      **kwargs: Passed to tessera_library.
    """
    served = [op for op, entry in family.operators.items() if name in entry.get("libraries", [])]
    called = [used for op in served for used in family.operators[op].get("uses", [])]
    tessera_library(
        name = family.own(name),
        hdrs = hdrs + ([_library_header(family, name)] if served else []),
        cpu_deps = depset(cpu_deps + [family.part("//core/math:vec")]).to_list(),
        deps = depset(deps + [family.part("//core:runtime")] + family.decls(served + called)).to_list(),
        **kwargs
    )

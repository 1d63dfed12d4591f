"""Turns the YAML files of Tessera's own families into targets. See docs/adding-an-operator.md."""

load("//ops:index.bzl", "ENUMS", "OPERATORS")
load(":cc.bzl", "tessera_library")
load(":family.bzl", "closure", "family_library", "family_targets")

# What the autograd engine calls.
ENGINE_OPERATORS = ["add", "as_strided", "clone", "copy_", "restride", "sum", "to", "view"]

_INTERNAL = [Label("//:internal")]

def families_of(operators):
    """Returns the sorted names of the families of `operators`."""
    return sorted({entry["family"]: None for entry in operators.values()})

def _members(table, family):
    return {name: entry for name, entry in table.items() if entry["family"] == family}

def _target(name, suffix):
    entry = OPERATORS.get(name) or ENUMS[name]
    return "//ops/%s:%s.%s" % (entry["family"], name, suffix)

def _decls(names):
    return [_target(name, "decl") for name in sorted({name: None for name in names})]

def operator_label(name):
    """Returns the label of a public operator. `:all` would be Bazel's wildcard."""
    return Label("//ops:" + ("reduce_all" if name == "all" else name))

def _family(name):
    return struct(
        name = name,
        operators = _members(OPERATORS, name),
        enums = _members(ENUMS, name),
        decls = _decls,
        own = lambda target: target,
        part = lambda label: label,
        visibility = _INTERNAL,
        linked_by = ["//ops:__pkg__"],
    )

def operator_family(name, functor_headers = [], functor_deps = []):
    """Declares the operators of this package's ops.yaml.

    Args:
      name: The family, which is the package's own name.
      functor_headers: Headers that functors include, beyond those that ops.yaml names.
      functor_deps: Libraries that functors include, beyond //core/math:vocabulary.
    """
    family = _family(name)
    has_derivatives = any([entry.get("derivatives") for entry in family.operators.values()])
    derivatives = ["//autograd/derivatives:%s.yaml" % name] if has_derivatives else []
    native.filegroup(name = "yaml", srcs = ["ops.yaml"] + derivatives, visibility = _INTERNAL)
    family_targets(family, functor_headers, functor_deps, derivatives = derivatives)

def operator_library(name, **kwargs):
    """The written code behind the entries that name `name` as `kernel`, `composite` or `check`.

    Args:
      name: The library's name in ops.yaml.
      **kwargs: Passed to family_library, and from there to tessera_library.
    """
    family_library(name, _family(native.package_name().split("/")[-1]), **kwargs)

def _linked(name, operators, deps = ["//ops:base"], **kwargs):
    tessera_library(
        name = name,
        deps = _decls(operators) + deps,
        implementation_deps = [_target(op, "impl") for op in closure(OPERATORS, operators)],
        **kwargs
    )

def operator_targets(name):
    """Declares the targets of //ops.

    Args:
      name: The target that holds every public operator.
    """
    public = [op for op, entry in OPERATORS.items() if not entry.get("internal")]
    everyone = ["//visibility:public"]
    _linked(name, public, visibility = everyone)
    for op in public:
        _linked(operator_label(op).name, [op], visibility = everyone)
    tessera_library(
        name = "base",
        deps = ["//autograd:engine", "//core"],
        implementation_deps = [_target(op, "impl") for op in closure(OPERATORS, ENGINE_OPERATORS)],
        visibility = _INTERNAL,
    )
    for member in OPERATORS | ENUMS:
        native.alias(name = member + ".decl", actual = _target(member, "decl"), visibility = _INTERNAL)
    for family in families_of(OPERATORS):
        _linked(family + ".family", _members(OPERATORS, family).keys(), visibility = _INTERNAL)
        tessera_library(
            name = family + ".table",
            deps = [family + ".family", "//ops/%s:table" % family],
            visibility = _INTERNAL,
        )

_ALL_OPERATORS = """\
#include <vector>

%s
namespace tessera::internal::by_name {

Table all_operators() {
  static const auto* const entries = [] {
    auto* const all = new std::vector<Entry>;
    for (const Table table : {%s}) {
      all->insert(all->end(), table.begin(), table.end());
    }
    return all;
  }();
  return *entries;
}

}  // namespace tessera::internal::by_name
"""

def _all_operators_source(ctx):
    families = families_of(OPERATORS)
    includes = "".join(['#include "tessera/ops/%s/table.gen.h"\n' % family for family in families])
    tables = ", ".join([family + "_operators()" for family in families])
    source = ctx.actions.declare_file(ctx.label.name + ".gen.cc")
    ctx.actions.write(source, _ALL_OPERATORS % (includes, tables))
    return [DefaultInfo(files = depset([source]))]

all_operators_source = rule(
    implementation = _all_operators_source,
    doc = "The definition of `all_operators`, which joins the families' by-name tables.",
)

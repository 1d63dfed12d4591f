"""The targets of //nn. Each links only the operators that it names."""

load("//tools/rules:cc.bzl", "tessera_library")

def nn_library(name, ops = [], deps = [], srcs = None, private_hdrs = []):
    """The public target of `<name>.h`.

    Args:
      name: The header's name, without its extension.
      ops: The operators that it calls.
      deps: Its other dependencies.
      srcs: By default `<name>.cc`, if there is one.
      private_hdrs: Headers that only its sources include.
    """
    tessera_library(
        name = name,
        srcs = native.glob([name + ".cc"], allow_empty = True) if srcs == None else srcs,
        hdrs = [name + ".h"] + private_hdrs,
        deps = deps + ["//ops:" + op for op in ops],
        tags = ["nn"],
        visibility = ["//visibility:public"],
    )

def nn_module(name, deps = [], **kwargs):
    """An nn_library for a class that derives from nn::Module."""
    nn_library(name = name, deps = deps + [":module", ":repr"], **kwargs)

def nn_layer(name, deps):
    """Gathers `deps` and every nn_library above it in the BUILD file.

    Args:
      name: The target's name.
      deps: Further targets.
    """
    own = [rule["name"] for rule in native.existing_rules().values() if "nn" in rule["tags"]]
    tessera_library(name = name, deps = deps + own, visibility = ["//visibility:public"])

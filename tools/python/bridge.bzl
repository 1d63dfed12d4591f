"""The Python package `tessera`."""

load("//tools/rules:cc.bzl", "tessera_binary")
load(":rules.bzl", "python_package")

def bridge(name, deps = [], **kwargs):
    """Builds the package in this folder of bazel-bin, with main.cc as its extension's entry.

    Args:
      name: The target's name.
      deps: What main.cc needs besides the bindings.
      **kwargs: Passed to python_package.
    """
    exports = Label(":exports.lds")
    python_package(
        name = name,
        srcs = [Label(":tessera/__init__.py"), Label(":tessera/_core.pyi"), ":_core.abi3.so"],
        package = "tessera",
        **kwargs
    )

    # It brings its own libstdc++ and hides it, so it loads in any Python and beside any library.
    tessera_binary(
        name = "_core.abi3.so",
        srcs = ["main.cc"],
        additional_linker_inputs = [exports],
        copts = ["-fvisibility=hidden"],
        linkopts = ["-l:libstdc++.a", "-Wl,--version-script=$(location %s)" % exports],
        linkshared = True,
        deps = deps + [Label(":bindings")],
    )

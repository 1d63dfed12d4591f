"""Precompiled headers for GCC, without which half of a build goes on parsing the same system headers.

Only this repository's .bazelrc turns them on. They hold no header of Tessera's own, since GCC does
not report what they hold as dependencies.
"""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

_ENABLED = Label(":is_enabled")
_AS_HEADER = "-xc++-header"

def _if_enabled(values):
    return select({_ENABLED: values, "//conditions:default": []})

def precompiled(name):
    """Returns the `copts` and `deps` with which a target reads the precompiled_header `name`, if not None."""
    if not name:
        return struct(copts = [], deps = [])
    return struct(
        # Where options differ from the header's, GCC says so and parses the text instead.
        copts = _if_enabled(["-include", "%s/%s.h" % (_ENABLED.package, name), "-Winvalid-pch", "-Wno-error=invalid-pch"]),
        deps = _if_enabled([_ENABLED.same_package_label(name)]),
    )

def is_precompiled_header(target):
    """Returns whether `target` is of this package."""
    return target.label.package == _ENABLED.package

def without_precompiled(arguments):
    """Returns a command line without the `-include` that `precompiled` added."""
    found = [i for i, argument in enumerate(arguments) if argument.startswith(_ENABLED.package + "/")]
    return arguments[:found[0] - 1] + arguments[found[0] + 1:] if found else arguments

def _precompiled_header(ctx):
    toolchain = find_cpp_toolchain(ctx)
    _, outputs = cc_common.compile(
        name = ctx.label.name,
        actions = ctx.actions,
        cc_toolchain = toolchain,
        feature_configuration = cc_common.configure_features(
            ctx = ctx,
            cc_toolchain = toolchain,
            requested_features = ctx.features,
            unsupported_features = ctx.disabled_features,
        ),
        srcs = [ctx.file.src],
        compilation_contexts = [dep[CcInfo].compilation_context for dep in ctx.attr.deps],
        user_compile_flags = ctx.attr.copts + [_AS_HEADER],
    )
    text = ctx.actions.declare_file(ctx.label.name + ".h")
    image = ctx.actions.declare_file(ctx.label.name + ".h.gch")
    ctx.actions.symlink(output = text, target_file = ctx.file.src)
    ctx.actions.symlink(output = image, target_file = (outputs.objects or outputs.pic_objects)[0])
    return [CcInfo(compilation_context = cc_common.create_compilation_context(headers = depset([text, image])))]

precompiled_header = rule(
    implementation = _precompiled_header,
    doc = "`<name>.h`, with the text of `src`, and `<name>.h.gch`, which GCC reads in its place.",
    attrs = {
        "copts": attr.string_list(doc = "Those of the targets that read it."),
        "deps": attr.label_list(providers = [CcInfo]),
        "src": attr.label(allow_single_file = [".cc"], doc = "Named as a source, or Bazel would not compile it."),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    fragments = ["cpp"],
    toolchains = use_cpp_toolchain(),
)

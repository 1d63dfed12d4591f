"""Tests that kernels compiled for one instruction set keep their code to themselves."""

load("//tools/rules:compilations.bzl", "compilations")

_KernelObjectsInfo = provider(
    "The instruction-set object files of a target and of all that it depends on.",
    fields = {"objects": "A depset of (instruction set, File)."},
)

_DEPENDENCIES = ["deps", "implementation_deps"]

def _collect(target, ctx):
    deps = [dep for name in _DEPENDENCIES for dep in getattr(ctx.rule.attr, name, [])]
    return _KernelObjectsInfo(objects = depset(
        [(each.isa, each.object) for each in compilations(target) if each.isa],
        transitive = [dep[_KernelObjectsInfo].objects for dep in deps if _KernelObjectsInfo in dep],
    ))

_kernel_objects = aspect(implementation = _collect, attr_aspects = _DEPENDENCIES)

def _isa_test(ctx):
    objects = depset(transitive = [dep[_KernelObjectsInfo].objects for dep in ctx.attr.deps]).to_list()
    if not objects:
        fail("none of deps has cpu_srcs, so there is nothing to check")

    listing = ctx.actions.declare_file(ctx.label.name + ".objects")
    ctx.actions.write(listing, "".join(["%s %s\n" % (isa, file.short_path) for isa, file in objects]))
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    command = '#!/bin/sh\nexec %s "$@" %s\n' % (ctx.executable._checker.short_path, listing.short_path)
    ctx.actions.write(script, command, is_executable = True)
    files = [ctx.executable._checker, listing] + [file for _, file in objects]
    return DefaultInfo(executable = script, runfiles = ctx.runfiles(files))

isa_test = rule(
    implementation = _isa_test,
    doc = "Checks every object that `deps` and their dependencies compile from `cpu_srcs`.",
    attrs = {
        "deps": attr.label_list(aspects = [_kernel_objects]),
        "_checker": attr.label(default = ":check_objects", executable = True, cfg = "target"),
    },
    test = True,
)

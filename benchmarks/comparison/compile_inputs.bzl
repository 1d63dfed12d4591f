"""The sources of a C++ program and the headers that it can include, as runfiles."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

_InputsInfo = provider("What the compiler reads.", fields = ["files"])

def _collect(_target, ctx):
    headers = [dep[CcInfo].compilation_context.headers for dep in ctx.rule.attr.deps]
    return [_InputsInfo(files = depset(ctx.rule.files.srcs, transitive = headers))]

_collect_aspect = aspect(implementation = _collect)

def _compile_inputs(ctx):
    files = ctx.attr.program[_InputsInfo].files
    return [DefaultInfo(files = files, runfiles = ctx.runfiles(transitive_files = files))]

compile_inputs = rule(
    implementation = _compile_inputs,
    attrs = {"program": attr.label(aspects = [_collect_aspect], mandatory = True)},
)

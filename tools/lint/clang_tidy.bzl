"""Runs clang-tidy as cached actions, one per written source file. See tools/lint/clang_tidy.

A header is checked with the sources of its own package that include it. The headers of a library
without sources are checked together, as one file. `.cu` files and the headers that only they can
include are checked under --config=cuda_host, where they are plain C++. A target tagged `no-lint` is left out.
"""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//cuda/host:copts.bzl", "STAND_IN_COPTS")
load("//tools/rules:compilations.bzl", "compilations")
load("//tools/rules:isa.bzl", "INSTRUCTION_SETS")
load("//tools/rules/precompiled:defs.bzl", "is_precompiled_header")

_ISA = "Avx2"  # the one copy of each kernel file that is checked

# What of GCC's command line changes the meaning of the code.
_KEPT_PREFIXES = ("-D", "-U", "-I", "-m", "-std=", "-x")
_KEPT_WITH_VALUE = ("-iquote", "-isystem", "-include")

_TARGET = "x86_64-conda-linux-gnu"

def _portable_options(arguments):
    return [
        argument
        for i, argument in enumerate(arguments)
        if argument.startswith(_KEPT_PREFIXES) or argument in _KEPT_WITH_VALUE or arguments[i - 1] in _KEPT_WITH_VALUE
    ]

def _header_options(context):
    return (
        ["-std=c++20", "-DTESSERA_ISA=" + _ISA] + INSTRUCTION_SETS[_ISA] +
        ["-D" + define for define in context.defines.to_list()] +
        ["-I" + folder for folder in context.includes.to_list()] +
        ["-isystem" + folder for folder in context.system_includes.to_list()]
    )

def _written_headers(ctx, suffix):
    return [
        header
        for dep in ctx.rule.attr.deps
        if dep.label == ctx.label.same_package_label(ctx.label.name + suffix)
        for header in dep.files.to_list()
        if "/tessera/%s/" % ctx.label.package in header.path and not header.path.endswith(".gen.h")
    ]

def _precompiled(options):
    """The form of precompiled.h that suits `options`. tools/lint/clang_tidy makes each."""
    if "-mavx2" in options:
        return "kernel"
    return "test" if [option for option in options if "googletest" in option] else "plain"

def _check(ctx, source, options, inputs):
    passed = ctx.actions.declare_file("_clang_tidy/%s/%s.passed" % (ctx.label.name, source.short_path))
    arguments = ctx.actions.args()
    arguments.add_all([passed, ctx.attr.clang_tidy, "--quiet", source])
    arguments.add(ctx.file._config, format = "--config-file=%s")
    arguments.add(source.owner.package, format = "--header-filter=(^|^\\./|_include/tessera/)%s/")
    arguments.add("--exclude-header-filter=\\.gen\\.h$")
    arguments.add_all(["--", "--target=" + _TARGET, "-w"])
    arguments.add(ctx.attr.toolchain, format = "--gcc-toolchain=%s")
    arguments.add("--sysroot=%s/%s/sysroot" % (ctx.attr.toolchain, _TARGET))
    arguments.add_all(["-include-pch", "%s/%s.pch" % (ctx.attr.precompiled, _precompiled(options))])
    arguments.add_all(options)
    ctx.actions.run_shell(
        # Only a failure has anything to say.
        command = 'passed=$1; shift; "$@" >"$passed" 2>&1 || { cat "$passed"; exit 1; }',
        arguments = [arguments],
        inputs = depset([source, ctx.file._config], transitive = inputs),
        outputs = [passed],
        # Compiling has proved the inputs complete, and a sandbox with all of Eigen is slow to set up.
        execution_requirements = {"no-sandbox": ""},
        mnemonic = "ClangTidy",
        progress_message = "clang-tidy " + source.short_path,
    )
    return passed

def _clang_tidy(target, ctx):
    if not ctx.rule.kind.startswith("cc_") or "no-lint" in ctx.rule.attr.tags:
        return []
    sources = getattr(ctx.rule.files, "srcs", [])
    deps = getattr(ctx.rule.attr, "deps", []) + getattr(ctx.rule.attr, "implementation_deps", [])
    deps = [dep for dep in deps if not is_precompiled_header(dep)]
    context = cc_common.merge_compilation_contexts(
        compilation_contexts = [each[CcInfo].compilation_context for each in [target] + deps if CcInfo in each],
    )
    inputs = [context.headers, depset([file for file in sources if file.extension == "h"])]

    written = {file.path: file for file in sources if file.is_source}
    results = [
        _check(ctx, written[each.source], _portable_options(each.arguments), inputs)
        for each in compilations(target)
        if each.source in written and each.isa in (None, _ISA)
    ]

    if ctx.rule.kind == "cc_library":
        options = _header_options(context)
        groups = {} if sources else {".headers": options}
        if [folder for folder in context.system_includes.to_list() if folder.endswith("cuda/host/include")]:
            groups[".device_headers"] = options + _portable_options(STAND_IN_COPTS)
        for suffix, group_options in groups.items():
            names = [header.path.split("_include/")[-1] for header in _written_headers(ctx, suffix)]
            if names:
                source = ctx.actions.declare_file(ctx.label.name + suffix + ".cc")
                ctx.actions.write(source, "".join(['#include "%s"\n' % name for name in names]))
                results.append(_check(ctx, source, group_options, inputs))
    return [OutputGroupInfo(clang_tidy = depset(results))]

clang_tidy = aspect(
    implementation = _clang_tidy,
    attrs = {
        "clang_tidy": attr.string(doc = "The program's path."),
        "precompiled": attr.string(doc = "The folder of the precompiled headers."),
        "toolchain": attr.string(doc = "The environment whose standard library is used."),
        "_config": attr.label(default = "//:.clang-tidy", allow_single_file = True),
    },
)

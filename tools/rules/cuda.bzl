"""Rules for CUDA sources. Their targets are skipped without --config=cuda. See docs/cuda.md."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")
load("@rules_cc//cc:defs.bzl", "cc_library")
load(":headers.bzl", "INCLUDE_ROOT")

# The `target_compatible_with` of whatever needs the toolkit.
REQUIRES_CUDA = select({
    Label("//cuda:is_enabled"): [],
    "//conditions:default": [Label("//cuda:needs_config_cuda")],
})

# What nvcc and NVRTC have in common. As on the CPU, only `fma` fuses.
_DEVICE_OPTIONS = ["--std=c++20", "--fmad=false"]

_FlagInfo = provider("A build setting.", fields = ["value"])
_ToolkitInfo = provider("The CUDA toolkit.", fields = ["nvcc", "files"])

def _flag(ctx):
    return [_FlagInfo(value = ctx.build_setting_value)]

bool_flag = rule(implementation = _flag, build_setting = config.bool(flag = True))
list_flag = rule(implementation = _flag, build_setting = config.string_list(flag = True))

def _toolkit(ctx):
    if ctx.attr.problem:
        fail("--config=cuda needs the CUDA toolkit. " + ctx.attr.problem)
    return [_ToolkitInfo(nvcc = ctx.attr.nvcc, files = ctx.files.files)]

cuda_toolkit = rule(
    implementation = _toolkit,
    doc = "Describes the toolkit that third_party/cuda.bzl found.",
    attrs = {
        "files": attr.label_list(allow_files = True, doc = "When these change, so has nvcc."),
        "nvcc": attr.string(doc = "An absolute path."),
        "problem": attr.string(doc = "Why there is no toolkit."),
    },
)

def _architectures(ctx):
    """Returns the chosen GPU architectures, oldest first."""
    names = ctx.attr._architectures[_FlagInfo].value
    if not names or [name for name in names if not (name.startswith("sm_") and name[3:].isdigit())]:
        fail("--//cuda:architectures must be a list such as sm_80,sm_90, got %s" % names)
    return sorted([int(name[3:]) for name in names])

def _compilation_context(ctx):
    return cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps]).compilation_context

def _nvcc_object(ctx):
    toolkit = ctx.attr._toolkit[_ToolkitInfo]
    host = find_cpp_toolchain(ctx)
    context = _compilation_context(ctx)
    architectures = _architectures(ctx)

    # nvcc takes a second to start, so it gets all the sources as one.
    source = ctx.actions.declare_file(ctx.label.name + ".cu")
    ctx.actions.write(source, "".join(['#include "%s"\n' % file.path for file in ctx.files.srcs]))
    output = ctx.actions.declare_file(ctx.label.name + ".o")

    arguments = ctx.actions.args()
    arguments.add("--compiler-bindir", host.compiler_executable)
    arguments.add_all(_DEVICE_OPTIONS + ["-O2", "--Werror=all-warnings", "--compiler-options=-fPIC", "-I."])
    arguments.add_all(context.includes, format_each = "-I%s")
    arguments.add_all(context.system_includes, before_each = "-isystem")
    arguments.add_all(["--generate-code=arch=compute_%d,code=sm_%d" % (n, n) for n in architectures])

    # PTX, which the driver compiles for GPUs newer than these.
    arguments.add("--generate-code=arch=compute_{0},code=compute_{0}".format(architectures[-1]))
    arguments.add_all(["-c", source, "-o", output])
    ctx.actions.run(
        executable = toolkit.nvcc,
        arguments = [arguments],
        inputs = depset([source] + ctx.files.srcs + toolkit.files, transitive = [context.headers, host.all_files]),
        outputs = [output],
        use_default_shell_env = True,
        mnemonic = "CudaCompile",
        progress_message = "Compiling %{label} with nvcc",
    )
    return [DefaultInfo(files = depset([output]))]

_SOURCE_ATTRIBUTES = {
    "deps": attr.label_list(providers = [CcInfo]),
    "srcs": attr.label_list(allow_files = [".cu"]),
    "_architectures": attr.label(default = "//cuda:architectures"),
}

_nvcc = rule(
    implementation = _nvcc_object,
    attrs = _SOURCE_ATTRIBUTES | {
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
        "_toolkit": attr.label(default = "@cuda//:toolkit"),
    },
    toolchains = use_cpp_toolchain(),
)

def cuda_library(name, srcs, deps = [], **kwargs):
    """A C++ library of CUDA sources, which nvcc compiles as one translation unit.

    Args:
      name: The target's name.
      srcs: `.cu` files.
      deps: C++ libraries.
      **kwargs: Passed to cc_library.
    """
    _nvcc(
        name = name + ".object",
        srcs = srcs,
        deps = deps,
        target_compatible_with = REQUIRES_CUDA,
        visibility = ["//visibility:private"],
    )
    cc_library(
        name = name,
        srcs = [name + ".object"],
        linkstatic = True,
        target_compatible_with = REQUIRES_CUDA,
        deps = deps + [Label("@cuda//:cudart")],
        **kwargs
    )

def _nvrtc_inputs(ctx):
    marker = "/%s/" % INCLUDE_ROOT
    headers = [file for file in _compilation_context(ctx).headers.to_list() if marker in file.path]
    roots = {file.short_path.split(marker)[0] + marker: None for file in headers}
    lines = _DEVICE_OPTIONS + ["--gpu-architecture=sm_%d" % _architectures(ctx)[0]]
    lines.append("--device-as-default-execution-space")  # or a generic lambda counts as host code
    lines += ["-I" + root for root in roots] + [file.short_path for file in ctx.files.srcs]
    listing = ctx.actions.declare_file(ctx.label.name + ".txt")
    ctx.actions.write(listing, "\n".join(lines) + "\n")
    return [DefaultInfo(files = depset([listing]), runfiles = ctx.runfiles(headers + ctx.files.srcs))]

nvrtc_inputs = rule(
    implementation = _nvrtc_inputs,
    doc = """Data for a program that calls NVRTC: the sources, Tessera's own headers among `deps`, and
`<name>.txt`, which has a line for each compiler option and each source.""",
    attrs = _SOURCE_ATTRIBUTES,
)

"""Rules for CUDA sources. Their targets are skipped in a build without CUDA. See docs/cuda.md."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")
load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//cuda/host:copts.bzl", "ACCESS_CHECK_COPTS", "STAND_IN_COPTS")
load("//tools/rules/precompiled:defs.bzl", "precompiled")
load(":copts.bzl", "COPTS")
load(":headers.bzl", "INCLUDE_ROOT", "prefixed_headers")

_ENABLED = Label("//cuda:is_enabled")
_ON_HOST = Label("//cuda:uses_stand_in")
_NEEDS_FLAG = [Label("//cuda:needs_config_cuda")]
_ROOT = "/%s/" % INCLUDE_ROOT
_USES_MODULES = str(_ENABLED).startswith("@@")  # buildifier: disable=canonical-repository

# The `target_compatible_with` of whatever needs CUDA, be it the toolkit or its stand-in; of what
# needs the toolkit itself; and of what needs the stand-in.
REQUIRES_CUDA = select({_ENABLED: [], "//conditions:default": _NEEDS_FLAG})
REQUIRES_TOOLKIT = select({Label("//cuda:uses_toolkit"): [], "//conditions:default": _NEEDS_FLAG})
REQUIRES_STAND_IN = select({_ON_HOST: [], "//conditions:default": [Label("//cuda:needs_config_cuda_host")]})

# Under AddressSanitizer, that checks the kernels' accesses instead of the stand-in.
_ACCESS_CHECKS = select({Label("//tools/rules:has_address_sanitizer"): [], "//conditions:default": ACCESS_CHECK_COPTS})

def if_cuda(values):
    """Returns `values` in a build with CUDA, and otherwise an empty list."""
    return select({_ENABLED: values, "//conditions:default": []})

def string_list_macro(name, strings):
    """Returns an item of `local_defines`, by which C++ gets `strings` as literals between commas."""
    return "%s='%s'" % (name, ",".join(['"%s"' % string for string in strings]))

# What nvcc and NVRTC have in common. As on the CPU, only `fma` fuses.
DEVICE_OPTIONS = ["--std=c++20", "--fmad=false"]

_NVCC_OPTIONS = [
    "-O2",
    "-DNDEBUG",
    "--expt-relaxed-constexpr",  # kernels may call std::min and the like
    "--compress-mode=size",
    "--compiler-options=-fPIC,-ffunction-sections,-fdata-sections",
    "--ptxas-options=--warn-on-spills",
]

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

def _code_options(source, architectures):
    """Returns what tells nvcc which GPUs to compile `source` for."""
    if source.basename.endswith(".sm_90a.cu"):
        without = [] if 90 in architectures else ["-DTESSERA_WITHOUT_SM_90"]
        return ["--generate-code=arch=compute_90a,code=sm_90a"] + without

    # The last is PTX, which the driver compiles for GPUs newer than these.
    codes = [(n, "sm") for n in architectures] + [(architectures[-1], "compute")]
    return ["--generate-code=arch=compute_%d,code=%s_%d" % (n, kind, n) for n, kind in codes]

def _compilation_context(ctx):
    return cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps]).compilation_context

def _nvcc_objects(ctx):
    toolkit = ctx.attr._toolkit[_ToolkitInfo]
    host = find_cpp_toolchain(ctx)
    context = _compilation_context(ctx)
    architectures = _architectures(ctx)

    options = ctx.actions.args()
    options.add("--compiler-bindir", host.compiler_executable)
    options.add_all(DEVICE_OPTIONS + _NVCC_OPTIONS)
    if "-Werror" in ctx.fragments.cpp.copts:
        options.add_all(["--Werror=all-warnings", "--ptxas-options=--warning-as-error"])
    options.add_all(context.includes, format_each = "-I%s")
    options.add_all(context.system_includes, before_each = "-isystem")
    if _USES_MODULES:  # Abseil's module has its headers at its root
        options.add_all(context.quote_includes, before_each = "-isystem")

    objects = []
    for source in ctx.files.srcs:
        objects.append(ctx.actions.declare_file("_nvcc/%s/%s.o" % (ctx.label.name, source.basename)))
        ctx.actions.run(
            executable = toolkit.nvcc,
            arguments = [options] + _code_options(source, architectures) + ["-c", source.path, "-o", objects[-1].path],
            inputs = depset([source] + toolkit.files, transitive = [context.headers, host.all_files]),
            outputs = objects[-1:],
            use_default_shell_env = True,
            mnemonic = "CudaCompile",
            progress_message = "Compiling %s with nvcc" % source.short_path,
        )
    return [DefaultInfo(files = depset(objects))]

_SOURCE_ATTRIBUTES = {
    "deps": attr.label_list(providers = [CcInfo]),
    "srcs": attr.label_list(allow_files = [".cu"]),
    "_architectures": attr.label(default = "//cuda:architectures"),
}

_nvcc = rule(
    implementation = _nvcc_objects,
    attrs = _SOURCE_ATTRIBUTES | {
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
        "_toolkit": attr.label(default = "@cuda//:toolkit"),
    },
    fragments = ["cpp"],
    toolchains = use_cpp_toolchain(),
)

def cuda_library(name, srcs = [], hdrs = [], device_hdrs = [], deps = [], testonly = False, **kwargs):
    """A library that exists only in a build with CUDA.

    Args:
      name: The target's name.
      srcs: `.cu` files for nvcc, or for the host compiler under --config=cuda_host; and `.cc`
        files, which have no device code. A `.sm_90a.cu` file is compiled for that GPU alone.
      hdrs: Headers, included as `tessera/<package>/<file>`.
      device_hdrs: Those that only `.cu` files can include.
      deps: C++ libraries, beside the CUDA runtime.
      testonly: Whether only tests may depend on this.
      **kwargs: Passed to cc_library.
    """
    private = {"testonly": testonly, "visibility": ["//visibility:private"]}
    deps = depset(deps + [str(Label("//cuda/sdk:cudart"))]).to_list()
    for suffix, headers in {".device_headers": device_hdrs, ".headers": hdrs}.items():
        if headers:
            prefixed_headers(name = name + suffix, hdrs = headers, **private)
            deps = deps + [name + suffix]

    # Entries are called through weak symbols, which take nothing from an archive.
    linked_whole = {"alwayslink": bool(srcs), "linkstatic": True}
    kernels = [src for src in srcs if src.endswith(".cu")]
    compiled_kernels = []
    if kernels:
        _nvcc(name = name + ".objects", srcs = kernels, deps = deps, target_compatible_with = REQUIRES_TOOLKIT, **private)
        cc_library(
            name = name + ".on_gpu",
            srcs = [name + ".objects"],
            target_compatible_with = REQUIRES_TOOLKIT,
            deps = deps,
            **(linked_whole | private)
        )
        header = precompiled("stand_in")
        cc_library(
            name = name + ".on_host",
            srcs = kernels,
            copts = COPTS + header.copts + STAND_IN_COPTS + _ACCESS_CHECKS,  # only a first -include counts
            implementation_deps = header.deps,
            target_compatible_with = REQUIRES_STAND_IN,
            deps = deps,
            **(linked_whole | private)
        )
        compiled_kernels = select({_ON_HOST: [name + ".on_host"], "//conditions:default": [name + ".on_gpu"]})

    header = precompiled("library" if srcs != kernels else None)
    cc_library(
        name = name,
        srcs = [src for src in srcs if src not in kernels],
        copts = COPTS + header.copts,
        implementation_deps = compiled_kernels + kwargs.pop("implementation_deps", []) + header.deps,
        target_compatible_with = REQUIRES_CUDA,
        testonly = testonly,
        deps = deps,
        **(linked_whole | kwargs)
    )

def _own_headers(targets):
    """Returns the headers of `targets` that are not third parties', by the path that includes them."""
    headers = depset(transitive = [target[CcInfo].compilation_context.headers for target in targets])
    return {file.path.split(_ROOT)[-1]: file for file in headers.to_list() if _ROOT in file.path}

# Takes the output, the symbol, and then each header's path and file.
_EMBED = """
exec >"$1"
printf '#include "tessera/cuda/kernels/functor_source.h"\\n\\nnamespace tessera::internal {\\n\\n'
printf 'extern const cuda::SourceFile %s[] = {\\n' "$2"
shift 2
while (($#)); do
  printf '{"%s", R"embedded(' "$1" && cat "$2" && printf ')embedded"},\\n' || exit
  shift 2
done
printf '{nullptr, nullptr},\\n};\\n\\n}  // namespace tessera::internal\\n'
"""

def _embed(ctx):
    headers = _own_headers(ctx.attr.deps)
    left_out = _own_headers(ctx.attr.without)
    paths = sorted([path for path in ctx.attr.only or headers if path not in left_out])
    ctx.actions.run_shell(
        command = _EMBED,
        arguments = [ctx.outputs.out.path, ctx.attr.symbol] + [word for path in paths for word in (path, headers[path].path)],
        inputs = [headers[path] for path in paths],
        outputs = [ctx.outputs.out],
        use_default_shell_env = True,
        mnemonic = "EmbedHeaders",
    )

_embedded_source = rule(
    implementation = _embed,
    attrs = {
        "deps": attr.label_list(providers = [CcInfo]),
        "only": attr.string_list(),
        "out": attr.output(),
        "symbol": attr.string(),
        "without": attr.label_list(providers = [CcInfo]),
    },
)

def embedded_headers(name, symbol, deps, without = [], only = [], **kwargs):
    """A library with the text of headers, to compile at run time. It exists only in a build with CUDA.

    Args:
      name: The target's name.
      symbol: The array of cuda::SourceFile that it defines in tessera::internal.
      deps: The libraries whose headers it holds, with those of their dependencies.
      without: Libraries whose headers it leaves out.
      only: If not empty, the paths of the only headers that it holds.
      **kwargs: Passed to cuda_library.
    """
    _embedded_source(
        name = name + ".source",
        out = name + ".gen.cc",
        symbol = symbol,
        deps = deps,
        without = without,
        only = only,
        target_compatible_with = REQUIRES_CUDA,
        visibility = ["//visibility:private"],
    )
    cuda_library(name = name, srcs = [name + ".gen.cc"], implementation_deps = [Label("//cuda/kernels:functor_source")], **kwargs)

def _nvrtc_inputs(ctx):
    headers = _own_headers(ctx.attr.deps).values()
    roots = {file.short_path.split(_ROOT)[0] + _ROOT: None for file in headers}
    lines = DEVICE_OPTIONS + ["--gpu-architecture=sm_%d" % _architectures(ctx)[0]]
    lines.append("--device-as-default-execution-space")  # or a generic lambda counts as host code
    lines.append("--relocatable-device-code=true")  # keeps functions that no kernel calls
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

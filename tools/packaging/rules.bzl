"""The packages of docs/install.md. The scripts beside this file write them."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//tools/rules:headers.bzl", "INCLUDE_ROOT")
load(":version.bzl", "VERSION")

def _script_attributes(script):
    return {
        "_python": attr.label(default = "@tessera_python//:python", allow_single_file = True),
        "_script": attr.label(default = script, allow_single_file = True),
    }

def _run_script(ctx, output, manifest, inputs):
    """Calls the rule's script with a JSON file that says what goes into `output`."""
    listing = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(listing, json.encode(manifest | {"output": output.path, "version": VERSION}))
    ctx.actions.run(
        executable = ctx.file._python,
        arguments = ["-I", ctx.file._script.path, listing.path],
        inputs = depset([ctx.file._script, listing], transitive = inputs),
        outputs = [output],
        mnemonic = "Package",
        progress_message = "Packing %{output}",
    )
    return [DefaultInfo(files = depset([output]))]

def _include_path(header):
    """Returns what an #include calls a header that the SDK may ship, or None."""
    if header.path.endswith("/dlpack/dlpack.h"):
        return "dlpack/dlpack.h"
    return header.path.partition("/%s/" % INCLUDE_ROOT)[2] or None

def _sdk_archive(ctx):
    info = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps])
    headers = [header for header in info.compilation_context.headers.to_list() if _include_path(header)]
    objects = [
        file
        for linker_input in info.linking_context.linker_inputs.to_list()
        for library in linker_input.libraries
        for file in library.pic_objects or library.objects
    ]
    toolchain = find_cpp_toolchain(ctx)
    manifest = {
        "archiver": toolchain.ar_executable,
        "files": {file.owner.name.partition("/")[2]: file.path for file in ctx.files.files},
        "headers": {_include_path(header): header.path for header in headers},
        "objects": {file.short_path: file.path for file in objects},
    }
    return _run_script(ctx, ctx.outputs.out, manifest, [depset(headers + objects + ctx.files.files), toolchain.all_files])

sdk_archive = rule(
    implementation = _sdk_archive,
    doc = "A tar file with the public headers of `deps`, and all their code as one static library.",
    attrs = _script_attributes(":make_sdk.py") | {
        "deps": attr.label_list(providers = [CcInfo]),
        "files": attr.label_list(allow_files = True, doc = "Text, in a folder that is laid out as the archive is."),
        "out": attr.output(),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    toolchains = use_cpp_toolchain(),
)

_WHEEL_TAG = "cp312-abi3-linux_x86_64"

def _wheel(ctx):
    output = ctx.actions.declare_file("tessera-%s-%s.whl" % (VERSION, _WHEEL_TAG))
    manifest = {
        "files": {"tessera/" + file.basename: file.path for file in ctx.files.package},
        "notices": ctx.file.notices.path,
        "tag": _WHEEL_TAG,
    }
    return _run_script(ctx, output, manifest, [depset(ctx.files.package + ctx.files.notices)])

wheel = rule(
    implementation = _wheel,
    doc = "The wheel of the Python package `tessera`.",
    attrs = _script_attributes(":make_wheel.py") | {
        "notices": attr.label(allow_single_file = True),
        "package": attr.label(),
    },
)

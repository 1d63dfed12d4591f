"""Python packages, programs and tests, which run in the environments of tools/environments."""

def _python_package(ctx):
    files = []
    for source in ctx.files.srcs:
        copy = ctx.actions.declare_file(ctx.attr.package + "/" + source.basename)
        ctx.actions.run_shell(
            inputs = [source],
            outputs = [copy],
            command = 'cp "$1" "$2"',
            arguments = [source.path, copy.path],
            mnemonic = "CopyFile",
        )
        files.append(copy)
    return [DefaultInfo(files = depset(files), runfiles = ctx.runfiles(files))]

python_package = rule(
    implementation = _python_package,
    doc = "Gathers written and built files in one folder of bazel-bin, from where they import.",
    attrs = {
        "package": attr.string(mandatory = True),
        "srcs": attr.label_list(allow_files = True),
    },
)

_LAUNCHER = """\
#!/usr/bin/env bash
set -euo pipefail
TESSERA_RUNFILES=$(realpath "${{RUNFILES_DIR:-$0.runfiles}}")/{workspace}
prefix=$("$TESSERA_RUNFILES/tools/environments/ensure" {environment})
export TESSERA_RUNFILES PYTHONPATH=$TESSERA_RUNFILES:$TESSERA_RUNFILES/{bridge}
export PYTHONDONTWRITEBYTECODE=1 PYTHONNOUSERSITE=1 PYTHONSAFEPATH=1
exec "$prefix/bin/python" -m {module} "$@"
"""

def _python_program(ctx):
    launcher = ctx.actions.declare_file(ctx.label.name)
    text = _LAUNCHER.format(
        workspace = ctx.workspace_name,
        bridge = ctx.attr.bridge_folder,
        environment = ctx.attr.environment,
        module = ctx.file.main.short_path.removesuffix(".py").replace("/", "."),
    )
    ctx.actions.write(launcher, text, is_executable = True)
    files = ctx.files.main + ctx.files.srcs + ctx.files.data + ctx.files._environments
    runfiles = ctx.runfiles(files).merge_all([d[DefaultInfo].default_runfiles for d in ctx.attr.data])
    return [DefaultInfo(executable = launcher, runfiles = runfiles)]

_PROGRAM_ATTRS = {
    "bridge_folder": attr.string(default = "tools/python", doc = "Where `data` has `tessera`."),
    "data": attr.label_list(allow_files = True, doc = "Found under $TESSERA_RUNFILES."),
    "environment": attr.string(default = "toolchain", doc = "Whose Python runs it."),
    "main": attr.label(allow_single_file = [".py"], mandatory = True),
    "srcs": attr.label_list(allow_files = [".py"], doc = "Imported by their path in the workspace."),
    "_environments": attr.label(default = "//tools/environments"),
}

python_binary = rule(implementation = _python_program, attrs = _PROGRAM_ATTRS, executable = True)
python_test = rule(implementation = _python_program, attrs = _PROGRAM_ATTRS, test = True)

"""Programs of the generator that `bazel run` starts."""

def _launcher(ctx):
    launcher = ctx.actions.declare_file(ctx.label.name)
    words = [ctx.executable.program.short_path] + ["--tessera_index=" + file.short_path for file in ctx.files.index]
    ctx.actions.write(launcher, '#!/bin/sh\nexec %s "$@"\n' % " ".join(words), is_executable = True)
    return [DefaultInfo(executable = launcher, runfiles = ctx.runfiles([ctx.executable.program] + ctx.files.index))]

_command = rule(
    implementation = _launcher,
    attrs = {
        "index": attr.label(allow_single_file = True),
        "program": attr.label(executable = True, cfg = "exec"),  # so it shares the generator's objects
    },
    executable = True,
)

def generator_command(name, program):
    """Runs `program`, and tells it where Tessera's index is if that is in another repository.

    In Tessera itself it does not load the index, so that it can mend one that is damaged.

    Args:
      name: The target's name.
      program: A cc_binary.
    """
    _command(
        name = name,
        index = "//ops:index.bzl" if native.repo_name() else None,
        program = program,
        visibility = ["//visibility:public"],
    )

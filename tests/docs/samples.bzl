"""The C++ samples of the manual, as sources."""

def _sample_sources(ctx):
    folder = ctx.actions.declare_directory(ctx.label.name + ".cc")
    ctx.actions.run_shell(
        inputs = ctx.files.pages + [ctx.file._script],
        outputs = [folder],
        command = 'awk "$@"',
        arguments = ["-v", "out=" + folder.path, "-f", ctx.file._script.path] + [page.path for page in ctx.files.pages],
        mnemonic = "SplitSamples",
    )
    return [DefaultInfo(files = depset([folder]))]

sample_sources = rule(
    implementation = _sample_sources,
    attrs = {
        "pages": attr.label_list(allow_files = [".md"]),
        "_script": attr.label(default = ":split_samples.awk", allow_single_file = True),
    },
)

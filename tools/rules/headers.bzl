"""Makes headers includable as `tessera/<package>/<file>`.

cc_library's `include_prefix` adds one search path per target, and a program may depend on hundreds
of operator targets. This adds one per package.
"""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

INCLUDE_ROOT = "_include"

def include_root(ctx):
    """Returns the search path of the current package's headers."""
    parts = [ctx.bin_dir.path, ctx.label.workspace_root, ctx.label.package, INCLUDE_ROOT]
    return "/".join([part for part in parts if part])

def _prefixed_headers(ctx):
    root = include_root(ctx)
    headers = []
    for header in ctx.files.hdrs:
        if header.path.startswith(root + "/"):  # generated in place
            headers.append(header)
            continue
        path = [INCLUDE_ROOT, ctx.attr.prefix or "tessera/" + ctx.label.package, header.owner.name]
        link = ctx.actions.declare_file("/".join(path))
        ctx.actions.symlink(output = link, target_file = header)
        headers.append(link)
    context = cc_common.create_compilation_context(headers = depset(headers), includes = depset([root]))
    return [DefaultInfo(files = depset(headers)), CcInfo(compilation_context = context)]

prefixed_headers = rule(
    implementation = _prefixed_headers,
    attrs = {
        "hdrs": attr.label_list(allow_files = True),
        "prefix": attr.string(doc = "In place of `tessera/<package>`."),
    },
    provides = [CcInfo],
)

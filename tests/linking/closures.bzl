"""Lists what a program would link for each of some targets, without linking one."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

def _closures(ctx):
    closures = {}
    archives = []
    for target in ctx.attr.targets:
        inputs = target[CcInfo].linking_context.linker_inputs.to_list()
        own = [
            library.pic_static_library or library.static_library
            for each in inputs
            for library in each.libraries
            if not each.owner.workspace_name and (library.pic_static_library or library.static_library)
        ]
        closures["//%s:%s" % (target.label.package, target.label.name)] = {
            "archives": [archive.short_path for archive in own],
            "options": [option for each in inputs for option in each.user_link_flags],
        }
        archives.append(depset(own))
    listing = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(listing, json.encode(closures))
    files = depset([listing], transitive = archives)
    return [DefaultInfo(files = depset([listing]), runfiles = ctx.runfiles(transitive_files = files))]

closures = rule(
    implementation = _closures,
    doc = "Data for a test: `<name>.json`, with each target's archives and linker options, and those archives.",
    attrs = {"targets": attr.label_list(providers = [CcInfo])},
)

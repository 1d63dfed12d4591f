"""Tells from their linker options which libraries bring MPI, without building them."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

def _links_mpi(target):
    inputs = target[CcInfo].linking_context.linker_inputs.to_list()
    return any(["/libmpi." in option for each in inputs for option in each.user_link_flags])

def _links_mpi_test(ctx):
    faults = ["%s links MPI" % target.label for target in ctx.attr.without if _links_mpi(target)]
    faults += ["%s lacks MPI" % target.label for target in ctx.attr.with_it if not _links_mpi(target)]
    script = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.write(script, "#!/bin/sh\necho '%s'\nexit %d\n" % ("\n".join(faults), 1 if faults else 0))
    return [DefaultInfo(executable = script)]

links_mpi_test = rule(
    implementation = _links_mpi_test,
    attrs = {
        "with_it": attr.label_list(providers = [CcInfo]),
        "without": attr.label_list(providers = [CcInfo]),
    },
    test = True,
)

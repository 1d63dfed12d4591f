"""Reads the C++ compilations of a target from its actions, whichever rule made them."""

load("//tools/rules/precompiled:defs.bzl", "is_precompiled_header", "without_precompiled")

_ISA_OPTION = "-DTESSERA_ISA="

def compilations(target):
    """Lists the files that a target compiles.

    Args:
      target: The target that an aspect is applied to.

    Returns:
      Structs of `arguments` (the command line, with no precompiled header), `source` (a path),
      `object` (a File) and `isa` (the instruction set, or None).
    """
    if is_precompiled_header(target):
        return []
    found = []
    for action in target.actions:
        if action.mnemonic != "CppCompile":
            continue
        objects = [file for file in action.outputs.to_list() if file.extension == "o"]
        if not objects:  # a header that is only parsed, as Abseil's are under Clang
            continue
        arguments = without_precompiled(action.argv)
        isas = [a.removeprefix(_ISA_OPTION) for a in arguments if a.startswith(_ISA_OPTION)]
        found.append(struct(
            arguments = arguments,
            source = arguments[arguments.index("-c") + 1],
            object = objects[0],
            isa = isas[0] if isas else None,
        ))
    return found

"""Turns Bazel's compile actions, as JSON on standard input, into compile_commands.json.

Run by tools/compile_commands, in the root of the repository, with Bazel's output base.
"""

import json
import sys
from pathlib import Path

# A kernel file has a command per instruction set, and an editor wants one.
OTHER_INSTRUCTION_SETS = {"-DTESSERA_ISA=Baseline", "-DTESSERA_ISA=Avx512"}

# GCC's precompiled headers, which clang cannot read.
PRECOMPILED = "tools/rules/precompiled/"


def without_precompiled(arguments: list[str]) -> list[str]:
    for i, argument in enumerate(arguments):
        if argument.startswith(PRECOMPILED) and arguments[i - 1] == "-include":
            return arguments[: i - 1] + arguments[i + 1 :]
    return arguments


def for_clang(arguments: list[str], output_base: Path) -> list[str]:
    """Returns a GCC command line as clang's tools need it, outside Bazel's execution root."""
    compiler = Path(arguments[0])
    toolchain = compiler.parent.parent
    target = compiler.name.removesuffix("-gcc")
    options = [
        str(output_base / argument) if argument.startswith("external/") else argument
        for argument in arguments[1:]
        if argument not in {"-fno-canonical-system-headers", "-Werror"}
    ]
    return [
        str(compiler.with_name(f"{target}-g++")),
        f"--gcc-toolchain={toolchain}",
        f"--sysroot={toolchain / target / 'sysroot'}",
        *options,
    ]


def main() -> None:
    output_base = Path(sys.argv[1])
    commands: dict[str, list[str]] = {}
    for action in json.load(sys.stdin).get("actions", []):
        arguments = without_precompiled(action["arguments"])
        if OTHER_INSTRUCTION_SETS.isdisjoint(arguments):
            source = arguments[arguments.index("-c") + 1]
            commands[source] = for_clang(arguments, output_base)
    database = [
        {"directory": str(Path.cwd()), "file": source, "arguments": arguments}
        for source, arguments in sorted(commands.items())
    ]
    Path("compile_commands.json").write_text(json.dumps(database, indent=1) + "\n")
    print(f"compile_commands.json has {len(database)} files")


if __name__ == "__main__":
    main()

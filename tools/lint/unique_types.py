"""Fails if two headers define a type of one name in one namespace.

No compiler sees both unless a file includes both, and the linker would silently give the inline
members of one to the other.
"""

import collections
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

# clang-format indents nothing for a namespace, so these stand at the start of a line.
_OPENING = re.compile(r"(?:inline )?namespace ([\w:]+ )?\{(?: *//.*)?$")
_CLOSING = re.compile(r"\}  // namespace")
_DEFINITION = re.compile(r"(?:struct|class|union|enum class) (?:\S+[)\]] )?(\w+)(?: final)? [{:]")

# Device code has these in place of the host's definitions, and is never linked with those.
_SUBSTITUTES = {"core/math/cuda_lane.h", "cuda/tests/functor_probe.h"}


def _types_in(header: Path) -> Iterator[str]:
    if not header.exists():  # deleted, but still in git's index
        return
    namespaces: list[str] = []
    for line in header.read_text().splitlines():
        if opening := _OPENING.match(line):
            namespaces.append((opening[1] or f"(anonymous in {header})").strip())
        elif _CLOSING.match(line):
            namespaces.pop()
        elif definition := _DEFINITION.match(line):
            yield "::".join([*namespaces, definition[1]])


def main() -> int:
    listing = subprocess.run(["git", "ls-files", "*.h"], capture_output=True, text=True, check=True)
    headers = collections.defaultdict(set)
    for header in set(listing.stdout.splitlines()) - _SUBSTITUTES:
        for name in _types_in(Path(header)):
            headers[name].add(header)
    repeated = {name: places for name, places in headers.items() if len(places) > 1}
    for name, places in sorted(repeated.items()):
        print(f"{name} is defined in {' and '.join(sorted(places))}")
    return int(bool(repeated))


if __name__ == "__main__":
    sys.exit(main())

"""Writes the wheel from a manifest of rules.bzl. The same inputs give the same bytes."""

import base64
import hashlib
import json
import struct
import sys
import zipfile
from pathlib import Path

METADATA = """\
Metadata-Version: 2.1
Name: tessera
Version: {version}
Summary: Tessera's tensors and operators, for tests, benchmarks and notebooks
Requires-Python: >=3.12
"""

WHEEL = """\
Wheel-Version: 1.0
Generator: tessera
Root-Is-Purelib: false
Tag: {tag}
"""

# From the ELF specification, for 64-bit little-endian files.
SECTION_TABLE = struct.Struct("<40xQ10xHH")  # offset, size of an entry, number of entries
SECTION = struct.Struct("<4xI16xQQI")  # type, offset, size, linked section
DYNAMIC_ENTRY = struct.Struct("<qQ")  # tag, value
SHT_DYNAMIC = 6
SEARCH_PATH_TAGS = {15, 29}  # DT_RPATH, DT_RUNPATH


def without_search_path(library: bytes) -> bytes:
    """The toolchain's compiler makes all that it links look for libraries in the toolchain."""
    image = bytearray(library)
    table, entry_size, count = SECTION_TABLE.unpack_from(image)
    sections = [SECTION.unpack_from(image, table + i * entry_size) for i in range(count)]
    _, start, size, link = next(section for section in sections if section[0] == SHT_DYNAMIC)
    strings = sections[link][1]
    kept = b""
    for tag, value in DYNAMIC_ENTRY.iter_unpack(library[start : start + size]):
        if tag in SEARCH_PATH_TAGS:
            end = image.index(0, strings + value)
            image[strings + value : end] = bytes(end - strings - value)
        else:
            kept += DYNAMIC_ENTRY.pack(tag, value)
    image[start : start + size] = kept.ljust(size, b"\0")
    return bytes(image)


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def main() -> None:
    manifest = json.loads(Path(sys.argv[1]).read_text())
    files = {"tessera/py.typed": b""}
    for name, path in manifest["files"].items():
        content = Path(path).read_bytes()
        files[name] = without_search_path(content) if name.endswith(".so") else content
    info = f"tessera-{manifest['version']}.dist-info"
    files[f"{info}/METADATA"] = METADATA.format(**manifest).encode()
    files[f"{info}/WHEEL"] = WHEEL.format(**manifest).encode()
    files[f"{info}/THIRD_PARTY"] = Path(manifest["notices"]).read_bytes()
    record = "".join(record_line(*file) for file in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()

    with zipfile.ZipFile(manifest["output"], "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main()

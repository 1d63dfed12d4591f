"""Writes the SDK archive from a manifest of rules.bzl. The same inputs give the same bytes."""

import gzip
import io
import json
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ROOT = "tessera-sdk"
INCLUDE = re.compile(r'^\s*#\s*include\s+["<]((?:tessera|dlpack|absl|Eigen|nlohmann)/[^">]+)', re.M)


def shipped_headers(headers: dict[str, str]) -> dict[str, bytes]:
    """The headers outside `internal` folders, and what they include."""
    reached = [name for name in headers if name.startswith("tessera/") and "/internal/" not in name]
    texts = {}
    for name in reached:
        texts[name] = Path(headers[name]).read_bytes()
        for included in INCLUDE.findall(texts[name].decode()):
            if included not in headers:
                sys.exit(f"{name} is part of the SDK, and includes {included}, which is not")
            if included not in reached:
                reached.append(included)
    return texts


def static_library(archiver: str, objects: dict[str, str]) -> bytes:
    """One archive, since a linker resolves cycles among the members of one."""
    with tempfile.TemporaryDirectory() as scratch:
        # A member replaces an earlier one of its name, and many objects share theirs.
        members = {
            Path(scratch, name.replace("/_objs/", "/").replace("/", "-")): Path(path)
            for name, path in objects.items()
        }
        assert len(members) == len(objects)
        for member, path in members.items():
            member.symlink_to(path.absolute())
        library = Path(scratch, "libtessera.a")
        subprocess.run([archiver, "rcsD", library, *sorted(members)], check=True)
        return library.read_bytes()


def write_tar(output: str, files: dict[str, bytes]) -> None:
    with (
        gzip.GzipFile(output, "wb", compresslevel=6, mtime=0) as stream,
        tarfile.open(fileobj=stream, mode="w") as archive,
    ):
        for name, content in sorted(files.items()):
            entry = tarfile.TarInfo(f"{ROOT}/{name}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))


def main() -> None:
    manifest = json.loads(Path(sys.argv[1]).read_text())
    files = {
        name: Path(path).read_text().replace("@VERSION@", manifest["version"]).encode()
        for name, path in manifest["files"].items()
    }
    files |= {
        f"include/{name}": text for name, text in shipped_headers(manifest["headers"]).items()
    }
    files["lib/libtessera.a"] = static_library(manifest["archiver"], manifest["objects"])
    write_tar(manifest["output"], files)


if __name__ == "__main__":
    main()

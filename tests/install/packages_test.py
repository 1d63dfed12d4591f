"""What the SDK and the wheel hold."""

import base64
import csv
import hashlib
import os
import runpy
import sys
import tarfile
import unittest
import zipfile
from pathlib import Path

ROOT = Path(os.environ["TESSERA_RUNFILES"])
VERSION = sys.argv.pop()

with tarfile.open(ROOT / "tools/packaging/tessera-sdk.tar.gz") as tar:
    SDK = {each.name.removeprefix("tessera-sdk/"): tar.extractfile(each).read() for each in tar}
with zipfile.ZipFile(next(ROOT.glob("tools/packaging/*.whl"))) as archive:
    WHEEL = {name: archive.read(name) for name in archive.namelist()}


class Packages(unittest.TestCase):
    def test_the_version_is_the_modules(self):
        self.assertIn(f'"tessera",\n    version = "{VERSION}"', (ROOT / "MODULE.bazel").read_text())
        self.assertIn(f"Version: {VERSION}\n", SDK["lib/pkgconfig/tessera.pc"].decode())

    def test_nothing_points_into_the_toolchain(self):
        toolchain = os.environ["TESSERA_TOOLCHAIN"].encode()
        self.assertEqual([name for name, data in (SDK | WHEEL).items() if toolchain in data], [])

    def test_the_sdk_has_the_public_operators_and_no_others(self):
        for name, entry in runpy.run_path(str(ROOT / "ops/index.bzl"))["OPERATORS"].items():
            self.assertEqual(f"include/tessera/ops/{name}.h" in SDK, "internal" not in entry, name)
        self.assertEqual([name for name in SDK if "/ops/internal/" in name], [])

    def test_the_wheel_records_its_files(self):
        record = f"tessera-{VERSION}.dist-info/RECORD"
        rows = {name: rest for name, *rest in csv.reader(WHEEL[record].decode().splitlines())}
        self.assertEqual(set(rows), set(WHEEL))
        for name in set(rows) - {record}:
            digest = base64.urlsafe_b64decode(rows[name][0].removeprefix("sha256=") + "=")
            self.assertEqual(digest, hashlib.sha256(WHEEL[name]).digest(), name)
            self.assertEqual(int(rows[name][1]), len(WHEEL[name]), name)


if __name__ == "__main__":
    unittest.main()

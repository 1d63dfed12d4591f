"""The exporter links no operator, and nothing else links protobuf."""

import json
import os
from pathlib import Path

if __name__ == "__main__":
    listing = Path(os.environ["TESSERA_RUNFILES"]) / "tests/onnx/closures.json"
    for target, closure in json.loads(listing.read_text()).items():
        is_exporter = target == "//jit/onnx:onnx"
        assert any("protobuf" in option for option in closure["options"]) == is_exporter, target
        operators = [archive for archive in closure["archives"] if ".impl." in archive]
        assert bool(operators) == (not is_exporter and target != "//core/io:io"), target

"""Runs the parity suite under pytest, whose options it takes, besides --family and --operator."""

import os
import sys
from pathlib import Path

import pytest

if __name__ == "__main__":
    folder = str(Path(__file__).parent)
    options = [folder, f"--rootdir={folder}", f"--confcutdir={folder}", "--import-mode=importlib"]
    options += ["-q", "--tb=short", "--disable-warnings", "-p", "no:cacheprovider"]
    if report := os.environ.get("XML_OUTPUT_FILE"):
        options.append(f"--junitxml={report}")
    sys.exit(pytest.main([*options, *sys.argv[1:]]))

"""Running pytest as a Bazel test."""

import os
import sys
from pathlib import Path

import pytest


def run_pytest_beside(file):
    """Runs the tests in the folder of `file`, with the command line's options, and exits."""
    folder = str(Path(file).parent)
    options = [folder, f"--rootdir={folder}", f"--confcutdir={folder}", "--import-mode=importlib"]
    options += ["-q", "--tb=short", "--disable-warnings", "-p", "no:cacheprovider"]
    if report := os.environ.get("XML_OUTPUT_FILE"):
        options.append(f"--junitxml={report}")
    status = pytest.main([*options, *sys.argv[1:]])
    is_later_shard = os.environ.get("TEST_SHARD_INDEX", "0") != "0"
    sys.exit(0 if status == pytest.ExitCode.NO_TESTS_COLLECTED and is_later_shard else status)

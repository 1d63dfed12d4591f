"""Finding, running and sizing native programs."""

import os
import re
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from benchmarks.comparison.results import MeasurementError

_C_AND_CPP_RUNTIMES = re.compile(r"lib(c|dl|gcc_s|m|pthread|rt|stdc\+\+)\.so|ld-linux")


def runfile(path: str) -> Path:
    return Path(os.environ["TESSERA_RUNFILES"], path)


def output_of(*command: object, environment: Mapping[str, str] | None = None) -> str:
    words = list(map(str, command))
    variables = {**os.environ, **(environment or {})}
    done = subprocess.run(words, env=variables, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise MeasurementError(f"{' '.join(words)} failed:\n{done.stderr}")
    return done.stdout


def toolchain_program(name: str) -> Path:
    """The pinned toolchain's g++, nm, strip and so on."""
    prefix = output_of(runfile("tools/environments/ensure"), "toolchain").strip()
    return Path(prefix, "bin", f"x86_64-conda-linux-gnu-{name}")


@dataclass(frozen=True)
class Run:
    lines: list[str]
    seconds: float
    peak_bytes: int


def run_once(*command: object, environment: Mapping[str, str] | None = None) -> Run:
    text = output_of(runfile("benchmarks/comparison/run_once"), *command, environment=environment)
    *lines, figures = text.splitlines()
    seconds, peak_bytes = figures.split()
    return Run(lines, float(seconds), int(peak_bytes))


def shipped_bytes(program: Path) -> int:
    """The stripped program plus the shared libraries it loads beyond the C and C++ runtimes."""
    with tempfile.TemporaryDirectory() as folder:
        stripped = Path(folder, "stripped")
        output_of(toolchain_program("strip"), "-o", stripped, program)
        total = stripped.stat().st_size
    libraries = map(Path, re.findall(r"=> (/.*) \(0x", output_of("ldd", program)))
    return total + sum(
        library.stat().st_size
        for library in libraries
        if not _C_AND_CPP_RUNTIMES.match(library.name)
    )

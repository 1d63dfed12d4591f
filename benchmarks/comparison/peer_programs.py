"""Builds the programs in libtorch/ against the peer environment. That is slow, so they are kept."""

import functools
import hashlib
import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.comparison.programs import output_of, runfile, toolchain_program

COMPILE_OPTIONS = ("-std=c++20", "-O2", "-DNDEBUG")


@dataclass(frozen=True)
class Program:
    path: Path
    compile_seconds: float


def _seconds_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


def seconds_to_compile(source: Path, includes: list[Path], output: Path) -> float:
    """Processor time, which depends less than elapsed time on what else the machine is doing."""
    compiler = toolchain_program("g++")
    options = [*COMPILE_OPTIONS, *(f"-I{folder}" for folder in includes)]
    start = _seconds_of_children()
    output_of(compiler, *options, "-c", source, "-o", output)
    return _seconds_of_children() - start


@functools.cache
def build(name: str, recompile: bool) -> Program:
    peer = Path(sys.prefix)
    source = runfile(f"benchmarks/comparison/libtorch/{name}.cc")
    compiler = toolchain_program("g++")
    header = runfile("benchmarks/comparison/small_calls.h")
    key = repr([source.read_text(), header.read_text(), compiler, COMPILE_OPTIONS])
    folder = peer / "tessera-programs" / hashlib.sha256(key.encode()).hexdigest()[:16]
    program, record = folder / name, folder / "compile_seconds.json"

    if recompile or not record.exists():
        print(f"compiling libtorch/{name}.cc, once", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        compiled = program.with_suffix(".o")
        includes = [peer / "include", peer / "include/torch/csrc/api/include"]
        seconds = seconds_to_compile(source, includes, compiled)
        lib = peer / "lib"
        libraries = [f"-L{lib}", f"-Wl,-rpath,{lib}", "-ltorch_cpu", "-lc10"]
        output_of(compiler, compiled, *libraries, "-Wl,--allow-shlib-undefined", "-o", program)
        compiled.unlink()
        record.write_text(json.dumps(seconds))
    return Program(program, json.loads(record.read_text()))

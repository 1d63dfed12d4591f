"""Measures what runs from C++: the cost of a call, and the footprint of a small program."""

import statistics
import tempfile
from pathlib import Path

from benchmarks.comparison import peer_programs
from benchmarks.comparison.programs import Run, run_once, runfile, shipped_bytes
from benchmarks.comparison.results import MIB, Footprint, Result, Timing, merge
from benchmarks.comparison.row import NativeRow, Pass
from benchmarks.comparison.settings import Settings

SHIPPED_MEGABYTES_TARGET = 3

_CACHING_MALLOC = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**60)}


def measure(row: NativeRow, pass_: Pass, settings: Settings) -> Result:
    theirs = peer_programs.build("small_calls", settings.recompile).path
    contenders: dict[str, tuple[Path, dict[str, str]]] = {
        "Tessera": (runfile("benchmarks/comparison/small_calls"), {}),
        "libtorch": (theirs, {}),
        "libtorch, caching malloc": (theirs, _CACHING_MALLOC),
    }
    turns: dict[str, list[Timing]] = {name: [] for name in contenders}
    values = set()
    for _ in range(settings.rounds):
        for name, (program, environment) in contenders.items():
            arguments = [row.argument, settings.warmup, settings.repeats]
            run = run_once(program, *arguments, environment=environment)
            values.add(run.lines[0])
            turns[name].append(Timing(name, list(map(float, run.lines[1].split())), run.peak_bytes))
    ours, *rivals = map(merge, turns.values())
    disagreement = f"the results are {sorted(values)}" if len(values) > 1 else None
    return Result(row.name, pass_, (4,), row.targets[pass_], row.name, ours, rivals, disagreement)


def _seconds_to_compile_warp() -> float:
    includes = list(runfile("").rglob("_include"))
    with tempfile.TemporaryDirectory() as folder:
        source = runfile("examples/warp.cc")
        return peer_programs.seconds_to_compile(source, includes, Path(folder, "warp.o"))


def measure_footprint(settings: Settings) -> list[Footprint]:
    libtorch = peer_programs.build("warp", settings.recompile)
    programs = libtorch.path, runfile("examples/warp")
    runs: tuple[list[Run], list[Run]] = [], []
    for _ in range(settings.warmup + settings.repeats):
        for program, own_runs in zip(programs, runs, strict=True):
            own_runs.append(run_once(program))
    timed = [own_runs[settings.warmup :] for own_runs in runs]

    size = [shipped_bytes(program) / 1e6 for program in programs]
    time = [statistics.median(run.seconds for run in side) * 1e3 for side in timed]
    memory = [statistics.median(run.peak_bytes for run in side) / MIB for side in timed]
    compiling = statistics.median(_seconds_to_compile_warp() for _ in range(settings.rounds))
    return [
        Footprint("stripped, with its libraries", "MB", size[0], size[1], SHIPPED_MEGABYTES_TARGET),
        Footprint("start to exit", "ms", time[0], time[1], 5),
        Footprint("peak memory", "MiB", memory[0], memory[1], 12),
        Footprint("compiling its source", "s", libtorch.compile_seconds, compiling, 2),
    ]

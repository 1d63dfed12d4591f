"""The command line of the comparison."""

import argparse
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.comparison import machine
from benchmarks.comparison.row import Size


@dataclass(frozen=True)
class Settings:
    filter: re.Pattern[str]
    list: bool
    scaling: bool
    size: Size | None
    scale: float
    grid_rows: Size | None
    grid_widths: Size | None
    grid_counts: Size | None
    margin: float
    warmup: int
    repeats: int
    rounds: int
    seconds: float
    threads: int | None
    pin: frozenset[int] | None
    cpu: str | None
    device: str
    tolerance: float
    recompile: bool
    markdown: bool
    json: Path | None
    chart: Path | None
    from_json: Sequence[Path] | None

    @property
    def on_gpu(self) -> bool:
        return self.device != "cpu"

    def size_for(self, default: Size) -> Size:
        first, *rest = self.size or default
        return (max(1, round(first * self.scale)), *rest)


def parse_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a positive integer, got {text!r}")
    return int(text)


def parse_amount(text: str) -> float:
    if not re.fullmatch(r"(\d+\.?\d*|\.\d+)(e-?\d+)?", text):
        raise argparse.ArgumentTypeError(f"expected a number that is not negative, got {text!r}")
    return float(text)


def _size(text: str) -> Size:
    return tuple(map(parse_count, text.split(",")))


def parse_device(text: str) -> str:
    if not re.fullmatch(r"cpu|cuda(:\d+)?", text):
        raise argparse.ArgumentTypeError(f"expected cpu, cuda or cuda:N, got {text!r}")
    return text


def parse_pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is no regular expression: {error}") from error


def parse_cores(text: str) -> frozenset[int]:
    if not re.fullmatch(r"\d+(-\d+)?(,\d+(-\d+)?)*", text):
        raise argparse.ArgumentTypeError(f"expected cores such as 0-3,8, got {text!r}")
    ranges = [[int(end) for end in part.split("-")] for part in text.split(",")]
    cores = frozenset(core for ends in ranges for core in range(ends[0], ends[-1] + 1))
    allowed = os.sched_getaffinity(0)
    if not cores or not cores <= allowed:
        raise argparse.ArgumentTypeError(f"expected cores among {sorted(allowed)}, got {text!r}")
    return cores


def parse_instruction_set(text: str) -> str:
    if text not in (present := machine.instruction_sets()):
        raise argparse.ArgumentTypeError(f"this processor has {', '.join(present)}, got {text!r}")
    return text


def _path(text: str) -> Path:
    return Path(os.environ.get("BUILD_WORKING_DIRECTORY", "."), text)  # where the user stands


def parse_output_file(text: str) -> Path:
    path = _path(text)
    if path.is_dir() or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"expected a file in an existing folder, got {text!r}")
    return path


def parse_settings() -> Settings:
    parser = argparse.ArgumentParser(
        prog="tools/bazel run //benchmarks:compare --",
        description="Times Tessera and PyTorch side by side: see docs/performance.md.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--filter", type=parse_pattern, default="", help="run the rows that this expression finds")
    add("--list", action="store_true", help="print the names of the rows instead")
    add("--scaling", action="store_true", help="time Tessera alone, larger and on crowded cores")
    add("--size", type=_size, help="the size of the chosen rows, such as 4,8,64,64")
    add("--scale", type=parse_amount, default=1, help="multiplies the first extent of every size")
    add("--grid-rows", type=_size, metavar="N,...", help="index against gather: the table's rows")
    add("--grid-widths", type=_size, metavar="D,...", help="likewise, its columns")
    add("--grid-counts", type=_size, metavar="K,...", help="likewise, the rows that are picked")
    add("--margin", type=parse_amount, default=0.1, help="how much slower than gather index may be")
    add("--rounds", type=parse_count, default=3, help="turns of each side, each in a new process")
    add("--warmup", type=parse_count, default=2, help="untimed runs at the start of a turn")
    add("--repeats", type=parse_count, default=11, help="timed runs in a turn")
    add("--seconds", type=parse_amount, default=1, help="a turn starts no repeat after this long")
    add("--threads", type=parse_count, help="of both sides; by default every available core")
    add("--cpu", type=parse_instruction_set, help="of both sides: baseline, avx2 or avx512")
    add("--pin", type=parse_cores, help="the cores to run on, such as 0-3,8")
    add("--device", type=parse_device, default="cpu", help="cpu, or with CUDA also cuda[:N]")
    add("--tolerance", type=parse_amount, default=1e-3, help="for agreement, as a share of a value")
    add("--recompile", action="store_true", help="build the cached libtorch programs again")
    add("--markdown", action="store_true", help="print the tables in Markdown")
    add("--json", type=parse_output_file, metavar="FILE", help="also write every figure to this")
    add("--chart", type=parse_output_file, metavar="FILE", help="also draw the ratios, as SVG")
    add("--from-json", type=_path, nargs="+", metavar="FILE", help="only draw these earlier runs")
    settings = Settings(**vars(parser.parse_args()))
    if settings.from_json and not settings.chart:
        parser.error("--from-json needs --chart")
    if settings.scaling and (settings.on_gpu or settings.json or settings.chart or settings.size):
        parser.error("--scaling is for the CPU, and takes none of --json, --chart and --size")
    return settings

"""The results as tables, in plain text or Markdown, and as JSON."""

import dataclasses
import json
from collections.abc import Mapping, Sequence

from benchmarks.comparison.results import (
    GEOMETRIC_MEAN_TARGET,
    MIB,
    Footprint,
    Result,
    Scaling,
    Timing,
    geometric_mean,
)

_VERDICTS = {True: "yes", False: "NO", None: ""}


def _three_digits(value: float) -> str:
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def duration(seconds: float) -> str:
    unit, length = next(
        (pair for pair in [("ms", 1e-3), ("us", 1e-6)] if seconds >= pair[1]), ("ns", 1e-9)
    )
    return f"{_three_digits(seconds / length)} {unit}"


def table(
    lines: Sequence[Mapping[str, str]],
    left_columns: int,
    markdown: bool,
    ends_with_text: bool = False,
) -> str:
    """The keys are the header. Columns after the first `left_columns` are aligned to the right."""
    cells = [list(lines[0]), *(list(line.values()) for line in lines)]
    is_left = [i < left_columns for i in range(len(lines[0]))]
    is_left[-1] |= ends_with_text
    if markdown:
        cells.insert(1, ["---" if left else "---:" for left in is_left])
        return "\n".join("| " + " | ".join(line).replace("*", "\\*") + " |" for line in cells)
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(
        "  ".join(
            cell.ljust(widths[i]) if is_left[i] else cell.rjust(widths[i])
            for i, cell in enumerate(line)
        ).rstrip()
        for line in cells
    )


def _result_line(result: Result) -> dict[str, str]:
    shares = {"copy": result.share_of_copy, "peak": result.share_of_peak}
    memory = f"{result.rival_peak_bytes / MIB:.0f} / {result.ours.peak_bytes / MIB:.0f}"
    return {
        "Row": result.name,
        "Pass": result.pass_,
        "Size": "x".join(map(str, result.size)),
        "PyTorch": duration(result.best_rival.median),
        "Tessera": duration(result.ours.median),
        "Ratio": f"{result.ratio:.2f}x",
        "Share": ", ".join(f"{share:.0%} of {limit}" for limit, share in shares.items() if share),
        "Target": str(result.target),
        "Met": "WRONG" if result.disagreement else _VERDICTS[result.is_met],
        "Peak MiB": memory + ("" if result.is_memory_met else " MORE"),
    }


def _footprint_line(footprint: Footprint) -> dict[str, str]:
    return {
        "Footprint of examples/warp.cc": footprint.name,
        "libtorch": f"{_three_digits(footprint.libtorch)} {footprint.unit}",
        "Tessera": f"{_three_digits(footprint.tessera)} {footprint.unit}",
        "Target": f"{footprint.target:g} {footprint.unit}",
        "Met": _VERDICTS[footprint.is_met],
    }


def _summary(results: Sequence[Result], on_gpu: bool) -> str:
    verdicts = [result.is_met for result in results if result.is_met is not None]
    lean = sum(result.is_memory_met for result in results)
    text = (
        f"{sum(verdicts)} of {len(verdicts)} targets are met. Peak memory (PyTorch / Tessera) is "
        f"at most 2 MiB higher in {lean} of {len(results)} rows."
    )
    if mean := geometric_mean(results):
        target = "" if on_gpu else f" (target {GEOMETRIC_MEAN_TARGET}x)"
        text += f"\nGeometric mean of these rows: {mean:.2f}x{target}."
    return text


def heading(conditions: Mapping[str, str], markdown: bool) -> str:
    bullet = "- " if markdown else ""
    return "\n".join(f"{bullet}{name}: {value}" for name, value in conditions.items())


def to_text(
    conditions: Mapping[str, str],
    results: Sequence[Result],
    footprints: Sequence[Footprint],
    markdown: bool,
) -> str:
    parts = [heading(conditions, markdown)]
    if results:
        parts.append(table([_result_line(r) for r in results], 3, markdown))
        parts.append(_summary(results, on_gpu="GPU" in conditions))
    for result in results:
        title = f"{result.name} {result.pass_}"
        if result.details:
            parts += [f"{title}:", table(result.details, 1, markdown)]
        parts += [f"NOT MET: {title}: {miss}" for miss in result.misses]
    parts += [f"WRONG: {r.name} {r.pass_}: {r.disagreement}" for r in results if r.disagreement]
    if footprints:
        parts.append(table([_footprint_line(f) for f in footprints], 1, markdown))
    return "\n\n".join(parts)


def _scaling_line(scaling: Scaling) -> dict[str, str]:
    usual, larger = scaling.usual, scaling.larger

    def slowdown(timing: Timing | None) -> str:
        return f"{timing.median / usual.median:.2f}x" if timing else ""

    memory = [f"{timing.peak_bytes / MIB:.0f}" for timing in (usual, larger) if timing]
    return {
        "Row": scaling.name,
        "Pass": scaling.pass_,
        "Usual": duration(usual.median),
        f"{Scaling.GROWTH}x the size": slowdown(larger),
        "Peak MiB": " to ".join(memory),
        f"{Scaling.THREADS_PER_CORE} threads a core": slowdown(scaling.crowded),
        "Two processes": slowdown(scaling.shared),
    }


def scalings_to_text(
    conditions: Mapping[str, str], scalings: Sequence[Scaling], markdown: bool
) -> str:
    parts = [heading(conditions, markdown)]
    if scalings:
        parts.append(table([_scaling_line(scaling) for scaling in scalings], 2, markdown))
    return "\n\n".join(parts)


def to_json(
    conditions: Mapping[str, str], results: Sequence[Result], footprints: Sequence[Footprint]
) -> str:
    rows = [
        {
            "name": result.name,
            "pass": result.pass_,
            "size": result.size,
            "tessera_seconds": result.ours.median,
            "rival_seconds": result.best_rival.median,
            "rival": result.best_rival.contender,
            "ratio": result.ratio,
            "share_of_copy": result.share_of_copy,
            "share_of_peak": result.share_of_peak,
            "target": dataclasses.asdict(result.target),
            "met": result.is_met,
            "memory_met": result.is_memory_met,
            "disagreement": result.disagreement,
            "misses": result.misses,
            "details": result.details,
            "timings": [dataclasses.asdict(timing) for timing in [result.ours, *result.rivals]],
        }
        for result in results
    ]
    document = {
        "conditions": conditions,
        "rows": rows,
        "geometric_mean": geometric_mean(results),
        "footprint": [dataclasses.asdict(f) | {"met": f.is_met} for f in footprints],
    }
    return json.dumps(document, indent=2) + "\n"

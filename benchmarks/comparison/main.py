"""Times Tessera and PyTorch side by side. docs/performance.md has the method."""

import functools
import sys
from collections.abc import Callable, Iterator

import tessera

from benchmarks.comparison import chart, native_rows, report, startup
from benchmarks.comparison.results import MeasurementError, Result
from benchmarks.comparison.row import AnyRow, GridRow, NativeRow, Pass, Row
from benchmarks.comparison.rows import all_rows
from benchmarks.comparison.settings import Settings, parse_settings
from benchmarks.comparison.startup import progress

_FOOTPRINT = "footprint"

type Plan = list[tuple[AnyRow, list[Pass]]]


def _plan(settings: Settings) -> Plan:
    rows = [row for row in all_rows() if not (settings.on_gpu and isinstance(row, NativeRow))]
    passes = [[p for p in row.targets if settings.filter.search(f"{row.name} {p}")] for row in rows]
    if settings.on_gpu:  # all turns there share one process, so no call is a first one
        passes = [[p for p in chosen if not p.is_first_call] for chosen in passes]
    return [(row, chosen) for row, chosen in zip(rows, passes, strict=True) if chosen]


def _for_scaling(plan: Plan) -> Plan:
    """Each workload from Python once, in the pass of those chosen that does the most."""
    order = [Pass.STEP, Pass.BACKWARD, Pass.INFERENCE, Pass.FORWARD]
    heaviest = [
        (row, [pass_ for pass_ in order if pass_ in passes][:1])
        for row, passes in plan
        if isinstance(row, Row) and not row.versus and not row.floor
    ]
    return [(row, passes) for row, passes in heaviest if passes]


def _conditions(settings: Settings, threads: int) -> dict[str, str]:
    conditions = startup.conditions(settings.device, threads, settings.pin)
    conditions["Medians of"] = f"{settings.rounds} rounds of up to {settings.repeats} repeats"
    if settings.size or settings.scale != 1:
        conditions["Sizes"] = "not those that the targets were set for"
    return conditions


def _measurer(row: AnyRow, settings: Settings, threads: int) -> Callable[[Pass], Result]:
    if isinstance(row, NativeRow):
        return functools.partial(native_rows.measure, row, settings=settings)
    # PyTorch takes seconds to import, and must not look at the cores before they are pinned.
    from benchmarks.comparison.grid_rows import GridRunner
    from benchmarks.comparison.python_rows import RowRunner

    if isinstance(row, GridRow):
        return GridRunner(row, settings, threads).measure
    return RowRunner(row, settings, threads).measure


def _measure_row(
    row: AnyRow, passes: list[Pass], settings: Settings, threads: int
) -> list[Result | None]:
    """None stands for a pass that could not be measured."""
    outcomes: list[Result | None] = []
    measure = None
    for pass_ in passes:
        progress(f"  {row.name} {pass_}: ", end="")
        try:
            measure = measure or _measurer(row, settings, threads)
            result = measure(pass_)
        except (MeasurementError, RuntimeError) as error:
            progress(f"FAILED: {error}")
            outcomes.append(None)
        else:
            progress("WRONG" if result.disagreement else f"{result.ratio:.2f}x")
            outcomes.append(result)
    return outcomes


def _measure(plan: Plan, settings: Settings, threads: int) -> Iterator[Result | None]:
    for number, (row, passes) in enumerate(plan, start=1):
        progress(f"[{number}/{len(plan)}]")
        yield from _measure_row(row, passes, settings, threads)
        if settings.on_gpu:
            from benchmarks.comparison.libraries import release_gpu_memory  # late, as above

            release_gpu_memory()


def _measure_scaling(
    plan: Plan, settings: Settings, threads: int, conditions: dict[str, str]
) -> int:
    from benchmarks.comparison import scaling  # late, as above

    scalings = []
    for row, (pass_,) in plan:
        assert isinstance(row, Row)
        progress(f"{row.name} {pass_}")
        try:
            scalings.append(scaling.measure(row, pass_, settings, threads))
        except MeasurementError as error:
            progress(f"FAILED: {error}")
    del conditions["Rival"]
    print(report.scalings_to_text(conditions, scalings, settings.markdown))
    return int(len(scalings) < len(plan))


def _draw(settings: Settings, document: str = "") -> int:
    """From the files of --from-json, or else from this run's JSON."""
    assert settings.chart
    try:
        runs = chart.read_files(settings.from_json) if settings.from_json else chart.read(document)
        settings.chart.write_text(chart.to_svg(*runs))
    except ValueError as error:
        progress(f"no chart: {error}")
        return 2
    return 0


def main() -> int:
    """Fails if a row cannot run or gives another result. A missed target is only reported."""
    settings = parse_settings()
    if settings.from_json:
        return _draw(settings)
    startup.limit_instructions(settings.cpu)
    plan = _for_scaling(_plan(settings)) if settings.scaling else _plan(settings)
    has_footprint = not settings.on_gpu and not settings.scaling
    with_footprint = has_footprint and bool(settings.filter.search(_FOOTPRINT))
    if not plan and not with_footprint:
        progress(f"no row matches {settings.filter.pattern!r}; --list prints their names")
        return 2
    if settings.list:
        names = [f"{row.name} {pass_}" for row, passes in plan for pass_ in passes]
        print("\n".join(names + [_FOOTPRINT] * with_footprint))
        return 0

    threads = startup.claim_cores(settings.threads, settings.pin)
    try:
        conditions = _conditions(settings, threads)
    except tessera.Error as error:
        progress(f"cannot use {settings.device}: {error}")
        return 2
    if settings.scaling:
        return _measure_scaling(plan, settings, threads, conditions)
    outcomes = list(_measure(plan, settings, threads))
    results = [result for result in outcomes if result]
    failed = any(result is None or result.disagreement for result in outcomes)
    footprints = []
    if with_footprint:
        progress(_FOOTPRINT)
        try:
            footprints = native_rows.measure_footprint(settings)
        except MeasurementError as error:
            progress(f"FAILED: {error}")
            failed = True

    print(report.to_text(conditions, results, footprints, settings.markdown))
    document = report.to_json(conditions, results, footprints)
    if settings.json:
        settings.json.write_text(document)
    return max(int(failed), _draw(settings, document) if settings.chart else 0)


if __name__ == "__main__":
    sys.exit(main())

"""Times `x[idx]` and the `gather` that equals it, for every shape of a grid.

One turn of a library covers the whole grid, in a process of its own. Within it the two forms
alternate on the same tensors, so that a drift of the machine falls on both.
"""

import functools
import itertools
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from benchmarks.comparison import agreement, grid_summary
from benchmarks.comparison.grid_summary import Form, Samples
from benchmarks.comparison.inputs import Draw
from benchmarks.comparison.isolation import run_turn
from benchmarks.comparison.libraries import TESSERA, Library, pytorches
from benchmarks.comparison.results import MeasurementError, Result
from benchmarks.comparison.row import GridRow, Pass, Size, Target
from benchmarks.comparison.settings import Settings
from benchmarks.comparison.turn import Step, seconds_per_call, waiter

# Shorter than that of a single row, since there are hundreds.
_SHORTEST_REPEAT_SECONDS = 0.0005

# A shape starts no further repeat after this share of --seconds.
_SHARE_OF_A_TURN = 1 / 20


def _shapes(row: GridRow, settings: Settings) -> list[Size]:
    """Each is (N, D, K)."""
    if settings.size and len(settings.size) != 3:
        raise MeasurementError("--size must have 3 extents: N, D and K")
    extents = [
        settings.grid_rows or row.table_rows,
        settings.grid_widths or row.widths,
        settings.grid_counts or row.counts,
    ]
    shapes = [settings.size] if settings.size else itertools.product(*extents)
    return sorted({(n, d, max(1, round(k * settings.scale))) for n, d, k in shapes})


class GridRunner:
    """Draws the largest inputs once. Those of each shape are their corners."""

    def __init__(self, row: GridRow, settings: Settings, threads: int) -> None:
        self._row, self._settings, self._threads = row, settings, threads
        self._shapes = _shapes(row, settings)
        rows, width, count = map(max, zip(*self._shapes, strict=True))
        draw = Draw(seed=0)
        self._table, self._gradient = draw.normal((rows, width)), draw.normal((count, width))
        self._fractions = draw.uniform((count,)).astype(np.float64)

    def _arrays(self, shape: Size) -> tuple[Any, Any, Any]:
        n, d, k = shape
        idx = (self._fractions[:k] * n).astype(np.int64)
        return self._table[:n, :d], idx, self._gradient[:k, :d]

    def _steps(self, library: Library, pass_: Pass, shape: Size) -> dict[Form, Step]:
        table, positions, incoming = self._arrays(shape)
        device, gather = self._settings.device, library.ops.gather
        x, idx = library.copy_of(table, device), library.copy_of(positions, device)
        expanded = library.ops.expand(idx[:, None], incoming.shape)
        if pass_ == Pass.FORWARD:
            return {Form.INDEX: lambda: [x[idx]], Form.GATHER: lambda: [gather(x, 0, expanded)]}
        x.requires_grad_()
        gradient = library.copy_of(incoming, device)

        def with_backward(forward: Callable[[], Any]) -> Sequence[Any]:
            x.grad = None
            result = forward()
            result.backward(gradient)
            return [result, x.grad]

        return {
            Form.INDEX: lambda: with_backward(lambda: x[idx]),
            Form.GATHER: lambda: with_backward(lambda: gather(x, 0, expanded)),
        }

    def _time(self, steps: dict[Form, Step], wait: Callable[[], object]) -> dict[Form, list[float]]:
        settings = self._settings
        calls = dict.fromkeys(steps, 1)
        for _, (form, step) in itertools.product(range(settings.warmup), steps.items()):
            seconds = seconds_per_call(step, calls[form], wait)
            calls[form] = math.ceil(_SHORTEST_REPEAT_SECONDS / seconds)
        samples: dict[Form, list[float]] = {form: [] for form in steps}
        deadline = time.perf_counter() + settings.seconds * _SHARE_OF_A_TURN
        for repeat in range(settings.repeats):
            for form in sorted(steps, reverse=repeat % 2 == 1):  # neither always goes first
                samples[form].append(seconds_per_call(steps[form], calls[form], wait))
            if time.perf_counter() > deadline:
                break
        return samples

    def _take_turn(self, library: Library, pass_: Pass) -> Samples:
        peak_bytes = library.begin_turn(self._settings.device, self._threads)
        wait = waiter(library, self._settings.device)
        seconds = {s: self._time(self._steps(library, pass_, s), wait) for s in self._shapes}
        return Samples(library.name, seconds, peak_bytes())

    def _find_disagreement(self, pass_: Pass) -> str | None:
        """Both of Tessera's forms against NumPy: equal results, and gradients within tolerance."""
        TESSERA.start(self._threads)
        for shape in self._shapes:
            table, idx, incoming = self._arrays(shape)
            picked, gradients = table[idx], []
            if pass_ == Pass.BACKWARD:
                gradients.append(np.eye(len(table), dtype=np.float32)[idx].T @ incoming)
            for form, step in self._steps(TESSERA, pass_, shape).items():
                result, *ours = (np.from_dlpack(TESSERA.to_host(y)) for y in step())
                problem = agreement.disagreement(ours, gradients, self._settings.tolerance, 0)
                if problem or not np.array_equal(result, picked):
                    return f"{form} at {shape}: {problem or 'the result differs'}"
        return None

    def measure(self, pass_: Pass) -> Result:
        on_gpu = self._settings.on_gpu
        libraries = [TESSERA, *pytorches(on_gpu)]
        rounds = [
            [run_turn(functools.partial(self._take_turn, one, pass_), on_gpu) for one in libraries]
            for _ in range(self._settings.rounds)
        ]
        ours, *rivals = (grid_summary.merge(turns) for turns in zip(*rounds, strict=True))
        return Result(
            name=self._row.name,
            pass_=pass_,
            size=tuple(len(set(extents)) for extents in zip(*self._shapes, strict=True)),
            target=Target(1) if on_gpu else self._row.targets[pass_],
            group=self._row.name,
            ours=grid_summary.slower_form(ours),
            rivals=[grid_summary.faster_form(rivals)],
            disagreement=run_turn(functools.partial(self._find_disagreement, pass_), on_gpu),
            misses=grid_summary.misses(ours, rivals, self._settings.margin),
            details=grid_summary.details(ours, rivals),
        )

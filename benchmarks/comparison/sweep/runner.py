"""Times cases. The libraries take turns, each at a batch of cases."""

import functools
import math
import operator
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.comparison import agreement
from benchmarks.comparison.isolation import run_batch_in_child, run_turn
from benchmarks.comparison.libraries import TESSERA, Library, pytorches
from benchmarks.comparison.results import MeasurementError
from benchmarks.comparison.row import Pass
from benchmarks.comparison.sweep.case import Case, Layout, Named, Operand
from benchmarks.comparison.sweep.outcome import Outcome
from benchmarks.comparison.sweep.tensors import Pool
from benchmarks.comparison.turn import Step, seconds_per_call, step_with_backward, waiter

_SHORTEST_REPEAT_SECONDS = 0.0003
_FEWEST_REPEATS = 2

# A turn at a case of the usual size takes under a tenth of this, unless the library hangs.
_PATIENCE_SECONDS = 30

# Of each result and gradient. Sending them whole would take longer than timing them.
_COMPARED_ELEMENTS = 4096

_TOLERANCE = 1e-3
_BFLOAT16_TOLERANCE = 0.04


@dataclass(frozen=True)
class _Turn:
    """One library's turn at one case."""

    samples: Sequence[float] = ()
    computed: Sequence[Any] = ()
    error: str | None = None


def _time(step: Step, seconds: float, wait: Callable[[], object]) -> list[float]:
    wait()
    calls = 1
    while (each := seconds_per_call(step, calls, wait)) * calls < _SHORTEST_REPEAT_SECONDS:
        calls = math.ceil(1.2 * _SHORTEST_REPEAT_SECONDS / each)
    samples: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(samples) < _FEWEST_REPEATS or time.perf_counter() < deadline:
        samples.append(seconds_per_call(step, calls, wait))
    return samples


def _excerpt(library: Library, tensor: Any) -> Any:
    """Elements from all over it, in float64, and then its shape."""
    tensor = tensor.detach()
    if "bfloat16" in str(tensor.dtype):
        tensor = library.ops.to(tensor, library.named("float32"))
    array = np.atleast_1d(np.from_dlpack(library.to_host(tensor)))
    if array.size > _COMPARED_ELEMENTS:
        places = np.random.default_rng(0).integers(array.size, size=_COMPARED_ELEMENTS)
    else:
        places = np.arange(array.size)
    return array.flat[places].astype(np.float64), array.shape


def _disagreement(case: Case, ours: Sequence[Any], theirs: Sequence[Any]) -> str | None:
    shapes = [[shape for _, shape in side] for side in (ours, theirs)]
    if shapes[0] != shapes[1]:
        return f"the shapes are {shapes[0]} against {shapes[1]}"
    narrow = "bfloat16" in str(case.call) or case.dtype == "bfloat16"
    elements = [[excerpt for excerpt, _ in side if excerpt.size] for side in (ours, theirs)]
    tolerance = _BFLOAT16_TOLERANCE if narrow else _TOLERANCE
    return agreement.disagreement(elements[0], elements[1], tolerance, case.call.outliers)


class Runner:
    def __init__(self, threads: int, device: str, scale: float) -> None:
        self._threads, self._device, self._pool = threads, device, Pool()
        self._patience = _PATIENCE_SECONDS * max(scale, 1)
        self._on_gpu = device != "cpu"
        self._libraries = [TESSERA, *pytorches(self._on_gpu)]

    def _make_step(self, library: Library, case: Case, plain: bool = False) -> Step:
        """With `plain`, the same elements are on the CPU, contiguous, and float64 if floats."""
        device = "cpu" if plain else self._device
        tensors: list[Any] = []
        leaves: list[Any] = []

        def make(value: Any) -> Any:
            if isinstance(value, list | tuple):
                return type(value)(map(make, value))
            if isinstance(value, Named):
                return library.named("float64" if plain and "float" in value.name else value.name)
            if not isinstance(value, Operand):
                return value
            tensor = self._pool.tensor(library, value, len(tensors), device)
            if plain:
                dtype = library.named("float64" if "float" in value.dtype else value.dtype)
                tensor = library.ops.contiguous(library.ops.to(tensor, dtype))
            tensors.append(tensor)
            if case.pass_ == Pass.BACKWARD and value.is_differentiable:
                leaves.append(tensor.requires_grad_())
            return tensor

        name, arguments = case.call.operator, make(case.call.arguments)
        options = {key: make(value) for key, value in case.call.options.items()}
        if self._on_gpu and not case.call.operands:
            options["device"] = device
        function = operator.getitem if name == "getitem" else getattr(library.ops, name)

        def forward() -> Any:
            results = function(*arguments, **options)
            return results[0] if isinstance(results, tuple | list) else results

        if case.pass_ == Pass.FORWARD:
            return lambda: [forward()]
        result = forward()
        if result.ndim == 0:
            return step_with_backward(forward, leaves, None)
        # As from a later layer of the same network.
        last = case.layout == Layout.CHANNELS_LAST and result.ndim >= 4
        layout = Layout.CHANNELS_LAST if last else Layout.CONTIGUOUS
        dtype = str(result.dtype).removeprefix("torch.")
        gradient = make(
            Operand(tuple(result.shape), case.dtype if plain else dtype, layout, constant=True)
        )
        if case.family == "view":
            # `backward` would only time whether a leaf's gradient may be the caller's memory.
            return lambda: [y := forward(), *library.grad([y], leaves, [gradient])]
        return step_with_backward(forward, leaves, gradient)

    def _run(self, library: Library, case: Case, seconds: float, report: bool) -> _Turn:
        try:
            step = self._make_step(library, case)
            excerpts = [_excerpt(library, y) for y in step() if report]
            return _Turn(_time(step, seconds, waiter(library, self._device)), excerpts)
        except RuntimeError as error:
            return _Turn(error=f"{library.name}: {str(error).splitlines()[0]}")

    def _take_turn(
        self, library: Library, cases: Iterable[Case], seconds: float, report: bool
    ) -> list[_Turn]:
        library.start(self._threads)
        return [self._run(library, case, seconds, report) for case in cases]

    def _turn_apart(
        self, library: Library, cases: Sequence[Case], seconds: float, report: bool
    ) -> list[_Turn]:
        take = functools.partial(self._take_turn, library, seconds=seconds, report=report)
        if self._on_gpu:  # as in `run_turn`
            return take(cases)
        return [
            turn if isinstance(turn, _Turn) else _Turn(error=f"{library.name}: {turn}")
            for turn in run_batch_in_child(take, cases, self._patience)
        ]

    def _problem(self, case: Case, ours: _Turn, theirs: _Turn) -> str | None:
        """Where the two differ, PyTorch at its most accurate decides."""
        if not _disagreement(case, ours.computed, theirs.computed):
            return None
        judge = self._libraries[1]

        def judgement() -> list[Any]:
            return [_excerpt(judge, y) for y in self._make_step(judge, case, plain=True)()]

        try:
            return _disagreement(case, ours.computed, run_turn(judgement, self._on_gpu))
        except (MeasurementError, RuntimeError) as error:
            return str(error)

    def measure(self, cases: Sequence[Case], rounds: int, seconds: float) -> list[Outcome]:
        """In each turn, a case starts no further repeat after `seconds`."""
        count = len(self._libraries)
        turns = [
            self._turn_apart(library, cases, seconds, report=i < 2)
            for i, library in enumerate(self._libraries * rounds)
        ]
        outcomes = []
        for case, own in zip(cases, zip(*turns, strict=True), strict=True):
            problem = next((turn.error for turn in own if turn.error), None)
            if problem := problem or self._problem(case, own[0], own[1]):
                outcomes.append(Outcome(case, problem=problem))
                continue
            ours, *rivals = (
                float(np.median([s for turn in own[i::count] for s in turn.samples]))
                for i in range(count)
            )
            outcomes.append(Outcome(case, ours, min(rivals)))
        return outcomes

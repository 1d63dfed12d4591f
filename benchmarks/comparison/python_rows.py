"""Measures a row from Python: the contenders take turns, each in a new process."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.comparison import agreement, machine, modules
from benchmarks.comparison.inputs import Draw
from benchmarks.comparison.isolation import run_turn
from benchmarks.comparison.libraries import (
    TESSERA,
    compile_in_pytorch,
    compile_in_tessera,
    pytorches,
)
from benchmarks.comparison.results import MeasurementError, Result, Timing, merge
from benchmarks.comparison.row import Constant, Module, Pass, Row, Size, Traffic
from benchmarks.comparison.settings import Settings
from benchmarks.comparison.turn import Contender, Data, is_differentiable, make_step, take_turn


def our_contender(row: Row) -> Contender:
    return Contender(TESSERA.name, TESSERA, row.run, compile_in_tessera if row.traced else None)


def _contenders(row: Row, pass_: Pass, on_gpu: bool) -> list[Contender]:
    """Tessera, then its rivals."""
    libraries = pytorches(on_gpu, row.channels_last)
    rivals = [Contender(library.name, library, row.run) for library in libraries]
    if row.against_compiled:
        rivals.append(replace(rivals[-1], name="torch.compile", compile=compile_in_pytorch))
    if pass_.is_first_call:
        rivals = rivals[-1:]
    if row.versus:
        rivals = [Contender("Tessera, another way", TESSERA, row.versus)]
    if row.floor:
        rivals = [Contender(f"Tessera, {row.floor.name}", TESSERA, row.floor.run)]
    return [our_contender(row), *rivals]


def draw_data(row: Row, size: Size, settings: Settings) -> Data:
    draw = Draw(seed=0)
    inputs = [
        modules.with_state(x, settings.on_gpu) if isinstance(x, Module) else x
        for x in row.inputs(draw, size)
    ]

    def result_shape() -> Size:
        ours = Contender(TESSERA.name, TESSERA, row.run)
        (result,) = make_step(ours, Pass.FORWARD, Data(inputs), settings.device)()
        return tuple(result.shape)

    if row.optimizer:
        modules.load_optimizers()
    return Data(inputs, draw.normal(run_turn(result_shape, settings.on_gpu)), row.optimizer)


def _bytes_of(values: Sequence[Any]) -> int:
    arrays = [value.array if isinstance(value, Constant) else value for value in values]
    return sum(array.nbytes for array in arrays if isinstance(array, np.ndarray))


def _device_copy_rate(size_bytes: int, settings: Settings) -> float:
    """Bytes read plus written per second, by the library whose copy on the GPU is faster."""
    array = np.zeros(max(1, size_bytes // 4), np.float32)
    seconds = []
    for library in [TESSERA, *pytorches(on_gpu=True)]:
        copy = Contender(library.name, library, lambda ops, x, y: ops.copy_(x, y))
        timing, _ = take_turn(copy, Pass.FORWARD, Data([array, array]), settings, 1, report=False)
        seconds.append(timing.median)
    return float(2 * array.nbytes / min(seconds))


def _share_of_copy(
    traffic: Traffic, pass_: Pass, data: Data, seconds: float, settings: Settings
) -> float:
    """The bytes that the pass cannot avoid moving, per second, against a copy of its size."""
    forward = _bytes_of([*data.inputs, data.gradient])  # the result is as large as its gradient
    moved = forward
    if pass_.has_gradients:
        moved += _bytes_of([data.gradient, *filter(is_differentiable, data.inputs)])
        moved += _bytes_of(data.inputs) if traffic == Traffic.NONLINEAR else 0
    size = forward // 2
    rate = _device_copy_rate(size, settings) if settings.on_gpu else machine.copy_rate(size)
    return moved / seconds / rate


class RowRunner:
    """Draws a row's inputs once, for all its passes."""

    def __init__(self, row: Row, settings: Settings, threads: int) -> None:
        if settings.size and len(settings.size) != len(row.size):
            raise MeasurementError(f"--size must have {len(row.size)} extents, like {row.size}")
        self._row, self._settings, self._threads = row, settings, threads
        self._size = settings.size_for(
            row.gpu_size if settings.on_gpu and row.gpu_size else row.size
        )
        self._data = draw_data(row, self._size, settings)
        self._rival_data = draw_data(row.floor, self._size, settings) if row.floor else self._data

    def _take_turns(self, pass_: Pass) -> tuple[list[Timing], str | None]:
        """Each contender's timing, and how the first two disagree, if they do."""
        contenders = _contenders(self._row, pass_, self._settings.on_gpu)
        turns: list[list[Timing]] = [[] for _ in contenders]
        computed: list[list[Any]] = []
        for _ in range(self._settings.rounds):
            for contender, own_turns in zip(contenders, turns, strict=True):
                report = len(computed) < 2 and not self._row.floor
                data = self._data if contender is contenders[0] else self._rival_data
                arguments = contender, pass_, data, self._settings, self._threads, report
                timing, arrays = run_turn(
                    functools.partial(take_turn, *arguments), self._settings.on_gpu
                )
                own_turns.append(timing)
                if report:
                    computed.append(arrays)
        ours, theirs = computed or ([], [])
        tolerance = self._row.tolerance or self._settings.tolerance
        outliers = self._row.outliers + (self._row.gpu_outliers if self._settings.on_gpu else 0)
        problem = agreement.disagreement(ours, theirs, tolerance, outliers, self._row.slack)
        return [merge(own_turns) for own_turns in turns], problem

    def measure(self, pass_: Pass) -> Result:
        row = self._row
        (ours, *rivals), problem = self._take_turns(pass_)
        share_of_copy = share_of_peak = None
        if row.traffic:
            share_of_copy = _share_of_copy(
                row.traffic, pass_, self._data, ours.median, self._settings
            )
        if row.flops and not self._settings.on_gpu:
            products = 1 + row.backward_products if pass_.has_gradients else 1
            share_of_peak = products * row.flops(self._size) / ours.median / machine.fma_peak()
        return Result(
            name=row.name,
            pass_=pass_,
            size=self._size,
            target=row.target(pass_, self._settings.on_gpu),
            group=None if row.versus or row.floor or pass_.is_first_call else row.group or row.name,
            ours=ours,
            rivals=rivals,
            disagreement=problem,
            share_of_copy=share_of_copy,
            share_of_peak=share_of_peak,
        )

"""How Tessera's time changes with a larger size, too many threads, or a neighbour on its cores."""

import contextlib
import functools
import multiprocessing
import os
from collections.abc import Iterator
from multiprocessing.synchronize import Event
from typing import NoReturn

from benchmarks.comparison.isolation import available_bytes, run_in_child
from benchmarks.comparison.python_rows import draw_data, our_contender
from benchmarks.comparison.results import MeasurementError, Scaling, Timing, merge
from benchmarks.comparison.row import Pass, Row
from benchmarks.comparison.settings import Settings
from benchmarks.comparison.turn import Data, make_step, take_turn

# The parent's inputs and the child's copy of them are in memory together.
_COPIES = 2


def _repeat_forever(row: Row, pass_: Pass, data: Data, threads: int, started: Event) -> NoReturn:
    try:
        contender = our_contender(row)
        contender.library.start(threads)
        step = make_step(contender, pass_, data, "cpu")
    finally:
        started.set()
    while True:
        step()


@contextlib.contextmanager
def _neighbour(row: Row, pass_: Pass, data: Data, threads: int) -> Iterator[None]:
    """Another process, which does the same work all the while."""
    context = multiprocessing.get_context("fork")
    started = context.Event()
    arguments = row, pass_, data, threads, started
    process = context.Process(target=_repeat_forever, args=arguments, daemon=True)
    process.start()
    try:
        while process.is_alive() and not started.wait(timeout=1):
            pass
        yield
        if not process.is_alive():
            raise MeasurementError(f"the second process ended with code {process.exitcode}")
    finally:
        process.kill()
        process.join()


def _time(row: Row, pass_: Pass, data: Data, settings: Settings, threads: int) -> Timing:
    turn = functools.partial(take_turn, our_contender(row), pass_, data, settings, threads, False)
    return merge([run_in_child(turn)[0] for _ in range(settings.rounds)])


def measure(row: Row, pass_: Pass, settings: Settings, threads: int) -> Scaling:
    first, *rest = settings.size_for(row.size)
    data = draw_data(row, (first, *rest), settings)
    usual = _time(row, pass_, data, settings, threads)
    cores = len(os.sched_getaffinity(0))
    crowded = _time(row, pass_, data, settings, Scaling.THREADS_PER_CORE * cores)
    with _neighbour(row, pass_, data, threads):
        shared = _time(row, pass_, data, settings, threads)
    larger = None
    if _COPIES * Scaling.GROWTH * usual.peak_bytes < available_bytes():
        data = draw_data(row, (Scaling.GROWTH * first, *rest), settings)
        larger = _time(row, pass_, data, settings, threads)
    return Scaling(row.name, pass_, usual, larger, crowded, shared)

"""Runs a function in a process of its own, and measures that process's memory.

The child is forked, so it has the libraries imported and the inputs at hand. The parent never runs
an operator, so the child's thread pool and allocator start afresh, and end with it.
"""

import bisect
import ctypes
import multiprocessing
import os
import pickle
import re
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NoReturn, cast

from benchmarks.comparison.results import MeasurementError


class _OverdueError(MeasurementError):
    """The child's own alarm ended it."""


def _answer(function: Callable[[], object], pipe: int) -> NoReturn:
    """Sends what `function` returns or raises, and ends the child without the parent's clean-up."""
    try:
        try:
            outcome = function()
        except Exception as error:
            outcome = MeasurementError(f"{type(error).__name__}: {error}")
        with os.fdopen(pipe, "wb") as channel:
            pickle.dump(outcome, channel, pickle.HIGHEST_PROTOCOL)
        os._exit(0)
    finally:
        os._exit(1)


def run_in_child[T](function: Callable[[], T]) -> T:
    ctypes.CDLL(None).malloc_trim(0)  # or the child would reuse free pages without their counting
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        os.close(reading)
        _answer(function, writing)
    os.close(writing)
    with os.fdopen(reading, "rb") as channel:
        try:
            outcome = pickle.load(channel)
        except (EOFError, pickle.UnpicklingError):
            outcome = None  # the exit code says why
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if code == -signal.SIGALRM:
        raise _OverdueError("it did not finish in time")
    if code:
        raise MeasurementError(f"the process ended with code {code}; it may have run out of memory")
    if isinstance(outcome, MeasurementError):
        raise outcome
    return cast(T, outcome)


def _fewest_that_fail[Item](
    function: Callable[[Sequence[Item]], object], items: Sequence[Item], least: int
) -> int:
    """How many of the first items make a child fail, given that all of them do."""

    def fails(count: int) -> bool:
        try:
            run_in_child(lambda: function(items[:count]))
        except MeasurementError:
            return True
        return False

    return bisect.bisect_left(range(len(items)), True, least, key=fails)


def run_batch_in_child[Item, T](
    function: Callable[[Iterable[Item]], list[T]], items: Sequence[Item], patience: float
) -> list[T | MeasurementError]:
    """One result for each item. If the child fails, the halves run apart, to find the cause.

    A failure that neither half repeats goes to the item that it took to bring it about. An item
    that `function` spends over `patience` seconds on fails at once.
    """
    current = multiprocessing.RawValue(ctypes.c_int)

    def watched(batch: Sequence[Item]) -> Iterator[Item]:
        for current.value, item in enumerate(batch):
            signal.setitimer(signal.ITIMER_REAL, patience)  # a hang in native code ends too
            yield item
        signal.setitimer(signal.ITIMER_REAL, 0)

    def run(batch: Sequence[Item]) -> list[T]:
        return function(watched(batch))

    def again(batch: Sequence[Item]) -> list[T | MeasurementError]:
        return run_batch_in_child(function, batch, patience)

    try:
        return [*run_in_child(lambda: run(items))]
    except _OverdueError:
        late = MeasurementError(f"it did not finish in {patience:g} s")
        return [*again(items[: current.value]), late, *again(items[current.value + 1 :])]
    except MeasurementError as error:
        middle = len(items) // 2
        halves = (items[:middle], items[middle:]) if middle else ()
        results = [result for half in halves for result in again(half)]
        if not halves:
            return [error] * len(items)
        if not any(isinstance(result, MeasurementError) for result in results):
            last = _fewest_that_fail(run, items, middle + 1) - 1
            results[last] = MeasurementError(f"after those before it, {error}")
        return results


def run_turn[T](function: Callable[[], T], on_gpu: bool) -> T:
    """A turn on the CPU gets a process of its own. On a GPU all share one, since starting
    CUDA takes longer than most rows do, and no thread pools are there to disturb each other.
    """
    return function() if on_gpu else run_in_child(function)


def _status_bytes(file: str = "/proc/self/status") -> dict[str, int]:
    lines = re.findall(r"(\w+):\s+(\d+) kB", Path(file).read_text())
    return {name: int(kibibytes) * 1024 for name, kibibytes in lines}


def available_bytes() -> int:
    return _status_bytes("/proc/meminfo")["MemAvailable"]


class MemoryMeter:
    """The most memory that a new child has added, without the code that it paged in."""

    def __init__(self) -> None:
        self._inherited = _status_bytes()["RssAnon"]

    def peak_bytes(self) -> int:
        now = _status_bytes()
        return max(0, now["VmHWM"] - now["RssFile"] - self._inherited)

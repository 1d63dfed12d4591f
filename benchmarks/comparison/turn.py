"""One library's turn at one row: what runs inside a child process."""

import functools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from benchmarks.comparison.libraries import Library
from benchmarks.comparison.results import Timing
from benchmarks.comparison.row import Constant, Module, Optimizer, Pass, Workload
from benchmarks.comparison.settings import Settings

# A repeat calls a quick step often enough to last this long, which the clock resolves well.
_SHORTEST_REPEAT_SECONDS = 0.005

# Pass.TAIL times this many single calls for each repeat, which makes over 200 by default.
_SINGLE_CALLS_PER_REPEAT = 20

# Runs the workload once and returns the tensors that it computed.
type Step = Callable[[], Sequence[Any]]


@dataclass(frozen=True)
class Contender:
    name: str
    library: Library
    run: Workload
    # Applied to `run`, as a function of the tensors among the inputs.
    compile: Callable[[Workload], Workload] | None = None


@dataclass(frozen=True)
class Data:
    inputs: Sequence[Any]
    # Dense, as from a later layer: that of a sum would be one number with strides of zero.
    gradient: Any = None
    optimizer: Optimizer | None = None


def is_differentiable(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind == "f"


def _compiled(
    compile_: Callable[[Workload], Workload], run: Workload, ops: Any, inputs: Sequence[Any]
) -> Workload:
    """Modules come first among the inputs. They cannot be arguments, so they are captured."""
    modules = [x for x in inputs if callable(x)]
    compiled = compile_(lambda *others: run(ops, *modules, *others))
    return lambda _, *given: compiled(*given[len(modules) :])


def step_with_backward(forward: Callable[[], Any], leaves: Sequence[Any], gradient: Any) -> Step:
    def step() -> Sequence[Any]:
        for leaf in leaves:
            leaf.grad = None
        result = forward()
        result.backward(gradient)
        return [result, *(grad for leaf in leaves if (grad := leaf.grad) is not None)]

    return step


def make_step(contender: Contender, pass_: Pass, data: Data, device: str) -> Step:
    library, run, ops = contender.library, contender.run, contender.library.ops
    inputs: list[Any] = []
    leaves: list[Any] = []
    for value in data.inputs:
        if isinstance(value, Module):
            module = replace(value, training=False) if pass_.is_inference else value
            built = library.build(module, device)
            inputs.append(built.forward)
            leaves += built.parameters
            continue
        array = value.array if isinstance(value, Constant) else value
        inputs.append(library.copy_of(array, device) if isinstance(array, np.ndarray) else array)
        if pass_.has_gradients and is_differentiable(value):
            leaves.append(inputs[-1].requires_grad_())
    if contender.compile:
        run = _compiled(contender.compile, run, ops, inputs)
    if pass_ in (Pass.FORWARD, Pass.FIRST):
        return lambda: [run(ops, *inputs)]

    def inference() -> Sequence[Any]:
        with library.inference_mode():
            return [run(ops, *inputs)]

    if pass_.is_inference:
        return inference
    # A loss gets none, as in training: checking one would cost PyTorch microseconds.
    gradient = library.copy_of(data.gradient, device) if data.gradient.ndim else None
    with_backward = step_with_backward(functools.partial(run, ops, *inputs), leaves, gradient)

    def second_gradient() -> Sequence[Any]:
        slopes = library.grad([run(ops, *inputs)], leaves, [gradient], create_graph=True)
        return tuple(library.grad([ops.sum(slope) for slope in slopes], leaves))

    if pass_ != Pass.STEP:
        return second_gradient if pass_ == Pass.SECOND else with_backward
    assert data.optimizer, "a row with Pass.STEP needs an optimizer"
    update = library.updater(data.optimizer, leaves)

    def training_step() -> Sequence[Any]:
        computed = with_backward()
        update()
        return computed

    return training_step


def seconds_per_call(step: Step, calls: int, wait: Callable[[], object]) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        step()
    wait()
    return (time.perf_counter() - start) / calls


def waiter(library: Library, device: str) -> Callable[[], object]:
    """Returns once the device has done all that it was given."""
    if device == "cpu":
        return lambda: None
    marker = library.copy_of(np.zeros(1, np.float32), device)
    return lambda: marker.item()


def _repeats(step: Step, calls: int, wait: Callable[[], object], settings: Settings) -> list[float]:
    samples: list[float] = []
    deadline = time.perf_counter() + settings.seconds
    while not samples or (len(samples) < settings.repeats and time.perf_counter() < deadline):
        samples.append(seconds_per_call(step, calls, wait))
    return samples


def _tail(step: Step, wait: Callable[[], object], settings: Settings) -> float:
    count = _SINGLE_CALLS_PER_REPEAT * settings.repeats
    return float(np.percentile([seconds_per_call(step, 1, wait) for _ in range(count)], 99))


def _repeatable(value: Any) -> Any:
    if not isinstance(value, Module):
        return value
    arguments = {**value.arguments, **value.compared_with}
    return replace(value, arguments=arguments, training=value.training and not value.is_random)


def take_turn(
    contender: Contender, pass_: Pass, data: Data, settings: Settings, threads: int, report: bool
) -> tuple[Timing, list[Any]]:
    """Times a contender. With `report`, also returns what it computes, as NumPy arrays."""
    library = contender.library
    peak_bytes = library.begin_turn(settings.device, threads)
    step = make_step(contender, pass_, data, settings.device)
    wait = waiter(library, settings.device)

    calls = 1
    for _ in range(0 if pass_.is_first_call else settings.warmup):
        while (seconds := seconds_per_call(step, calls, wait)) * calls < _SHORTEST_REPEAT_SECONDS:
            calls = math.ceil(1.2 * _SHORTEST_REPEAT_SECONDS / seconds)

    if pass_.is_first_call:
        samples = [seconds_per_call(step, 1, wait)]
    elif pass_ == Pass.TAIL:
        samples = [_tail(step, wait, settings)]
    else:
        samples = _repeats(step, calls, wait, settings)
    timing = Timing(contender.name, samples, peak_bytes())
    if not report:
        return timing, []
    if any(
        isinstance(value, Module) for value in data.inputs
    ):  # the runs so far may have changed it
        fresh = replace(data, inputs=list(map(_repeatable, data.inputs)))
        step = make_step(contender, pass_, fresh, settings.device)
    return timing, [np.from_dlpack(library.to_host(y)) for y in step()]

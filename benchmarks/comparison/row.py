"""What a row of the comparison is made of. The rows themselves are in rows/."""

import enum
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

type Size = tuple[int, ...]

# Takes `ops`, which is tessera.ops or PyTorch's functions of the same names, and then the inputs.
type Workload = Callable[..., Any]


class Pass(enum.StrEnum):
    FORWARD = "forward"
    BACKWARD = "with backward"
    SECOND = "second gradient"  # the gradient of the summed gradient
    STEP = "training step"  # forward, backward and the row's optimiser
    INFERENCE = "inference"  # in evaluation mode, with gradients off
    TAIL = "99th percentile"  # of single calls of INFERENCE
    FIRST = "first call"  # of a traced function in a new process, against torch.compile's
    FIRST_BACKWARD = "first call with backward"

    @property
    def is_first_call(self) -> bool:
        return self in (Pass.FIRST, Pass.FIRST_BACKWARD)

    @property
    def has_gradients(self) -> bool:
        return self in (Pass.BACKWARD, Pass.SECOND, Pass.STEP, Pass.FIRST_BACKWARD)

    @property
    def is_inference(self) -> bool:
        return self in (Pass.INFERENCE, Pass.TAIL)


@dataclass(frozen=True)
class Target:
    """What a row must reach. With nothing set, it is measured and held to nothing."""

    ratio: float | None = None
    # A share of the speed of memcpy that will do instead of the ratio.
    or_copy: float | None = None
    # A share of the FMA peak that it must reach as well.
    peak: float | None = None
    # A share of the speed of a copy that it must reach as well.
    copy: float | None = None
    # A time that it must stay under as well.
    seconds: float | None = None

    def __str__(self) -> str:
        parts = [f"{self.ratio:.3g}x"] if self.ratio else []
        if self.or_copy:
            parts[0] += f" or {self.or_copy:.0%} of copy"
        if self.peak:
            parts.append(f"{self.peak:.0%} of peak")
        if self.copy:
            parts.append(f"{self.copy:.0%} of copy")
        if self.seconds:
            parts.append(f"under {self.seconds * 1e3:g} ms")
        return " and ".join(parts)


class Traffic(enum.Enum):
    """What a memory-bound row must move: its inputs, its result and the gradients of both."""

    LINEAR = enum.auto()
    NONLINEAR = enum.auto()  # backward reads the inputs again


@dataclass(frozen=True)
class Constant:
    """An input that gets no gradient."""

    array: Any


@dataclass(frozen=True)
class Module:
    """An input that arrives as a module's `forward`, which gives its first result.

    Its parameters require gradients in every pass, so Pass.FORWARD records a graph.
    """

    # Its name in the C++ catalog, and its class in PyTorch as "package.module:Class".
    entry: str
    twin: str
    arguments: Mapping[str, Any]
    training: bool = True
    # It draws random numbers in training, so the two libraries are compared in evaluation mode.
    is_random: bool = False
    # Arguments that differ when results are compared, for a model that magnifies rounding errors.
    compared_with: Mapping[str, Any] = field(default_factory=dict)
    # Arguments that the twin does not get.
    own_arguments: Mapping[str, Any] = field(default_factory=dict)
    state: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Optimizer:
    # Its name in the C++ catalog and in torch.optim.
    name: str
    arguments: Mapping[str, Any]


@dataclass(frozen=True)
class Row:
    """A workload that runs from Python."""

    name: str
    size: Size
    # Takes an inputs.Draw and the size. NumPy arrays become tensors; the rest is passed as it is.
    inputs: Callable[[Any, Size], Sequence[Any]]
    run: Workload
    targets: dict[Pass, Target]
    traffic: Traffic | None = None
    # The floating-point operations of the forward pass, for a row bound by matrix products.
    flops: Callable[[Size], int] | None = None
    # How many products as large the backward pass has: one for each factor that gets a gradient.
    backward_products: int = 2
    # Another way to compute it in Tessera, to compare with instead of PyTorch.
    versus: Workload | None = None
    # A part of the work, with inputs of its own, for Tessera to run instead of PyTorch.
    floor: "Row | None" = None
    # The share of elements that may disagree, where rounding picks the side of a discontinuity.
    outliers: float = 0
    # How far any element may be off besides, where terms cancel and leave only rounding errors.
    slack: float = 0
    # In place of --tolerance, where what happens at a discontinuity spreads to every element.
    tolerance: float | None = None
    # Rows of one group count once in the geometric mean.
    group: str | None = None
    # For Pass.STEP.
    optimizer: Optimizer | None = None
    # PyTorch also takes turns with its images and filters in channels-last order.
    channels_last: bool = False
    # Tessera runs it through `compile`; and PyTorch also takes turns with torch.compile.
    traced: bool = False
    against_compiled: bool = False
    # On a GPU: another size, further outliers that come with it, and the passes that must be
    # further ahead than level with PyTorch.
    gpu_size: Size | None = None
    gpu_outliers: float = 0
    gpu_ratios: Mapping[Pass, float] = field(default_factory=dict)

    def target(self, pass_: Pass, on_gpu: bool) -> Target:
        if not on_gpu or self.versus or self.floor:
            return self.targets[pass_]
        return Target(self.gpu_ratios.get(pass_, 1), copy=0.8 if self.traffic else None)


@dataclass(frozen=True)
class NativeRow:
    """A workload of small_calls.h, which runs from C++."""

    name: str
    argument: str
    targets: dict[Pass, Target]


@dataclass(frozen=True)
class GridRow:
    """`x[idx]` against `gather`, for every table `x` of N rows by D and every `idx` of K rows."""

    name: str
    table_rows: Size
    widths: Size
    counts: Size
    # For the geometric mean over the shapes.
    targets: dict[Pass, Target]


type AnyRow = Row | NativeRow | GridRow


def targets(forward: float, backward: float, or_copy: float | None = None) -> dict[Pass, Target]:
    return {Pass.FORWARD: Target(forward, or_copy), Pass.BACKWARD: Target(backward, or_copy)}

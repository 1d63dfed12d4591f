"""A case of the sweep: one call, described without making its tensors."""

import enum
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from benchmarks.comparison.row import Pass, Size


class Layout(enum.StrEnum):
    CONTIGUOUS = "contiguous"
    CHANNELS_LAST = "channels-last"
    TRANSPOSED = "transposed"  # in the last two dimensions
    SLICED = "sliced"  # the first half of rows that are twice as long


class Values(enum.StrEnum):
    """What a tensor holds. Some take the numbers in `Operand.parameters`."""

    NORMAL = "normal"  # times a factor, if there is one
    UNIFORM = "uniform"  # between two bounds; integers are rounded down
    RECTIFIED = "rectified"  # half of them zero, as after a ReLU
    HIDDEN = "hidden"  # half of them -10000, as scores under a mask
    EQUAL = "equal"
    SIGNS = "signs"
    MASK = "mask"  # true at this rate
    DISTINCT = "distinct"  # integers under a bound, none twice in a row of the last dimension
    ROTATED = "rotated"  # a sampling grid, turned by so many degrees
    INVERTIBLE = "invertible"  # well-conditioned matrices


@dataclass(frozen=True)
class Operand:
    shape: Size
    dtype: str
    layout: Layout = Layout.CONTIGUOUS
    values: Values = Values.NORMAL
    parameters: tuple[float, ...] = ()
    constant: bool = False

    @property
    def is_differentiable(self) -> bool:
        return "float" in self.dtype and not self.constant

    def __repr__(self) -> str:
        words = [f"{self.dtype}[{'x'.join(map(str, self.shape))}]"]
        if self.layout != Layout.CONTIGUOUS:
            words.append(self.layout)
        if self.values in (
            Values.RECTIFIED,
            Values.HIDDEN,
            Values.EQUAL,
            Values.MASK,
            Values.ROTATED,
        ):
            words += [self.values, *(f"{number:g}" for number in self.parameters)]
        return " ".join(words)


@dataclass(frozen=True)
class Named:
    """A dtype or a memory format: a string in Tessera, and an attribute of `torch`."""

    name: str

    def __repr__(self) -> str:
        return self.name


def _operands(value: Any) -> Iterator[Operand]:
    if isinstance(value, Operand):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _operands(item)


@dataclass(frozen=True)
class Call:
    # A name in tessera.ops, or `getitem` for square brackets.
    operator: str
    arguments: tuple[Any, ...]
    options: Mapping[str, Any]
    has_gradient: bool = True
    # The share of elements that may disagree: some at ties and jumps, and all if they are random.
    outliers: float = 0

    @property
    def operands(self) -> list[Operand]:
        return list(_operands([self.arguments, list(self.options.values())]))

    def __str__(self) -> str:
        options = [f"{name}={value!r}" for name, value in self.options.items()]
        text = ", ".join([*map(repr, self.arguments), *options])
        return f"{self.operator}({text.replace('slice(None, None, None)', ':')})"


def call(
    operator: str, *arguments: Any, has_gradient: bool = True, outliers: float = 0, **options: Any
) -> Call:
    """Options that are None are left out."""
    given = {name: value for name, value in options.items() if value is not None}
    return Call(operator, arguments, given, has_gradient, outliers)


@dataclass(frozen=True)
class Case:
    family: str
    seed: int
    number: int
    dtype: str
    pass_: Pass
    call: Call

    @property
    def name(self) -> str:
        return f"{self.family}/{self.seed}/{self.number}"

    @property
    def layout(self) -> Layout:
        """That of the first operand that is not contiguous."""
        others = (x.layout for x in self.call.operands if x.layout != Layout.CONTIGUOUS)
        return next(others, Layout.CONTIGUOUS)

    def __str__(self) -> str:
        return f"{self.name} {self.pass_} {self.call}"

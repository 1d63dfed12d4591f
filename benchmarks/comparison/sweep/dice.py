"""The odds of dtypes, sizes and layouts, which all families share."""

import math
import random
from collections.abc import Callable, Mapping
from dataclasses import replace

from benchmarks.comparison.row import Size
from benchmarks.comparison.sweep.case import Call, Layout, Operand, Values

_DTYPES = {"float32": 70, "float64": 15, "bfloat16": 15}

# From where a call is all overhead, through where threads begin to pay, to beyond the caches.
_FEWEST_ELEMENTS, _MOST_ELEMENTS = 2**10, 2**21

_IMAGE_LAYOUTS = {Layout.CONTIGUOUS: 60, Layout.CHANNELS_LAST: 35, Layout.TRANSPOSED: 5}
_OTHER_LAYOUTS = {Layout.CONTIGUOUS: 70, Layout.TRANSPOSED: 20, Layout.SLICED: 10}

_SHORTEST_SIDE = 7


class Dice(random.Random):
    """Draws one case, whose main tensor has `dtype` and about `elements` elements."""

    def __init__(self, name: str, scale: float) -> None:
        super().__init__(name)
        self.dtype = self.weighted(_DTYPES)
        self.elements = max(1, round(scale * self._spread(_FEWEST_ELEMENTS, _MOST_ELEMENTS)))

    def _spread(self, low: float, high: float) -> float:
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def one_of[T](self, *choices: T) -> T:
        return self.choice(choices)

    def weighted[T](self, odds: Mapping[T, float]) -> T:
        return self.choices(list(odds), list(odds.values()))[0]

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def extent(self, low: int, high: int) -> int:
        """Even on a logarithmic scale. Half are powers of two."""
        value = self._spread(low, max(low, high))
        rounded = 2 ** round(math.log2(value)) if self.chance(0.5) else round(value)
        return max(low, min(high, int(rounded)))

    def without_bfloat16(self) -> None:
        """For what one of the libraries does not have in that dtype."""
        if self.dtype == "bfloat16":
            self.dtype = "float32"

    def batch(self) -> int:
        return 1 if self.chance(0.3) else self.extent(2, 64)

    def channels(self) -> int:
        return self.one_of(1, 3) if self.chance(0.35) else self.extent(4, 512)

    def matrix_shape(self) -> Size:
        width = self.extent(2, min(self.elements, 2**15))
        return (max(1, self.elements // width), width)

    def tokens_shape(self) -> Size:
        """Batch, length and width."""
        width = self.extent(16, min(self.elements, 2048))
        batch = min(self.batch(), max(1, self.elements // width))
        return (batch, max(1, self.elements // (width * batch)), width)

    def image_shape(self, axes: int = 2) -> Size:
        """Batch, channels and the sides of a signal, an image or a volume."""
        planes = max(1, self.elements // _SHORTEST_SIDE**axes)
        channels = min(self.channels(), planes)
        batch = min(self.batch(), planes // channels)
        side = (self.elements / (batch * channels)) ** (1 / axes)
        if self.chance(0.4):
            return (batch, channels, *[max(8, 8 * round(side / 8))] * axes)
        sides = [round(side * self._spread(0.7, 1.4)) for _ in range(axes)]
        return (batch, channels, *(max(_SHORTEST_SIDE, n) for n in sides))

    def axes(self) -> int:
        return self.weighted({1: 15, 2: 70, 3: 15})

    def any_shape(self) -> Size:
        if self.chance(0.1):
            return (self.elements,)
        return self.one_of(self.matrix_shape, self.tokens_shape, self.image_shape)()

    def dim(self, x: Operand) -> int:
        """The last dimension half of the time."""
        return len(x.shape) - 1 if self.chance(0.5) else self.randrange(len(x.shape))

    def tensor(self, shape: Size, values: Values = Values.NORMAL, *parameters: float) -> Operand:
        """In any layout."""
        odds = _IMAGE_LAYOUTS if len(shape) >= 4 else _OTHER_LAYOUTS
        layout = self.weighted(odds) if len(shape) >= 2 else Layout.CONTIGUOUS
        return Operand(shape, self.dtype, layout, values, parameters)

    def beside(self, x: Operand, values: Values = Values.NORMAL, *parameters: float) -> Operand:
        """Of the same shape, and mostly in the same layout."""
        other = self.tensor(x.shape, values, *parameters)
        return replace(other, layout=x.layout) if self.chance(0.8) else other

    def parameter(self, *shape: int) -> Operand:
        """Scaled as a layer's weight is."""
        return Operand(shape, self.dtype, parameters=(math.prod(shape[1:]) ** -0.5,))

    def indices(self, shape: Size, bound: int, values: Values = Values.UNIFORM) -> Operand:
        return Operand(shape, "int64", values=values, parameters=(0, bound))

    def mask(self, shape: Size) -> Operand:
        return Operand(shape, "bool", values=Values.MASK, parameters=(self.one_of(0.1, 0.5, 0.9),))


type Recipe = Callable[[Dice], Call]


def constant(x: Operand) -> Operand:
    return replace(x, constant=True)


def with_extent(shape: Size, dim: int, extent: int) -> Size:
    return (*shape[:dim], extent, *shape[dim + 1 :])

"""What the suite knows about one operator, or one variant of it."""

import enum
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import torch

from tests.parity.call import Call


class Values(enum.Enum):
    """How far the elements of two right results agree."""

    # Each is rounded from the exact value, or copied.
    ELEMENTWISE = enum.auto()
    # Each is a sum, whose rounding depends on the order of its terms.
    SUMMED = enum.auto()
    # They are drawn from the same distribution.
    RANDOM = enum.auto()
    # The same, with one draw for all elements that share their first two coordinates.
    RANDOM_CHANNELS = enum.auto()
    UNSPECIFIED = enum.auto()


@dataclass(frozen=True)
class Subject:
    operator: str
    label: str
    dtypes: Sequence[torch.dtype]
    gradient_dtypes: Sequence[torch.dtype]
    # Takes a dtype, and whether the tensors that can have a gradient are to require one.
    samples: Callable[[torch.dtype, bool], Iterable[Call]]
    refused: Callable[[], Iterable[Call]] = tuple

    @property
    def second_gradient_dtypes(self):
        return [dtype for dtype in self.gradient_dtypes if dtype.itemsize >= 4]

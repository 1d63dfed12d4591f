"""Makes a case's tensors in either library, with the same elements and strides."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.comparison.inputs import Draw
from benchmarks.comparison.libraries import Library
from benchmarks.comparison.row import Size
from benchmarks.comparison.sweep.case import Layout, Operand, Values

_POOL = 2**22

# Successive operands start this far apart in the pool, so that they differ.
_STAGGER = 10_007


def _rotated_grid(shape: Size, degrees: float) -> Any:
    """Slightly enlarged, so that a few points lie outside and none on a pixel's centre."""
    lines = [(2 * np.arange(n, dtype=np.float32) + 1.37) / n - 1 for n in shape[1:-1]]
    x, y, *z = np.meshgrid(*lines, indexing="ij", sparse=True)[::-1]
    cos, sin = (1.03 * f(math.radians(degrees)) for f in (math.cos, math.sin))
    points = np.stack(np.broadcast_arrays(cos * x - sin * y, sin * x + cos * y, *z), axis=-1)
    return np.broadcast_to(points, shape)


class Pool:
    """Random numbers, drawn once: drawing each tensor would take longer than timing it."""

    def __init__(self) -> None:
        draw = Draw(seed=0)
        self._normal, self._uniform = draw.normal((_POOL,)), draw.uniform((_POOL,))

    def array(self, x: Operand, position: int) -> Any:
        """Row-major. `position` tells the operands of a call apart."""

        def take(pool: Any, shape: Size = x.shape) -> Any:
            rest, count = pool[position * _STAGGER :], math.prod(shape)
            return (rest[:count] if count <= rest.size else np.resize(rest, count)).reshape(shape)

        match x.values:
            case Values.NORMAL:
                return take(self._normal) * x.parameters[0] if x.parameters else take(self._normal)
            case Values.UNIFORM:
                low, high = x.parameters
                spread = low + (high - low) * take(self._uniform)
                return np.minimum(spread.astype(np.int64), high - 1) if "int" in x.dtype else spread
            case Values.RECTIFIED:
                return np.maximum(take(self._normal), 0)
            case Values.HIDDEN:
                scores = take(self._normal)
                return np.where(scores < 0, np.float32(-10000), scores)
            case Values.EQUAL:
                return np.ones(x.shape, np.float32)
            case Values.SIGNS:
                return np.sign(take(self._normal))
            case Values.MASK:
                return take(self._uniform) < x.parameters[0]
            case Values.DISTINCT:  # one random order, shifted in each row
                bound = int(x.parameters[1])
                order = np.random.default_rng(position).permutation(bound)[: x.shape[-1]]
                shifts = bound * take(self._uniform, (*x.shape[:-1], 1))
                return (order + shifts.astype(np.int64)) % bound
            case Values.ROTATED:
                return _rotated_grid(x.shape, x.parameters[0])
            case Values.INVERTIBLE:  # the rows are out of order, so that pivots must be sought
                order = x.shape[-1]
                noise = take(self._normal) * (0.2 / math.sqrt(order))
                return noise + np.roll(np.eye(order, dtype=np.float32), 1, axis=0)

    def tensor(self, library: Library, x: Operand, position: int, device: str) -> Any:
        """In memory from the library's own allocator."""
        ops, rank = library.ops, len(x.shape)
        stored = list(range(rank))
        if x.layout == Layout.CHANNELS_LAST:
            stored.append(stored.pop(1))
        elif x.layout == Layout.TRANSPOSED:
            stored.append(stored.pop(-2))
        shape = [x.shape[dim] for dim in stored]
        if x.layout == Layout.SLICED:
            shape[-1] *= 2
        array = np.require(self.array(replace(x, shape=tuple(shape)), position), requirements="CW")
        tensor = ops.to(library.copy_of(array, device), library.named(x.dtype))
        if x.layout == Layout.CONTIGUOUS:
            return tensor
        permuted = ops.permute(tensor, [stored.index(dim) for dim in range(rank)])
        return ops.narrow(permuted, -1, 0, x.shape[-1]).detach()

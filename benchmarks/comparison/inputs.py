"""Float32 inputs for the rows, the same in every run."""

from typing import Any

import numpy as np

from benchmarks.comparison.row import Size


class Draw:
    def __init__(self, seed: int) -> None:
        self._generator = np.random.default_rng(seed)

    def normal(self, size: Size) -> Any:
        return self._generator.standard_normal(size, dtype=np.float32)

    def uniform(self, size: Size) -> Any:
        """In [0, 1)."""
        return self._generator.random(size, dtype=np.float32)

    def scattered(self, image_size: Size) -> Any:
        """A sampling grid as large as the image, whose points fall anywhere in it."""
        batch, _, *extents = image_size
        return 2 * self.uniform((batch, *extents, len(extents))) - 1

    def affine(self, image_size: Size) -> Any:
        """A sampling grid as large as a 2-D image, from transforms near the identity."""
        batch, _, height, width = image_size
        theta = np.eye(2, 3) + 0.05 * self.normal((batch, 2, 3))
        x, y = np.meshgrid(*((2 * np.arange(n) + 1) / n - 1 for n in (width, height)))
        points = np.stack([x, y, np.ones_like(x)], axis=-1)
        grid = points @ theta.transpose(0, 2, 1)[:, None]
        return np.ascontiguousarray(grid, dtype=np.float32)

"""Whether two libraries computed the same thing. The parity suite is the judge of accuracy."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

# Elements at a time, which keeps the temporaries in cache.
_BLOCK = 1 << 16


def _count_outliers(ours: Any, theirs: Any, tolerance: float, slack: float) -> int:
    """An element may be off by `tolerance` times its own size plus that of a typical one,
    and by `slack`.
    """
    blocks = [slice(start, start + _BLOCK) for start in range(0, theirs.size, _BLOCK)]
    typical = math.fsum(np.abs(theirs[b]).sum(dtype=np.float64) for b in blocks) / theirs.size
    count = 0
    for block in blocks:
        allowed = tolerance * (np.abs(theirs[block]) + typical) + slack
        count += np.count_nonzero(~(np.abs(ours[block] - theirs[block]) <= allowed))  # NaN too
    return count


def disagreement(
    ours: Sequence[Any], theirs: Sequence[Any], tolerance: float, outliers: float, slack: float = 0
) -> str | None:
    for i, (a, b) in enumerate(zip(ours, theirs, strict=True)):
        if (a.dtype, a.shape) != (b.dtype, b.shape):
            return f"tensor {i} is {a.dtype} {a.shape} against {b.dtype} {b.shape}"
        count = _count_outliers(a.ravel(), b.ravel(), tolerance, slack)
        if count > outliers * a.size:
            return f"{count} of the {a.size} elements of tensor {i} differ"
    return None

"""What was measured, and whether it meets its target."""

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from benchmarks.comparison.row import Pass, Size, Target

MIB = 2**20
GEOMETRIC_MEAN_TARGET = 2.5

# Peaks this close count as equal: memory comes in huge pages of this size.
_MEMORY_RESOLUTION = 2 * MIB


class MeasurementError(Exception):
    """A side could not be run."""


@dataclass(frozen=True)
class Timing:
    """One contender's runs: the seconds of each, and the bytes that its process needed."""

    contender: str
    samples: Sequence[float]
    peak_bytes: int

    @property
    def median(self) -> float:
        return statistics.median(self.samples)


def merge(turns: Sequence[Timing]) -> Timing:
    samples = [sample for turn in turns for sample in turn.samples]
    return Timing(turns[0].contender, samples, max(turn.peak_bytes for turn in turns))


@dataclass(frozen=True)
class Result:
    name: str
    pass_: Pass
    size: Size
    target: Target
    # Results of one group count once in the geometric mean, and those of none do not count.
    group: str | None
    ours: Timing
    rivals: Sequence[Timing]
    disagreement: str | None = None
    share_of_copy: float | None = None
    share_of_peak: float | None = None
    # The further targets of a grid that it does not meet, and the lines of its own table.
    misses: Sequence[str] = ()
    details: Sequence[Mapping[str, str]] = ()

    @property
    def best_rival(self) -> Timing:
        return min(self.rivals, key=lambda rival: rival.median)

    @property
    def rival_peak_bytes(self) -> int:
        return min(rival.peak_bytes for rival in self.rivals)

    @property
    def ratio(self) -> float:
        return self.best_rival.median / self.ours.median

    @property
    def is_met(self) -> bool | None:
        """None without a target. A wrong result meets none."""
        target = self.target
        if self.disagreement or self.misses:
            return False
        if target == Target():
            return None
        near_copy = target.or_copy is not None and (self.share_of_copy or 0) >= target.or_copy
        near_peak = (self.share_of_peak or 0) >= (target.peak or 0)
        has_share = (self.share_of_copy or 0) >= (target.copy or 0)
        is_ahead = self.ratio >= (target.ratio or 0) or near_copy
        is_quick = target.seconds is None or self.ours.median < target.seconds
        return is_ahead and near_peak and has_share and is_quick

    @property
    def is_memory_met(self) -> bool:
        return self.ours.peak_bytes <= self.rival_peak_bytes + _MEMORY_RESOLUTION


@dataclass(frozen=True)
class Scaling:
    """Tessera alone on one row, as usual and under three harder conditions."""

    GROWTH: ClassVar = 10
    THREADS_PER_CORE: ClassVar = 4

    name: str
    pass_: Pass
    usual: Timing
    # With GROWTH times the work, unless that would not fit in memory.
    larger: Timing | None
    # With THREADS_PER_CORE.
    crowded: Timing
    # Beside another process that does the same.
    shared: Timing


@dataclass(frozen=True)
class Footprint:
    """One line of the footprint table."""

    name: str
    unit: str
    libtorch: float
    tessera: float
    target: float

    @property
    def is_met(self) -> bool:
        return self.tessera <= self.target


def geometric_mean(results: Sequence[Result]) -> float | None:
    """Of the ratios that have a target, with each group counted once."""
    groups = defaultdict(list)
    for result in results:
        if result.group and result.target != Target():
            groups[result.group].append(result.ratio)
    means = [statistics.geometric_mean(ratios) for ratios in groups.values()]
    return statistics.geometric_mean(means) if means else None

"""What the timings of a grid of shapes come to."""

import enum
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from benchmarks.comparison.report import duration
from benchmarks.comparison.results import Timing
from benchmarks.comparison.row import Size

# The median seconds for each shape.
type Times = Mapping[Size, float]


class Form(enum.StrEnum):
    INDEX = "index"
    GATHER = "gather"


@dataclass(frozen=True)
class Samples:
    """One library's runs of both forms on every shape."""

    contender: str
    seconds: Mapping[Size, Mapping[Form, Sequence[float]]]
    peak_bytes: int


def merge(turns: Sequence[Samples]) -> Samples:
    seconds = {
        shape: {form: [s for turn in turns for s in turn.seconds[shape][form]] for form in Form}
        for shape in turns[0].seconds
    }
    return Samples(turns[0].contender, seconds, max(turn.peak_bytes for turn in turns))


def _best(contenders: Sequence[Samples], *forms: Form) -> Times:
    return {
        shape: min(statistics.median(c.seconds[shape][form]) for c in contenders for form in forms)
        for shape in contenders[0].seconds
    }


def _paired(ours: Samples) -> tuple[Times, Times]:
    """The times of index and of gather. Their ratio is the median over pairs of neighbouring runs:
    on a machine that changes speed, two medians may each fall at another speed.
    """
    gather, index = _best([ours], Form.GATHER), {}
    for shape, forms in ours.seconds.items():
        pairs = zip(forms[Form.INDEX], forms[Form.GATHER], strict=True)
        index[shape] = gather[shape] * statistics.median(a / b for a, b in pairs)
    return index, gather


def _worst(ours: Samples) -> Times:
    return {s: max(map(statistics.median, forms.values())) for s, forms in ours.seconds.items()}


def slower_form(ours: Samples) -> Timing:
    """The geometric mean over the shapes."""
    mean = statistics.geometric_mean(_worst(ours).values())
    return Timing(ours.contender, [mean], ours.peak_bytes)


def faster_form(rivals: Sequence[Samples]) -> Timing:
    """The geometric mean over the shapes, each with the fastest rival."""
    mean = statistics.geometric_mean(_best(rivals, *Form).values())
    return Timing(rivals[0].contender, [mean], min(rival.peak_bytes for rival in rivals))


def _name(shape: Size) -> str:
    return "x".join(map(str, shape))


def _lags(claim: str, first: Times, second: Times, limit: float) -> list[str]:
    lags = {s: first[s] / second[s] for s in first if first[s] > limit * second[s]}
    shapes = ", ".join(f"{_name(shape)} ({lag:.2f}x)" for shape, lag in lags.items())
    return [f"{claim} at {shapes}"] if lags else []


def misses(ours: Samples, rivals: Sequence[Samples], margin: float) -> list[str]:
    """The targets for single shapes that are not met."""
    index, gather = _paired(ours)
    return [
        *_lags("slower than PyTorch's faster form", _worst(ours), _best(rivals, *Form), 1),
        *_lags(f"index is over {margin:.0%} slower than gather", index, gather, 1 + margin),
    ]


def _largest_lead(first: Times, second: Times) -> str:
    shape = max(first, key=lambda s: second[s] - first[s])
    lead = second[shape] - first[shape]
    return f"{duration(lead)} at {_name(shape)}" if lead > 0 else "none"


def _line(first_name: str, first: Times, second_name: str, second: Times) -> dict[str, str]:
    speed_ups = [second[shape] / first[shape] for shape in first]
    figures = {
        "Minimum": min(speed_ups),
        "Maximum": max(speed_ups),
        "Mean": statistics.mean(speed_ups),
        "Median": statistics.median(speed_ups),
        "Geometric mean": statistics.geometric_mean(speed_ups),
    }
    return {
        "Speed-up of": f"{first_name} over {second_name}",
        **{name: f"{figure:.2f}x" for name, figure in figures.items()},
        "Wins": str(sum(s > 1 for s in speed_ups)),
        "Losses": str(sum(s < 1 for s in speed_ups)),
        "Largest lead": _largest_lead(first, second),
        "Largest lag": _largest_lead(second, first),
    }


def details(ours: Samples, rivals: Sequence[Samples]) -> list[dict[str, str]]:
    index, gather = _paired(ours)
    their_index, their_gather = (_best(rivals, form) for form in Form)
    return [
        _line("index", index, "gather", gather),
        _line("PyTorch's index", their_index, "its gather", their_gather),
        _line("index", index, "PyTorch's faster", _best(rivals, *Form)),
        _line("gather", gather, "PyTorch's faster", _best(rivals, *Form)),
    ]

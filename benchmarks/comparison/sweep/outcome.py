"""What the sweep measured, and its report."""

import json
import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from benchmarks.comparison import report
from benchmarks.comparison.sweep.case import Case

LOWEST_RATIO_TARGET = 0.9
GEOMETRIC_MEAN_TARGET = 2


@dataclass(frozen=True)
class Outcome:
    """The median seconds of a call in Tessera and in the faster PyTorch, or why there are none."""

    case: Case
    ours: float = math.nan
    rival: float = math.nan
    problem: str | None = None

    @property
    def ratio(self) -> float:
        return self.rival / self.ours


def _worst_first(outcomes: Sequence[Outcome]) -> list[Outcome]:
    return sorted((o for o in outcomes if not o.problem), key=lambda o: o.ratio)


def suspects(outcomes: Sequence[Outcome], count: int) -> list[Case]:
    """The `count` worst cases, and all others that miss the target."""
    ranked = enumerate(_worst_first(outcomes))
    return [o.case for i, o in ranked if i < count or o.ratio < LOWEST_RATIO_TARGET]


@dataclass(frozen=True)
class Sweep:
    """The means come from `first` alone: timing only the worst again would raise them by luck."""

    conditions: Mapping[str, str]
    first: Sequence[Outcome]
    again: Sequence[Outcome]

    @property
    def latest(self) -> list[Outcome]:
        return list({o.case.name: o for o in [*self.first, *self.again]}.values())

    @property
    def problems(self) -> list[Outcome]:
        return [o for o in self.latest if o.problem]

    def _means(self, title: str, key: Callable[[Case], str]) -> list[dict[str, str]]:
        first: dict[str, list[float]] = defaultdict(list)
        latest: dict[str, list[float]] = defaultdict(list)
        for ratios, outcomes in [(first, self.first), (latest, self.latest)]:
            for outcome in _worst_first(outcomes):
                ratios[key(outcome.case)].append(outcome.ratio)
        return [
            {
                title: name,
                "Cases": str(len(first[name])),
                "Geometric mean": f"{statistics.geometric_mean(first[name]):.2f}x",
                "Lowest": f"{ratios[0]:.2f}x",
                f"Under {LOWEST_RATIO_TARGET}x": str(sum(r < LOWEST_RATIO_TARGET for r in ratios)),
            }
            for name, ratios in sorted(latest.items())
        ]

    def _summary(self) -> str:
        ratios = [o.ratio for o in _worst_first(self.first)]
        under = sum(o.ratio < LOWEST_RATIO_TARGET for o in _worst_first(self.latest))
        return (
            f"Geometric mean of {len(ratios)} cases: {statistics.geometric_mean(ratios):.2f}x "
            f"(target {GEOMETRIC_MEAN_TARGET}x). Under {LOWEST_RATIO_TARGET}x: {under} (target 0)."
        )

    def to_text(self, markdown: bool) -> str:
        parts = [report.heading(self.conditions, markdown)]
        worst = [
            {
                "Case": o.case.name,
                "Pass": o.case.pass_,
                "PyTorch": report.duration(o.rival),
                "Tessera": report.duration(o.ours),
                "Ratio": f"{o.ratio:.2f}x",
                "Call": str(o.case.call),
            }
            for o in _worst_first(self.again)
        ]
        if worst:
            parts.append(report.table(worst, 2, markdown, ends_with_text=True))
        if _worst_first(self.first):
            groupings: dict[str, Callable[[Case], str]] = {
                "Family": lambda case: case.family,
                "Dtype": lambda case: case.dtype,
                "Layout": lambda case: case.layout,
                "Pass": lambda case: case.pass_,
            }
            parts += [report.table(self._means(*pair), 1, markdown) for pair in groupings.items()]
            parts.append(self._summary())
        parts += [f"FAILED: {o.case}: {o.problem}" for o in self.problems]
        return "\n\n".join(parts)

    def to_json(self) -> str:
        def entry(o: Outcome) -> dict[str, object]:
            figures = {"tessera_seconds": o.ours, "rival_seconds": o.rival, "ratio": o.ratio}
            case = {"name": o.case.name, "pass": o.case.pass_, "call": str(o.case.call)}
            return {**case, **({"problem": o.problem} if o.problem else figures)}

        document = {
            "conditions": self.conditions,
            "cases": list(map(entry, self.first)),
            "timed_again": list(map(entry, self.again)),
        }
        return json.dumps(document, indent=2) + "\n"

"""The ratios of the comparison as a chart in SVG, from its JSON."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.sax.saxutils import escape

from benchmarks.comparison.row import Pass

# The ratio of each row's passes.
type Ratios = dict[str, dict[Pass, float]]

# In pixels.
_LABELS, _PLOT, _MARGIN, _LINE, _HEADER = 270, 500, 30, 15, 76

# Told apart by colour and, for those who cannot, by fill.
_MARKS = {
    "forward or inference": 'fill="#0969da"',
    "with gradients": 'fill="none" stroke="#bc4c00" stroke-width="2"',
}


def read(text: str) -> tuple[Ratios, str]:
    """The rows whose rival is PyTorch and whose results agreed, and a line on the conditions."""
    document = json.loads(text)
    ratios: Ratios = {}
    for row in document["rows"]:
        if not 0 < row["ratio"] < math.inf:
            raise ValueError(f"{row['name']} has a ratio of {row['ratio']}")
        if Pass(row["pass"]).is_first_call:  # it times a compiler, and would dwarf the rest
            continue
        if not row["disagreement"] and not row["rival"].startswith("Tessera"):
            ratios.setdefault(row["name"], {})[Pass(row["pass"])] = row["ratio"]
    conditions = [document["conditions"][key] for key in ("Processor", "Device", "Rival")]
    return ratios, "; ".join(conditions)


def read_files(files: Sequence[Path]) -> tuple[Ratios, str]:
    """A later run replaces the passes that it repeats. The conditions are those of the first."""
    merged: Ratios = {}
    captions = []
    for file in files:
        try:
            ratios, caption = read(file.read_text())
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ValueError(f"cannot read {file} as the output of --json: {error!r}") from error
        captions.append(caption)
        for name, passes in ratios.items():
            merged.setdefault(name, {}).update(passes)
    return merged, captions[0]


def _text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def _rule(x1: float, y1: float, x2: float, y2: float, colour: str) -> str:
    return f'<path d="M{x1:.1f} {y1}L{x2:.1f} {y2}" stroke="{colour}"/>'


def _mark(x: float, y: float, style: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y}" r="3.5" {style}/>'


def to_svg(ratios: Mapping[str, Mapping[Pass, float]], caption: str) -> str:
    """A line for each row, the best first, and a mark for each pass on a logarithmic axis."""
    if not ratios:
        raise ValueError("there is no row to draw")
    powers = {name: list(map(math.log2, passes.values())) for name, passes in ratios.items()}
    low = min(-1, math.floor(min(map(min, powers.values()))))
    high = max(1, math.ceil(max(map(max, powers.values()))))
    width, bottom = _LABELS + _PLOT + _MARGIN, _HEADER + _LINE * len(ratios)

    def place(power: float) -> float:
        return _LABELS + _PLOT * (power - low) / (high - low)

    parts = [
        '<rect width="100%" height="100%" fill="white"/>',
        _text(10, 18, "PyTorch's time divided by Tessera's: right of 1x, Tessera is faster"),
        _text(10, 34, caption),
    ]
    for i, (meaning, style) in enumerate(_MARKS.items()):
        parts += [_mark(14 + 140 * i, 48, style), _text(24 + 140 * i, 52, meaning)]
    for power in range(low, high + 1):
        x, label = place(power), f"{2.0**power:g}x"
        parts.append(_rule(x, _HEADER, x, bottom, "#d0d7de" if power else "black"))
        parts += [_text(x, y, label, "middle") for y in (_HEADER - 4, bottom + 13)]
    for i, name in enumerate(sorted(ratios, key=lambda n: -sum(powers[n]) / len(powers[n]))):
        y = _HEADER + _LINE * (i + 0.5)
        parts.append(_text(_LABELS - 8, y + 4, name, "end"))
        parts.append(_rule(_LABELS, y, place(max(powers[name])), y, "#eaeef2"))
        for pass_, ratio in ratios[name].items():
            style = list(_MARKS.values())[pass_.has_gradients]
            parts.append(_mark(place(math.log2(ratio)), y, style))
    size = f'width="{width}" height="{bottom + 22}" viewBox="0 0 {width} {bottom + 22}"'
    font = 'font-family="sans-serif" font-size="11"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>'
    return "\n".join([opening, *parts, "</svg>\n"])

"""Fits the minimax approximations of this folder, and prints a header of coefficients.

    python3 core/math/fit_coefficients.py > core/math/coefficients.h
    python3 core/math/fit_coefficients.py --inverse > core/math/inverse_coefficients.h

Format the result like any other source file.
"""

import argparse
import dataclasses
import decimal
import itertools
import math
import struct
from collections.abc import Callable
from decimal import Decimal

decimal.getcontext().prec = 70

Function = Callable[[Decimal], Decimal]

ONE = Decimal(1)
PI = Decimal("3.141592653589793238462643383279502884197169399375105820974944592307816")
LN2 = Decimal(2).ln()
GRID_POINTS = 1000
EXCHANGES = 12


def horner(coefficients: list[Decimal], x: Decimal) -> Decimal:
    total = Decimal(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def series(coefficient: Callable[[int], Decimal]) -> Function:
    """The power series with these coefficients, for small arguments."""
    coefficients = [coefficient(k) for k in range(40)]
    return lambda x: horner(coefficients, x)


def scaled_tail(a: Decimal) -> Decimal:
    """Phi(-a) exp(a^2 / 2), by a series near zero and a continued fraction beyond."""
    if a < 6:
        term = total = a
        for k in range(3, 400, 2):
            term *= a * a / k
            total += term
        return (a * a / 2).exp() / 2 - total / (2 * PI).sqrt()
    fraction = a
    for k in range(200, 0, -1):
        fraction = a + k / fraction
    return 1 / (fraction * (2 * PI).sqrt())


def scaled_erfc(a: Decimal) -> Decimal:
    """erfc(a) exp(a^2)."""
    return 2 * scaled_tail(a * Decimal(2).sqrt())


def atan_remainder(z: Decimal) -> Decimal:
    """(atan(t) - t) / t^3 for z = t^2, by Euler's series, which converges at 1 too."""
    term = total = 1 / (1 + z)
    for k in range(2, 300, 2):
        term *= k * z / ((k + 1) * (1 + z))
        total += term
    return (total - 1) / z


def solve(rows: list[list[Decimal]]) -> list[Decimal]:
    """Solves the linear system whose last column is the right-hand side."""
    for i in range(len(rows)):
        _, best = max((abs(rows[r][i]), r) for r in range(i, len(rows)))
        rows[i], rows[best] = rows[best], rows[i]
        pivot = [value / rows[i][i] for value in rows[i]]
        rows = [[a - row[i] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[i] = pivot
    return [row[-1] for row in rows]


def alternating_extrema(errors: list[Decimal], count: int) -> list[int]:
    """Where `count` consecutive runs of errors of one sign have their peaks."""
    runs = itertools.groupby(range(len(errors)), key=lambda i: errors[i] > 0)
    peaks = [max(run, key=lambda i: abs(errors[i])) for _, run in runs]
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


@dataclasses.dataclass
class Fit:
    """P(x) / Q(x) for `function` on [low, high], with the least error in units of `unit`."""

    name: str
    comment: str
    function: Function
    low: float
    high: float
    degree: int
    denominator_degree: int = 0
    unit: Function = lambda _: ONE

    def remez(self) -> tuple[list[Decimal], list[Decimal]]:
        """Returns P and Q, lowest power first, with Q(0) = 1."""
        steps = [(1 - math.cos(math.pi * (i + 0.5) / GRID_POINTS)) / 2 for i in range(GRID_POINTS)]
        if self.denominator_degree:
            steps = [step / (8 - 7 * step) for step in steps]  # the extrema crowd near `low`
        grid = [Decimal(self.low + (self.high - self.low) * step) for step in steps]
        points = [(x, self.function(x), self.unit(x)) for x in grid]

        count = self.degree + self.denominator_degree + 2
        nodes = [i * (GRID_POINTS - 1) // (count - 1) for i in range(count)]
        p, q = [ONE], [ONE]
        for _ in range(EXCHANGES):
            # P - f Q = +-error * unit * Q is linear once the Q on the right is the previous one.
            for _ in range(4):
                rows = []
                for i, (x, f, unit) in enumerate(points[node] for node in nodes):
                    row = [x**k for k in range(self.degree + 1)]
                    row += [-f * x**k for k in range(1, self.denominator_degree + 1)]
                    rows.append([*row, (-1) ** i * unit * horner(q, x), f])
                solution = solve(rows)
                p, q = (
                    solution[: self.degree + 1],
                    [ONE, *solution[self.degree + 1 : -1]],
                )
            errors = [(horner(p, x) / horner(q, x) - f) / unit for x, f, unit in points]
            nodes = alternating_extrema(errors, count)
        return p, q


def fits(single: bool) -> list[Fit]:
    """The approximations for float, or else for double."""
    log_range = 0.0295  # s^2 for s = (m - 1) / (m + 1) and m = sqrt(2)
    angle_range = 0.64  # a little over (pi / 4)^2: a rounded product chooses the quadrant
    result = [
        Fit(
            "Expm1",
            "exp(r) - 1 = r + r^2 P(r), for |r| <= log(2) / 2.",
            series(lambda k: ONE / math.factorial(k + 2)),
            low=-0.347,
            high=0.347,
            degree=4 if single else 10,
        ),
        Fit(
            "Exp2",
            "2^f = 1 + f P(f), for |f| <= 1/2.",
            series(lambda k: LN2 ** (k + 1) / math.factorial(k + 1)),
            low=-0.5,
            high=0.5,
            degree=4 if single else 10,
            unit=lambda f: (f * LN2).exp() / (abs(f) + Decimal("0.02")),
        ),
        Fit(
            "Log",
            "log((1 + s) / (1 - s)) = 2s + s^3 P(s^2), for |s| <= 3 - sqrt(8).",
            series(lambda k: 2 * ONE / (2 * k + 3)),
            low=0,
            high=log_range,
            degree=2 if single else 6,
        ),
        Fit(
            "Sin",
            "sin(r) = r + r^3 P(r^2), for |r| <= pi / 4.",
            series(lambda k: -((-ONE) ** k) / math.factorial(2 * k + 3)),
            low=0,
            high=angle_range,
            degree=2 if single else 5,
            unit=lambda z: 1 / z,
        ),
        Fit(
            "Cos",
            "cos(r) = 1 + r^2 P(r^2), for |r| <= pi / 4.",
            series(lambda k: -((-ONE) ** k) / math.factorial(2 * k + 2)),
            low=0,
            high=angle_range,
            degree=3 if single else 6,
        ),
        Fit(
            "NormalTail",
            "Phi(-a) = exp(-a^2 / 2) P(a) / Q(a), from 0 until the exponential underflows.",
            scaled_tail,
            low=0,
            high=13.3 if single else 37.7,
            degree=3 if single else 9,
            denominator_degree=4 if single else 10,
            # Exact at 0, and looser where the rounding of a^2 costs more anyway.
            unit=lambda a: scaled_tail(a) * (1 + a * a / 2) * min(ONE, 100 * a),
        ),
        Fit(
            "Erfc",
            "erfc(a) = exp(-a^2) P(a) / Q(a), from 0 until it underflows.",
            scaled_erfc,
            low=0,
            high=10.1 if single else 27.3,
            degree=4 if single else 10,
            denominator_degree=5 if single else 11,
            unit=lambda a: scaled_erfc(a) * min(ONE, 100 * a),  # exact at 0
        ),
    ]
    wide_log = Fit(
        "WideLog",
        "log((1 + s) / (1 - s)) = 2s + 2/3 s^3 + s^5 P(s^2), to 64 bits.",
        series(lambda k: 2 * ONE / (2 * k + 5)),
        low=0,
        high=log_range,
        degree=7,
    )
    return result if single else [*result, wide_log]


def inverse_fits(single: bool) -> list[Fit]:
    """Likewise, for the inverse trigonometric functions."""
    return [
        Fit(
            "Asin",
            "asin(s) = s + s^3 P(s^2), for |s| <= 1/2.",
            series(lambda k: ONE * math.comb(2 * k + 2, k + 1) / (4 ** (k + 1) * (2 * k + 3))),
            low=0,
            high=0.25,
            degree=4 if single else 11,
            unit=lambda z: 1 / (z + Decimal("0.01")),
        ),
        Fit(
            "Atan",
            f"atan(t) = t + t^3 P(t^2){'' if single else ' / Q(t^2)'}, for |t| <= 1.",
            atan_remainder,
            low=0,
            high=1,
            degree=7 if single else 6,
            denominator_degree=0 if single else 6,
            unit=lambda z: 1 / (z + Decimal("0.01")),
        ),
    ]


def declaration(name: str, coefficients: list[Decimal], single: bool) -> str:
    values = [float(coefficient) for coefficient in coefficients]
    if single:
        texts = [f"{struct.unpack('f', struct.pack('f', value))[0]:.8e}F" for value in values]
    else:
        texts = [f"{value:.16e}" for value in values]
    element = "float" if single else "double"
    return f"  static constexpr {element} k{name}[] = {{{', '.join(texts)}}};"


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints a header of minimax coefficients.")
    parser.add_argument("--inverse", action="store_true", help="those of asin and atan")
    inverse = parser.parse_args().inverse
    name = "InverseCoefficients" if inverse else "Coefficients"

    print("// Minimax coefficients, lowest power first. Written by fit_coefficients.py.\n")
    print("#pragma once\n")
    print("namespace tessera::internal::math {\ninline namespace TESSERA_ISA {\n")
    print(f"template <typename T>\nstruct {name};\n")
    for single in (True, False):
        print(f"template <>\nstruct {name}<{'float' if single else 'double'}> {{")
        for fit in inverse_fits(single) if inverse else fits(single):
            p, q = fit.remez()
            print(f"  // {fit.comment}")
            print(declaration(fit.name, p, single))
            if fit.denominator_degree:
                print(declaration(fit.name + "Denominator", q, single))
        print("};\n")
    print("}  // namespace TESSERA_ISA\n}  // namespace tessera::internal::math")


if __name__ == "__main__":
    main()

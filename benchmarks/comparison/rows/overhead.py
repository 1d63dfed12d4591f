"""Calls on four elements, from C++."""

from benchmarks.comparison.row import NativeRow, Pass, Target

ROWS = [
    NativeRow("add from C++", "add", {Pass.FORWARD: Target(5)}),
    NativeRow("sum(a * b) from C++", "backward", {Pass.BACKWARD: Target(5)}),
]

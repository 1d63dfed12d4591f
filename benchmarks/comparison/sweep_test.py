"""What the sweep draws, and its report from made-up timings."""

import json
import math
import os
import re
import runpy
import signal
import statistics
import unittest

from benchmarks.comparison.isolation import run_batch_in_child
from benchmarks.comparison.programs import runfile
from benchmarks.comparison.row import Pass
from benchmarks.comparison.sweep.case import Layout
from benchmarks.comparison.sweep.outcome import Outcome, Sweep, suspects
from benchmarks.comparison.sweep.recipes import FAMILIES, case_named, draw_case

OPERATORS = runpy.run_path(str(runfile("ops/index.bzl")))["OPERATORS"]
CASES = [draw_case(family, 5, number) for family in FAMILIES for number in range(200)]


def elements(case):
    return max((math.prod(x.shape) for x in case.call.operands), default=1)


class DrawingTest(unittest.TestCase):
    def test_every_family_is_drawn_from_its_own_operators(self):
        self.assertEqual(set(FAMILIES), {entry["family"] for entry in OPERATORS.values()})
        for case in CASES:
            name = "index" if case.call.operator == "getitem" else case.call.operator
            self.assertEqual(OPERATORS[name]["family"], case.family, str(case))

    def test_a_name_gives_its_case_and_a_seed_other_ones(self):
        self.assertEqual([case_named(case.name) for case in CASES], CASES)
        others = [draw_case(case.family, 6, case.number) for case in CASES]
        self.assertLess(sum(a.call == b.call for a, b in zip(CASES, others, strict=True)), 5)
        for name in ("softmax", "softmax/0/x", "sofmax/0/1"):
            with self.assertRaisesRegex(ValueError, "expected a case such as"):
                case_named(name)

    def test_tensors_are_neither_empty_nor_huge(self):
        for case in CASES:
            self.assertTrue(all(n > 0 for x in case.call.operands for n in x.shape), str(case))
            self.assertLess(elements(case), 2**24, str(case))

    def test_scale_multiplies_the_elements(self):
        growth = [elements(case_named(case.name, 10)) / elements(case) for case in CASES]
        self.assertAlmostEqual(statistics.median(growth), 10, delta=1)

    def test_awkward_calls_are_drawn(self):
        self.assertEqual({case.dtype for case in CASES}, {"float32", "float64", "bfloat16"})
        self.assertEqual({case.layout for case in CASES}, set(Layout))
        self.assertEqual({case.pass_ for case in CASES}, {Pass.FORWARD, Pass.BACKWARD})
        text = "\n".join(map(str, CASES))
        for pattern in [
            r"interpolate\(\w+\[1x1x",
            r"interpolate\(\w+\[\d+x3x.*antialias=True",
            r"grid_sample.*rotated 90, mode='bicubic'",
            r"with backward grid_sample.*'reflection'",
            r"topk.* equal",
        ]:
            self.assertTrue(re.search(pattern, text), pattern)


class CrashTest(unittest.TestCase):
    def results(self, crashes):
        def doubled(batch):
            items = list(batch)
            if crashes(items):
                os._exit(3)
            return [2 * item for item in items]

        results = run_batch_in_child(doubled, range(7), patience=600)
        return ["crash" if "code 3" in str(result) else result for result in results]

    def test_only_the_case_that_crashes_is_lost(self):
        self.assertEqual(self.results(lambda items: 4 in items), [0, 2, 4, 6, "crash", 10, 12])

    def test_a_crash_that_takes_two_cases_is_not_forgotten(self):
        for second in range(3, 7):
            expected = ["crash" if item == second else 2 * item for item in range(7)]
            self.assertEqual(self.results({0, second}.issubset), expected)

    def test_only_the_case_that_hangs_is_lost(self):
        def doubled(items):
            return [signal.pause() if item == 4 else 2 * item for item in items]

        results = run_batch_in_child(doubled, range(7), patience=2)
        self.assertEqual(results[:4] + results[5:], [0, 2, 4, 6, 10, 12])
        self.assertEqual(str(results[4]), "it did not finish in 2 s")


def outcome(name, ratio):
    return Outcome(case_named(name), 1e-3, ratio * 1e-3)


class ReportTest(unittest.TestCase):
    first = (
        outcome("copy/0/0", 8),
        outcome("copy/0/1", 0.5),
        outcome("warp/0/0", 0.25),
        outcome("warp/0/1", 16),
        Outcome(case_named("warp/0/2"), problem="tensor 0 differs"),
    )
    sweep = Sweep({"Device": "cpu"}, first, [outcome("warp/0/0", 4), outcome("copy/0/1", 0.6)])

    def test_every_miss_is_timed_again(self):
        names = ["warp/0/0", "copy/0/1", "copy/0/0"]
        self.assertEqual([case.name for case in suspects(self.first, 1)], names[:2])
        self.assertEqual([case.name for case in suspects(self.first, 3)], names)

    def test_the_second_timing_decides_the_worst_but_not_the_means(self):
        text = self.sweep.to_text(markdown=True)
        self.assertRegex(text, r"\| copy/0/1 \|.* 600 us \| 1.00 ms \| 0.60x \|.*\n\| warp/0/0 ")
        self.assertIn("| copy | 2 | 2.00x | 0.60x | 1 |\n| warp | 2 | 2.00x | 4.00x | 0 |", text)
        self.assertIn("Geometric mean of 4 cases: 2.00x (target 2x). Under 0.9x: 1 ", text)
        self.assertRegex(text, "FAILED: warp/0/2 .*: tensor 0 differs")

    def test_cases_that_are_named_have_no_means(self):
        text = Sweep({}, [], self.first[:1]).to_text(markdown=False)
        self.assertIn("8.00x", text)
        self.assertNotIn("mean", text)

    def test_json(self):
        document = json.loads(self.sweep.to_json())
        self.assertEqual(
            [case.get("ratio") for case in document["cases"]], [8, 0.5, 0.25, 16, None]
        )
        self.assertEqual(len(document["timed_again"]), 2)


if __name__ == "__main__":
    unittest.main()

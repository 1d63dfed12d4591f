"""Verdicts and tables, from made-up timings."""

import json
import os
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from benchmarks.comparison import chart, grid_summary, machine, report
from benchmarks.comparison.grid_summary import Form, Samples
from benchmarks.comparison.results import MIB, Footprint, Result, Timing, geometric_mean
from benchmarks.comparison.row import Pass, Target


def result(ratio, target, group="row", peak_bytes=0, **fields):
    ours = Timing("Tessera", [0.5e-3, 1e-3, 9e-3], peak_bytes)
    rivals = [Timing("slow", [1], 10 * MIB), Timing("fast", [ratio * 1e-3], 50 * MIB)]
    return Result("a * b", Pass.FORWARD, (2, 3), target, group, ours, rivals, **fields)


def grid(*microseconds):
    """Takes the times of index and gather for each shape."""
    seconds = {
        (n, 1, 1): {Form.INDEX: [index * 1e-6], Form.GATHER: [gather * 1e-6]}
        for n, (index, gather) in enumerate(microseconds, start=1)
    }
    return Samples("", seconds, 0)


class GridTest(unittest.TestCase):
    ours = grid((0.5, 2), (8, 4))
    rivals = (grid((20, 30), (9, 5)), grid((30, 12.8), (9, 6)))

    def test_the_slower_form_meets_the_fastest_rival(self):
        self.assertAlmostEqual(grid_summary.slower_form(self.ours).median * 1e6, 4)
        self.assertAlmostEqual(grid_summary.faster_form(self.rivals).median * 1e6, 8)

    def test_single_shapes_can_miss_the_target(self):
        behind, apart = grid_summary.misses(self.ours, self.rivals, margin=0.1)
        self.assertEqual(behind, "slower than PyTorch's faster form at 2x1x1 (1.60x)")
        self.assertEqual(apart, "index is over 10% slower than gather at 2x1x1 (2.00x)")
        self.assertEqual(grid_summary.misses(self.ours, self.rivals, margin=1.5), [behind])
        self.assertFalse(result(9, Target(2), misses=[behind]).is_met)

    def test_a_change_of_speed_between_runs_is_no_miss(self):
        def misses(index):
            ours = Samples("", {(1, 1, 1): {Form.INDEX: index, Form.GATHER: [2, 2, 2, 3, 3]}}, 0)
            return grid_summary.misses(ours, [grid((9e6, 9e6))], margin=0.1)

        self.assertEqual(misses([2, 2, 3, 3, 3]), [])
        self.assertIn("(1.50x)", misses([3, 3, 3, 4.5, 3])[0])

    def test_the_forms_are_compared(self):
        line = grid_summary.details(self.ours, self.rivals)[0]
        figures = ["0.50x", "4.00x", "2.25x", "2.25x", "1.41x"]
        self.assertEqual(
            list(line.values())[1:],
            [*figures, "1", "1", "1.50 us at 1x1x1", "4.00 us at 2x1x1"],
        )


class VerdictTest(unittest.TestCase):
    def test_the_rival_gets_its_best_time_and_its_best_memory(self):
        self.assertAlmostEqual(result(3, Target(2)).ratio, 3)
        self.assertTrue(result(3, Target(2), peak_bytes=10 * MIB).is_memory_met)
        self.assertFalse(result(3, Target(2), peak_bytes=20 * MIB).is_memory_met)

    def test_targets(self):
        for measured, is_met in [
            (result(2.1, Target(2)), True),
            (result(1.9, Target(2), share_of_copy=1), False),
            (result(1, Target(2, or_copy=0.8), share_of_copy=0.81), True),
            (result(1, Target(2, or_copy=0.8), share_of_copy=0.79), False),
            (result(0.5, Target(peak=0.8), share_of_peak=0.9), True),
            (result(9, Target(2, peak=0.8), share_of_peak=0.7), False),
            (result(1.1, Target(1, copy=0.8), share_of_copy=0.81), True),
            (result(9, Target(1, copy=0.8), share_of_copy=0.79), False),
            (result(0.9, Target(1, copy=0.8), share_of_copy=1), False),
            (result(9, Target(2), disagreement="differs"), False),
            (result(0.5, Target(seconds=1.1e-3)), True),
            (result(9, Target(seconds=0.9e-3)), False),
            (result(9, Target()), None),
        ]:
            with self.subTest(measured):
                self.assertIs(measured.is_met, is_met)

    def test_each_group_counts_once_in_the_mean(self):
        counted = [result(1, Target(2)), result(4, Target(2)), result(8, Target(2), "other")]
        uncounted = [result(100, Target()), result(100, Target(2), group=None)]
        self.assertAlmostEqual(geometric_mean(counted + uncounted), 4)


class ReportTest(unittest.TestCase):
    ARGUMENTS = (
        {"Device": "cpu"},
        [result(1.5, Target(2, or_copy=0.8), share_of_copy=0.5)],
        [Footprint("size", "MB", 490, 1.5, 3)],
    )

    def test_markdown(self):
        lines = report.to_text(*self.ARGUMENTS, markdown=True).splitlines()
        self.assertIn(
            r"| a \* b | forward | 2x3 | 1.50 ms | 1.00 ms | 1.50x | 50% of copy "
            "| 2x or 80% of copy | NO | 10 / 0 |",
            lines,
        )
        self.assertIn("| size | 490 MB | 1.50 MB | 3 MB | yes |", lines)

    def test_json(self):
        (row,) = json.loads(report.to_json(*self.ARGUMENTS))["rows"]
        self.assertEqual((row["rival"], row["met"], len(row["timings"])), ("fast", False, 3))

    def test_governor_warning(self):
        with tempfile.TemporaryDirectory() as root:
            self.assertIn("unknown", machine.governor_warning(Path(root)))
            for core in os.sched_getaffinity(0):
                file = Path(root, f"cpu{core}/cpufreq/scaling_governor")
                file.parent.mkdir(parents=True)
                file.write_text("performance\n")
            self.assertIsNone(machine.governor_warning(Path(root)))
            file.write_text("powersave\n")
            self.assertIn("powersave", machine.governor_warning(Path(root)))


def run_of(*results):
    return report.to_json({"Processor": "A & B", "Device": "cpu", "Rival": "PyTorch"}, results, [])


class ChartTest(unittest.TestCase):
    def test_marks_lie_at_their_ratios(self):
        backward = replace(result(0.25, Target()), pass_=Pass.BACKWARD)
        svg = ElementTree.fromstring(
            chart.to_svg(*chart.read(run_of(result(8, Target()), backward)))
        )
        places = {text.text: text.get("x") for text in svg.findall("{*}text")}
        self.assertLessEqual({"a * b", "A & B; cpu; PyTorch"}, set(places))
        marks = [(mark.get("cx"), mark.get("fill") == "none") for mark in svg.findall("{*}circle")]
        self.assertEqual(marks[2:], [(places["8x"], False), (places["0.25x"], True)])

    def test_wrong_rows_and_those_against_tessera_are_not_drawn(self):
        own = replace(result(3, Target()), rivals=[Timing("Tessera, formula", [1], 0)])
        with self.assertRaisesRegex(ValueError, "no row to draw"):
            chart.to_svg(*chart.read(run_of(own, result(3, Target(), disagreement="differs"))))

    def test_a_first_call_is_not_drawn(self):
        first = replace(result(900, Target()), pass_=Pass.FIRST)
        ratios, _ = chart.read(run_of(result(3, Target()), first))
        self.assertEqual(list(ratios["a * b"]), [Pass.FORWARD])

    def test_a_later_run_replaces_what_it_repeats(self):
        backward = replace(result(4, Target()), pass_=Pass.BACKWARD)
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, name) for name in "ab"]
            files[0].write_text(run_of(result(1, Target()), backward))
            files[1].write_text(run_of(result(2, Target())))
            ratios, _ = chart.read_files(files)
            self.assertEqual(ratios, {"a * b": {Pass.FORWARD: 2, Pass.BACKWARD: 4}})
            for text in ("", "[]", '{"rows": [{}]}'):
                files[1].write_text(text)
                with self.assertRaisesRegex(ValueError, "cannot read .*b as the output of --json"):
                    chart.read_files(files)


if __name__ == "__main__":
    unittest.main()

"""Runs the comparison on small sizes. It looks at what is computed, not at how long that takes."""

import json
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

from benchmarks.comparison import agreement
from benchmarks.comparison.isolation import MemoryMeter, run_in_child
from benchmarks.comparison.programs import runfile
from benchmarks.comparison.results import MIB, MeasurementError


def compare(*options):
    command = [runfile("benchmarks/comparison/compare"), "--rounds=1", "--warmup=1", "--repeats=1"]
    return subprocess.run([*command, *options], capture_output=True, text=True, check=False)


class CompareTest(unittest.TestCase):
    def test_the_rows_agree(self):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "results.json")
            from_python = r"--filter=^(?!.*C\+\+|footprint|soft_margin_loss 1e[^5])"
            done = compare(from_python, "--scale=0.01", f"--json={file}")
            self.assertEqual(done.returncode, 0, done.stderr + done.stdout)
            rows = json.loads(file.read_text())["rows"]
        self.assertEqual(len(rows), len(compare(from_python, "--list").stdout.splitlines()))
        self.assertEqual({row["disagreement"] for row in rows}, {None})

    def test_one_thread_and_one_instruction_set_and_a_chart(self):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "chart.svg")
            options = ["--filter=^gelu forward", "--scale=0.01", "--threads=1", "--cpu=baseline"]
            done = compare(*options, f"--chart={file}")
            self.assertEqual(done.returncode, 0, done.stderr + done.stdout)
            self.assertIn("TESSERA_CPU=baseline, ATEN_CPU_CAPABILITY=default", done.stdout)
            self.assertRegex(file.read_text(), "(?s)cpu, 1 threads.*>gelu<")

    def test_scaling_times_a_row_in_four_ways(self):
        done = compare("--scaling", "--filter=^softmax", "--scale=0.1")
        self.assertEqual(done.returncode, 0, done.stderr + done.stdout)
        line = re.search(r"with backward .* \S+x +(\d+) to (\d+) +\S+x +\S+x$", done.stdout)
        self.assertGreater(int(line[2]), 4 * int(line[1]))

    def test_the_cases_of_the_sweep_agree(self):
        command = [runfile("benchmarks/comparison/sweep_main"), "--cases=6", "--scale=0.1"]
        done = subprocess.run([*command, "--rounds=1"], capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stderr + done.stdout)
        self.assertIn("Geometric mean of", done.stdout)

    def test_the_sweep_explains_a_missing_gpu(self):
        command = [runfile("benchmarks/comparison/sweep_main"), "--device=cuda:200"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 2)
        self.assertIn("cannot use cuda:200", done.stderr)

    def test_bad_options_are_explained(self):
        for options, message in [
            (["--filter=nothing"], "no row matches 'nothing'"),
            (["--filter=mm", "--size=4"], "--size must have 3 extents"),
            (["--threads=0"], "expected a positive integer"),
            (["--device=gpu"], "expected cpu, cuda or cuda:N"),
            (["--device=cuda:200"], "cannot use cuda:200"),
            (["--cpu=neon"], "this processor has baseline"),
            (["--from-json=run.json"], "--from-json needs --chart"),
            (["--scaling", "--size=4"], "--scaling is for the CPU"),
            (["--pin=99999"], "expected cores among"),
        ]:
            done = compare(*options)
            self.assertNotEqual(done.returncode, 0)
            self.assertIn(message, done.stderr)

    def test_one_wrong_element_is_found(self):
        right = np.linspace(-1, 1, 100_000, dtype=np.float32)
        self.assertIsNone(agreement.disagreement([right + 1e-6], [right], 1e-3, 0))
        for value in (0.99, np.nan):
            wrong = right.copy()
            wrong[-1] = value
            self.assertIn("1 of the 100000", agreement.disagreement([wrong], [right], 1e-3, 0))

    def test_a_child_reports_its_own_peak_and_its_errors(self):
        inherited = np.ones(64 * MIB, np.uint8)

        def peak_of_a_temporary():
            meter = MemoryMeter()
            inherited[: 40 * MIB].copy()
            return meter.peak_bytes()

        self.assertAlmostEqual(run_in_child(peak_of_a_temporary) / MIB, 40, delta=3)
        with self.assertRaisesRegex(MeasurementError, "ZeroDivisionError"):
            run_in_child(lambda: 1 / 0)


if __name__ == "__main__":
    unittest.main()

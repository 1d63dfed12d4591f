"""Usage: jobs_test MPIRUN FAULTY_JOB SPATIAL_TRANSFORMER

How whole jobs end: those in which something goes wrong, and the example.
"""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from tests.parallel.launch import launch

MPIRUN, FAULTY_JOB, EXAMPLE = sys.argv[1:4]


class Job(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def succeeds(self, ranks, *command):
        status, output = launch(MPIRUN, [list(command)] * ranks)
        self.assertEqual(status, 0, output)
        return output

    def fails(self, ranks, *command):
        status, output = launch(MPIRUN, [list(command)] * ranks)
        self.assertNotEqual(status, 0, output)
        return output


class Faults(Job):
    def fault(self, ranks, name):
        return self.fails(ranks, FAULTY_JOB, name, str(self.folder / f"{name}{ranks}"))

    def saved_step(self, ranks, name):
        """Resumes alone, which also compares the weights with those of the saved step."""
        command = [FAULTY_JOB, "resume", self.folder / f"{name}{ranks}"]
        return int(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    def test_a_parameter_without_a_gradient_is_named(self):
        for ranks in (2, 3):
            self.assertIn(f'no gradient for "p1" on rank {ranks - 1}', self.fault(ranks, "unused"))

    def test_models_that_differ_do_not_start(self):
        for ranks in (2, 3):
            self.assertIn(f'rank {ranks - 1} has the parameter "p3"', self.fault(ranks, "differs"))
            self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_rank_that_dies_ends_the_job_and_the_checkpoint_is_whole(self):
        for ranks, name in [(2, "killed"), (3, "killed"), (2, "exits_1"), (3, "killed_saving")]:
            with self.subTest(ranks=ranks, name=name):
                self.fault(ranks, name)
                self.assertEqual(self.saved_step(ranks, name), 3)
        self.assertEqual(len(list(self.folder.glob(".tessera-*.tmp"))), 1)  # the unfinished save

    def test_a_rank_that_ends_early_is_named(self):
        for ranks, name in [(3, "returns"), (2, "exits_0"), (2, "finalizes")]:
            with self.subTest(name=name):
                self.assertIn(f"rank {ranks - 1} has ended", self.fault(ranks, name))
                self.assertEqual(self.saved_step(ranks, name), 3)

    def test_the_program_may_start_and_end_mpi_itself(self):
        self.succeeds(2, FAULTY_JOB, "own_mpi", str(self.folder / "own_mpi2"))
        self.assertEqual(self.saved_step(2, "own_mpi"), 6)

    def test_the_launcher_of_another_mpi_is_refused(self):
        alone = {"PMI_SIZE": "2", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self"}
        alone |= {"HOME": str(self.folder), "TMPDIR": str(self.folder)}
        command = [FAULTY_JOB, "none", self.folder / "unwritten"]
        job = subprocess.run(command, env=os.environ | alone, capture_output=True, text=True)
        self.assertEqual(job.returncode, 1, job.stderr)
        self.assertIn("2 ranks were started, but MPI finds one", job.stderr)


class SpatialTransformer(Job):
    def command(self, name, *options):
        return [EXAMPLE, f"--checkpoint={self.folder / name}", *options]

    def test_it_learns_on_two_ranks_and_reports_once(self):
        output = self.succeeds(2, *self.command("run", "--epochs=6"))
        (accuracy,) = re.findall(r"complete, with a test accuracy of ([\d.]+)%", output)
        self.assertGreater(float(accuracy), 98)

    def test_it_resumes_bit_for_bit_on_three_ranks(self):
        self.succeeds(3, *self.command("whole", "--epochs=2"))
        self.assertIn(
            "Stopped", self.succeeds(3, *self.command("parts", "--epochs=2", "--stop-after=1"))
        )
        self.assertIn("Resumed", self.succeeds(3, *self.command("parts", "--epochs=2")))
        self.assertEqual((self.folder / "whole").read_bytes(), (self.folder / "parts").read_bytes())

    def test_it_refuses_a_checkpoint_that_some_ranks_cannot_see(self):
        subprocess.run(self.command("here", "--epochs=2", "--stop-after=1"), check=True)
        commands = [self.command(name, "--epochs=2") for name in ("here", "elsewhere")]
        status, output = launch(MPIRUN, commands)
        self.assertEqual(status, 1, output)
        self.assertIn("all ranks must see the same checkpoint", output)


unittest.main(argv=sys.argv[:1], verbosity=2)

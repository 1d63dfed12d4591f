"""Usage: on_ranks_test MPIRUN PROGRAM RANKS

Runs a GoogleTest program as a job. It passes if every rank does, and rank 0 writes the report.
"""

import os
import sys

from tests.parallel.launch import launch

mpirun, program, ranks = sys.argv[1:]
report = [f"--gtest_output=xml:{path}" for path in [os.environ.get("XML_OUTPUT_FILE")] if path]
others = [[program, "--gtest_brief"]] * (int(ranks) - 1)
os.environ["EXPECTED_RANKS"] = ranks
status, output = launch(mpirun, [[program, *report], *others])
print(output)
sys.exit(status)

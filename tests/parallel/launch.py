"""Starts ranks on this machine, where they talk through shared memory.

mpirun itself listens on every interface, and has no option for loopback alone. So the tests are
tagged block-network, which leaves their sandbox no other.
"""

import os
import subprocess
import tempfile

OPTIONS = [
    *("--allow-run-as-root", "--oversubscribe", "--bind-to", "none"),
    *("--mca", "pml", "ob1", "--mca", "btl", "self,sm", "--mca", "coll", "^ucc,hcoll"),
    *("--mca", "mpi_yield_when_idle", "1"),  # other tests run beside these
]

PATIENCE_SECONDS = 120


def launch(mpirun: str, commands: list[list[str]]) -> tuple[int, str]:
    """Runs a rank for each command. Returns mpirun's exit status, and all that was printed.

    A job that hangs is ended, and raises.
    """
    words = [mpirun, *OPTIONS]
    for command in commands:
        words += ["-n", "1", *command, ":"]
    # Each rank would take the files that Bazel names there for its own.
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in ("XML_OUTPUT_FILE", "TEST_PREMATURE_EXIT_FILE")
    }
    with tempfile.TemporaryDirectory() as session:
        # Open MPI names its shared memory after mpirun's process id. That is the same in each of
        # Bazel's sandboxes, so in /dev/shm two tests would write to each other's.
        folders = ("HOME", "TMPDIR", "OMPI_MCA_btl_sm_backing_directory")
        job = subprocess.Popen(
            words[:-1],
            env=environment | dict.fromkeys(folders, session),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        try:
            output, _ = job.communicate(timeout=PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            job.terminate()  # unlike a kill, this lets mpirun end the ranks
            raise TimeoutError("the job hangs after:\n" + job.communicate()[0]) from None
    return job.returncode, output

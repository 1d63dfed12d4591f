"""Runs the steps that are named, or all. A failure does not stop the others."""

import fcntl
import sys
import time
import traceback

from tests.install.project import WORK
from tests.install.steps import STEPS


def main(names):
    if unknown := [name for name in names if name not in STEPS]:
        sys.exit(f"There is no step {unknown[0]}. The steps are: {' '.join(STEPS)}")
    WORK.mkdir(exist_ok=True)
    summary = []
    failed = 0
    with (WORK / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for name in names:
            print(f"=== {name}", flush=True)
            start, verdict = time.monotonic(), "ok"
            try:
                STEPS[name]()
            except Exception:
                traceback.print_exc()
                verdict, failed = "FAILED", failed + 1
            summary.append(f"{name:<14} {verdict:<7} {time.monotonic() - start:5.0f} s")
    print("", *summary, f"{len(names) - failed} passed, {failed} failed", sep="\n")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(STEPS)))

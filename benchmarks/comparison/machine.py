"""The machine's limits, and the conditions under which a run takes place."""

import functools
import os
import platform
import re
from pathlib import Path

from benchmarks.comparison.programs import output_of, runfile


def _limit(*arguments: object) -> float:
    return float(output_of(runfile("benchmarks/comparison/machine_limits"), *arguments))


def fma_peak() -> float:
    """Float32 operations per second."""
    return _limit("fma")


@functools.cache
def copy_rate(size_bytes: int) -> float:
    """Bytes read plus written per second, by threads that share one memcpy of that size."""
    return _limit("copy", max(1, size_bytes))


def _processor_fields() -> dict[str, str]:
    text = Path("/proc/cpuinfo").read_text()
    return dict(re.findall(r"^(model name|cpu family|model|flags)\s*: (.*)$", text, re.MULTILINE))


def instruction_sets() -> list[str]:
    """Those of Tessera's that this processor has."""
    flags = _processor_fields().get("flags", "").split()
    wider = {"avx2": "avx2", "avx512": "avx512bw"}
    return ["baseline", *(name for name, flag in wider.items() if flag in flags)]


def processor() -> str:
    fields = _processor_fields()
    if len(fields) < 4:
        return platform.machine()
    vectors = [flag for flag in ("avx2", "avx512f") if flag in fields["flags"].split()]
    details = ", ".join([f"family {fields['cpu family']}", f"model {fields['model']}", *vectors])
    return f"{fields['model name']} ({details})"


def governor_warning(root: Path = Path("/sys/devices/system/cpu")) -> str | None:
    """Says so unless every core in use is held at full speed."""
    files = [root / f"cpu{core}/cpufreq/scaling_governor" for core in os.sched_getaffinity(0)]
    governors = {file.read_text().strip() if file.exists() else "unknown" for file in files}
    if others := governors - {"performance"}:
        return f"the CPU governor is {', '.join(sorted(others))}, not performance: times may vary"
    return None

"""What the comparison and the sweep do before they measure."""

import importlib.metadata
import os
import sys

import tessera

from benchmarks.comparison import machine

# What holds each part of PyTorch to one of Tessera's instruction sets.
_PYTORCH_LIMITS = {
    "ATEN_CPU_CAPABILITY": {"baseline": "default", "avx2": "avx2", "avx512": "avx512"},
    "ONEDNN_MAX_CPU_ISA": {"baseline": "SSE41", "avx2": "AVX2", "avx512": "AVX512_CORE_BF16"},
    "MKL_ENABLE_INSTRUCTIONS": {"baseline": "SSE4_2", "avx2": "AVX2", "avx512": "AVX512_E3"},
}


def progress(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)


def claim_cores(threads: int | None, pin: frozenset[int] | None) -> int:
    """Pins this process and those it starts, and returns the threads that they all use."""
    if pin:
        os.sched_setaffinity(0, pin)
    threads = threads or tessera.get_num_threads()
    for library in ("TESSERA", "OMP", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = str(threads)
    return threads


def limit_instructions(name: str | None) -> None:
    """For both libraries, here and in the programs that this starts, before either has run."""
    if name:
        os.environ["TESSERA_CPU"] = name
        os.environ.update({variable: values[name] for variable, values in _PYTORCH_LIMITS.items()})


def conditions(device: str, threads: int, pin: frozenset[int] | None) -> dict[str, str]:
    pinned = f", pinned to cores {sorted(pin)}" if pin else ""
    version = importlib.metadata.version("torch")
    found = {
        "Processor": machine.processor(),
        "Device": f"{device}, {threads} threads{pinned}",
        "Rival": f"PyTorch {version}, the faster of two allocators",
    }
    if device != "cpu":
        found["GPU"] = tessera.cuda.get_device_name(device)
        found["Rival"] = f"PyTorch {version}, with cudnn.benchmark and without TF32"
    variables = ["TESSERA_CPU", *_PYTORCH_LIMITS]
    if limits := [f"{name}={value}" for name in variables if (value := os.environ.get(name))]:
        found["Instructions"] = ", ".join(limits)
    if warning := machine.governor_warning():
        found["Warning"] = warning
    return found

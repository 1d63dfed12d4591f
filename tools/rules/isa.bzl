"""The instruction sets that CPU kernels are compiled for. core/internal/isa.h chooses one at run time."""

_AVX2 = ["-mavx2", "-mfma", "-mf16c", "-mbmi", "-mbmi2"]

# Name (the tag type in core/internal/isa.h) to x86-64 flags. Other processors get `Baseline` alone.
INSTRUCTION_SETS = {
    "Baseline": ["-msse4.2"],
    "Avx2": _AVX2,
    "Avx512": _AVX2 + ["-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"],
}

def on_x86_64(values):
    """Returns `values` when building for x86-64, and an empty list otherwise."""
    return select({Label("//tools/rules:x86_64"): values, "//conditions:default": []})

def isa_copts(isa):
    """Returns the compiler options for one instruction set's copy of a kernel file."""
    return on_x86_64(INSTRUCTION_SETS[isa]) + [
        "-O2",  # in every mode: an unoptimised kernel leaks inline functions and is useless
        "-fno-math-errno",
        "-fno-stack-protector",
        "-U_FORTIFY_SOURCE",
        "-Wno-psabi",
        "-DTESSERA_ISA=" + isa,
        "-DEigen=Eigen" + isa,  # each copy gets Eigen symbols of its own
    ]

"""Has write_cases export a group of models, and holds ONNX Runtime's results to Tessera's."""

import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

RUNFILES = Path(os.environ["TESSERA_RUNFILES"])
PROGRAM = RUNFILES / "tests/onnx/write_cases"

# An element may be off by so much of itself, and so much of the largest element, which counts as at
# least 1 and at most 100.
TOLERANCES = {"float64": 1e-12, "float32": 1e-5, "bfloat16": 2**-7, "float16": 2**-9}

# Resize and GridSample have their coordinates in float32, which at 100 pixels is good to 1e-5 of a
# pixel. That is multiplied by the difference between neighbours, for each axis.
COORDINATE_TOLERANCE = 1e-4

onnxruntime.set_default_logger_severity(4)


@dataclass
class Run:
    inputs: list = field(default_factory=list)
    outputs: list = field(default_factory=list)


@dataclass
class Case:
    name: str
    opset: int
    path: Path | None = None
    refusal: str = ""
    runs: list = field(default_factory=list)

    def __str__(self):
        return f"{self.name} at opset {self.opset}"

    def model(self):
        return onnx.load(self.path, load_external_data=False)

    def node_types(self):
        return [node.op_type for node in self.model().graph.node]


def operators():
    return subprocess.run([PROGRAM], check=True, capture_output=True, text=True).stdout.split()


def export(group, folder):
    subprocess.run([PROGRAM, folder, group], check=True)
    elements = (folder / "tensors.bin").read_bytes()
    cases = []
    for line in (folder / "cases.tsv").read_text().splitlines():
        kind, *fields = line.split("\t")
        if kind == "case":
            cases.append(Case(fields[0], int(fields[1]), path=folder / fields[2]))
        elif kind == "refusal":
            cases.append(Case(fields[0], int(fields[1]), refusal=fields[2]))
        elif kind == "run":
            cases[-1].runs.append(Run())
        else:
            shape = [int(size) for size in fields[2:]]
            array = np.frombuffer(elements, fields[0], int(np.prod(shape)), int(fields[1]))
            getattr(cases[-1].runs[-1], kind + "s").append(array.reshape(shape).copy())
    return cases


def open_session(case):
    """Passes the model through the checker, with strict shape inference, and loads it."""
    onnx.checker.check_model(case.path, full_check=True)
    assert [(o.domain, o.version) for o in case.model().opset_import] == [("", case.opset)]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if "float64" in case.name:
        # It would fuse nodes into some that it has only for float32.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    return onnxruntime.InferenceSession(case.path, options, providers=["CPUExecutionProvider"])


def results_of(session, run):
    """Also requires the dtypes and shapes that Tessera got, and that the model declares."""
    declared = [*session.get_inputs(), *session.get_outputs()]
    results = session.run(None, {i.name: x for i, x in zip(declared, run.inputs, strict=False)})
    assert [(r.dtype, r.shape) for r in results] == [(e.dtype, e.shape) for e in run.outputs]
    sizes = {}
    for value, array in zip(declared, run.inputs + results, strict=True):
        for dim, size in zip(value.shape, array.shape, strict=True):
            named = sizes.setdefault(dim, size) if isinstance(dim, str) else dim
            assert named in (size, None), f"{value.name} is declared as {value.shape}"
    return results


def compare(results, expected, tolerance=0.0):
    for result, wanted in zip(results, expected, strict=True):
        if wanted.dtype.kind != "f":
            np.testing.assert_array_equal(result, wanted)
            continue
        bound = max(tolerance, TOLERANCES[wanted.dtype.name])
        result, wanted = result.astype(np.float64), wanted.astype(np.float64)
        largest = min(np.abs(wanted[np.isfinite(wanted)]).max(initial=1), 100)
        np.testing.assert_allclose(result, wanted, rtol=bound, atol=bound * largest)


def verify(case, tolerance=0.0):
    assert not case.refusal, case.refusal
    session = open_session(case)
    for run in case.runs:
        compare(results_of(session, run), run.outputs, tolerance)


def check_each(cases, check):
    """Goes on after a failure, and reports them all."""
    assert cases
    failures = []
    for case in cases:
        try:
            check(case)
        except Exception as error:
            failures.append(f"{case}: {' '.join(str(error).split())[:400]}")
    assert not failures, f"{len(failures)} of {len(cases)} failed:\n" + "\n".join(failures[:30])

"""The samples of every public operator: each is exact, or is refused for a reason listed here."""

import re

import numpy as np
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as MissingKernel

from tests.onnx import cases
from tests.onnx.cases import check_each, compare, export, open_session, operators, results_of


def listed_after(opening):
    """The names in the paragraph of docs/onnx.md that starts so."""
    text = (cases.RUNFILES / "docs/onnx.md").read_text()
    (paragraph,) = [p for p in text.split("\n\n") if p.startswith(opening)]
    return set(re.findall(r"`(\w+)`", paragraph))


NEVER_EXPORTED = listed_after("These never export")
OPEN_AT_EXTREMES = listed_after("At NaN, at infinities")
WITHOUT_FLOAT64 = listed_after("ONNX Runtime 1.24 has no float64")

# By a pattern for the operator's name.
REFUSALS = {
    ".*": "of bfloat16 needs opset 13,",
    "bitwise_(and|or|xor)": "of integers needs opset 18,",
    "einsum|pow": "needs opset 12,",
    "grid_sample": "grid_sample needs opset 16,|of volumes needs opset 20,",
    "index_add|index_put|scatter|scatter_add": "needs opset 16,",
    "(avg|max)_pool.*": "of int64 cannot|steps over the input",
    "conv.*": "of integers cannot|needs a fixed kernel size",
    "conv_transpose.*": "of no input channels cannot",
    "dropout.*": "in training cannot",
    "l1_loss": "l1_loss cannot be exported at any opset",
    "lstm": "of packed sequences cannot|of no steps cannot",
    "round": "with so many decimals",
    "squeeze": "of a dynamic axis cannot",
    "chunk|split|unbind": "effect of a dynamic axis cannot be explained|must return a tensor",
    "view": "as another dtype cannot",
}


def is_extreme(name, run):
    reals = [np.abs(x.astype(np.float64)) for x in run.inputs if x.dtype.kind == "f"]
    if name == "prod":
        return any(np.log(np.maximum(x, 1)).sum() > np.log(1e30) for x in reals)
    return not all((x < 1e30).all() for x in reals)


def check_refusal(name, case):
    if name in NEVER_EXPORTED:
        assert name in case.refusal
    else:
        reasons = [reason for names, reason in REFUSALS.items() if re.fullmatch(names, name)]
        assert re.search("|".join(reasons), case.refusal), case.refusal


def check_results(name, case, results, run):
    if name in ("empty", "empty_like") or (name in OPEN_AT_EXTREMES and is_extreme(name, run)):
        return
    if name == "interpolate" and run.outputs[0].dtype == np.uint8 and "nearest" not in case.name:
        # A value that lies half way may round to either side.
        gaps = np.abs(results[0].astype(int) - run.outputs[0])
        assert gaps.max(initial=0) <= 1
        assert gaps.sum() <= 1 + gaps.size // 20
    elif "bfloat16" in case.name:
        compare(results, run.outputs, cases.TOLERANCES["bfloat16"])
    else:
        compare(results, run.outputs, cases.COORDINATE_TOLERANCE if name == "interpolate" else 0)


def check(name, case):
    if case.refusal:
        check_refusal(name, case)
        return
    try:
        session = open_session(case)
    except MissingKernel as error:
        # It has passed the checker.
        assert "float64" in case.name
        assert re.search(r"implementation for (\w+)", str(error))[1] in WITHOUT_FLOAT64
        return
    for run in case.runs:
        check_results(name, case, results_of(session, run), run)


@pytest.mark.parametrize("name", operators())
def test_operator(name, tmp_path):
    exported = export(name, tmp_path)
    check_each(exported, lambda case: check(name, case))
    has_elements = [any(x.size > 0 for x in c.runs[0].outputs) for c in exported if not c.refusal]
    # Dropout's samples are of training. sizes.cc has it in evaluation.
    assert any(has_elements) == (name not in NEVER_EXPORTED and not name.startswith("dropout"))


def test_the_manual_names_only_operators():
    assert set(operators()) >= NEVER_EXPORTED | OPEN_AT_EXTREMES

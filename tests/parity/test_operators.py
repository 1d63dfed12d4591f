"""Every public operator against PyTorch: values, forms, gradients and refusals."""

import functools
import math
import os
import random
import zlib
from pathlib import Path

import numpy as np
import pytest
import tessera
import torch

from tests.parity import catalog, database, judge, tally
from tests.parity.call import Call, Form
from tests.parity.catalog import difference_for
from tests.parity.sides import PyTorch, Tessera, run, tessera_function

_PROBLEMS_SHOWN = 4

# Beyond this many elements only the plain form runs: the others share its kernel, and the few such
# samples take most of the suite's time.
_LARGEST_FOR_ALL_FORMS = 100_000

_PYTORCH_ERRORS = (RuntimeError, ValueError, TypeError, IndexError)


class NoOracleError(Exception):
    """PyTorch cannot say what is right for a call. The argument is the rule that says why."""


def _in_place(plain):
    def function(x, *args, **kwargs):
        result = plain(x.clone(), *args, **kwargs)
        if result.shape != x.shape or not torch.can_cast(result.dtype, x.dtype):
            raise RuntimeError("the result does not fit the input")
        return x.copy_(result)

    return function


def _into_out(plain):
    def function(*args, out, **kwargs):
        result = plain(*args, **kwargs)
        if isinstance(out, torch.Tensor):
            return out.copy_(result)
        return [target.copy_(y) for target, y in zip(out, result, strict=True)]

    return function


def _gapped_like(result):
    filler = math.nan if result.is_floating_point() else 1
    return torch.full((*result.shape, 2), filler, dtype=result.dtype)[..., 0]


def _oracle(operator, form, plain):
    """PyTorch's function for a form, which is derived from `plain` where it has none."""
    if form == Form.IN_PLACE:
        is_pytorchs = plain is database.function_of(operator)
        return (is_pytorchs and database.function_of(operator + form)) or _in_place(plain)
    if form == Form.OUT:
        return _into_out(plain)
    return plain


def _with_out(plain, call):
    """`call` with tensors for its results, which have gaps between their elements."""
    try:
        outcome = run(PyTorch, plain, call)
    except _PYTORCH_ERRORS:
        return None  # the plain form is held to that refusal
    outs = [_gapped_like(outcome[f"result {i}"]) for i in range(outcome["number of results"])]
    return Call(*call.args, **call.kwargs, out=outs[0] if len(outs) == 1 else outs)


def _find_problem(operator, form, call, order, difference=None, ask_float64=True):
    """How Tessera's outcome of `call` differs from PyTorch's, or from what `difference` wants."""
    plain = difference.instead if difference else database.function_of(operator)
    if plain is None:
        raise NoOracleError(difference.rule)
    if form == Form.OUT and not (call := _with_out(plain, call)):
        return None
    name = operator + "_" if form == Form.IN_PLACE else operator
    options = {"order": order, "mutates": name.endswith("_")}
    options["layout"] = form == Form.PLAIN and catalog.defines_layout(operator)
    run_pytorch = functools.partial(run, PyTorch, _oracle(operator, form, plain), **options)

    expected, refusal = None, None
    try:
        expected = run_pytorch(call)
    except _PYTORCH_ERRORS as error:
        if "not implemented" in str(error):
            raise NoOracleError(tally.UNIMPLEMENTED) from error
        refusal = error
    try:
        actual = run(Tessera, tessera_function(name), call, **options)
    except tessera.Error as error:
        return None if refusal else f"refused: {error}"
    if refusal:
        return f"accepted what PyTorch refuses: {refusal}"
    in_float64 = functools.cache(lambda: run_pytorch(call.in_float64())) if ask_float64 else None
    values, levels = catalog.values_of(operator, call), difference.levels if difference else 0
    return judge.disagreement(actual, expected, values, in_float64, levels)


def _check_calls(subject, make_calls, forms, order):
    """Fails with the calls on which the two differ, and skips if PyTorch can judge none."""
    seed = zlib.crc32(subject.label.encode())
    # PyTorch's samples draw from all of the first three.
    for seed_with in (torch.manual_seed, random.seed, np.random.seed, tessera.manual_seed):
        seed_with(seed)
    operator = subject.operator
    forms = [form for form in forms if catalog.has_form(operator, form)]
    problems, compared, rules = [], 0, set()
    for call in make_calls():
        is_large = any(x.numel() > _LARGEST_FOR_ALL_FORMS for x in call.tensors())
        for form in [Form.PLAIN] if is_large else forms:
            if form == Form.IN_PLACE and not isinstance(call.input, torch.Tensor):
                continue
            if form == Form.OUT and "as_tuple" in call.kwargs:  # PyTorch has no such form either
                continue
            difference = difference_for(operator, form, call)
            if difference and order < difference.from_order:
                difference = None
            try:
                problem = _find_problem(operator, form, call, order, difference)
            except NoOracleError as error:
                rules.add(str(error))
                tally.skipped[str(error)] += form == Form.PLAIN
                continue
            compared += 1
            tally.ran[("values", "gradients", "second gradients")[order]] += form == Form.PLAIN
            if problem:
                problems.append(f"{operator}{form}{call}: {problem}")
    if problems:
        lines = [f"{len(problems)} of {compared} calls differ", *problems[:_PROBLEMS_SHOWN]]
        pytest.fail("\n".join(lines), pytrace=False)
    if compared == 0:
        assert rules, "there are no samples"
        pytest.skip("; ".join(sorted(rules)))


def test_has_samples(operator):
    assert catalog.subjects_of(operator), "op_db has no entry: add samples to samples/"
    assert database.function_of(operator), "PyTorch has no function of this name"


@pytest.mark.over("dtypes")
def test_values(subject, dtype):
    _check_calls(subject, lambda: subject.samples(dtype, False), list(Form), order=0)


@pytest.mark.over("gradient_dtypes")
def test_gradients(subject, dtype):
    _check_calls(
        subject, lambda: subject.samples(dtype, True), [Form.PLAIN, Form.IN_PLACE], order=1
    )


@pytest.mark.over("second_gradient_dtypes")
def test_second_gradients(subject, dtype):
    _check_calls(subject, lambda: subject.samples(dtype, True), [Form.PLAIN], order=2)


def _tessera_refuses(operator, call):
    """The tensors are shared here rather than copied, since some are refused for overlapping."""
    try:  # a tensor of too many dimensions is refused on its way in
        own = Tessera.translate(call.map(torch.Tensor, lambda x: Tessera.adopt(x.detach())))
        tessera_function(operator)(*own.args, **own.kwargs)
    except tessera.Error:
        return True
    return False


def _pytorch_refuses(operator, call):
    try:
        database.function_of(operator)(*call.args, **call.kwargs)
    except _PYTORCH_ERRORS:
        return True
    return False


def test_refusals(refusing):
    operator = refusing.operator
    for call in refusing.refused():
        form = Form.OUT if "out" in call.kwargs else Form.PLAIN
        if not catalog.has_form(operator, form):
            continue
        tally.ran["refusals"] += 1
        if not _tessera_refuses(operator, call):
            assert difference_for(operator, form, call), f"accepted {operator}{call}"


def test_every_skip_names_a_documented_rule():
    page = Path(os.environ["TESSERA_RUNFILES"], "docs/pytorch-differences.md").read_text()
    rows = [line.split("|")[1].replace("`", "") for line in page.splitlines() if line[:1] == "|"]
    rules = {entry.rule for entry in catalog.DIFFERENCES} | {tally.UNIMPLEMENTED, tally.LEFT_OUT}
    assert not {rule for rule in rules if not any(rule.lower() in row.lower() for row in rows)}


def test_still_differs(difference):
    operator, form, call = difference.operator, difference.form or Form.PLAIN, difference.example
    order = max(difference.from_order, int(any(x.requires_grad for x in call.tensors())))
    assert difference_for(operator, form, call) is difference
    if "out" in call.kwargs:
        differs = _pytorch_refuses(operator, call) != _tessera_refuses(operator, call)
    else:
        differs = _find_problem(operator, form, call, order, ask_float64=False)
    assert differs, f"the two now agree, so remove this difference: {difference.rule}"
    if difference.instead:
        assert _find_problem(operator, form, call, order, difference) is None

"""Every public operator against PyTorch: values, forms, gradients and refusals."""

import functools
import math
import zlib

import pytest
import tessera
import torch

from tests.parity import catalog, database, judge
from tests.parity.call import Call, Form
from tests.parity.differences import difference_for
from tests.parity.sides import PyTorch, Tessera, run, tessera_function

_PROBLEMS_SHOWN = 4

# Beyond this many elements only the plain form runs: the others share its kernel, and the few such
# samples take most of the suite's time.
_LARGEST_FOR_ALL_FORMS = 100_000

_PYTORCH_ERRORS = (RuntimeError, ValueError, TypeError, IndexError)


class NoOracleError(Exception):
    """PyTorch cannot say what is right for a call."""


def _in_place(plain):
    def function(x, *args, **kwargs):
        result = plain(x.clone(), *args, **kwargs)
        if result.shape != x.shape or not torch.can_cast(result.dtype, x.dtype):
            raise RuntimeError("the result does not fit the input")
        return x.copy_(result)

    return function


def _oracle(operator, form, plain):
    """PyTorch's function for a form, which is derived from `plain` where it has none."""
    if form == Form.IN_PLACE:
        is_pytorchs = plain is database.function_of(operator)
        return (is_pytorchs and database.function_of(operator + form)) or _in_place(plain)
    if form == Form.OUT:
        return lambda *args, out, **kwargs: out.copy_(plain(*args, **kwargs))
    return plain


def _with_out(plain, call):
    """`call` with a tensor for its result, which has gaps between its elements."""
    try:
        result = run(PyTorch, plain, call)["result 0"]
    except _PYTORCH_ERRORS as error:
        raise NoOracleError from error
    filler = math.nan if result.is_floating_point() else 1
    out = torch.full((*result.shape, 2), filler, dtype=result.dtype)[..., 0]
    return Call(*call.args, **call.kwargs, out=out)


def _find_problem(operator, form, call, order, difference=None, ask_float64=True):
    """How Tessera's outcome of `call` differs from PyTorch's, or from what `difference` wants."""
    plain = difference.instead if difference else database.function_of(operator)
    if plain is None:
        raise NoOracleError
    if form == Form.OUT:
        call = _with_out(plain, call)
    name = operator + "_" if form == Form.IN_PLACE else operator
    options = {"order": order, "mutates": name.endswith("_")}
    options["layout"] = form == Form.PLAIN and catalog.defines_layout(operator)
    run_pytorch = functools.partial(run, PyTorch, _oracle(operator, form, plain), **options)

    expected, refusal = None, None
    try:
        expected = run_pytorch(call)
    except _PYTORCH_ERRORS as error:
        if "not implemented" in str(error):
            raise NoOracleError from error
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
    torch.manual_seed(seed)
    tessera.manual_seed(seed)
    operator = subject.operator
    forms = [form for form in forms if operator + form in catalog.callable_names()]
    problems, compared = [], 0
    for call in make_calls():
        is_large = any(x.numel() > _LARGEST_FOR_ALL_FORMS for x in call.tensors())
        for form in [Form.PLAIN] if is_large else forms:
            if form == Form.IN_PLACE and not isinstance(call.input, torch.Tensor):
                continue
            difference = difference_for(operator, form, call)
            try:
                problem = _find_problem(operator, form, call, order, difference)
            except NoOracleError:
                continue
            compared += 1
            if problem:
                problems.append(f"{operator}{form}{call}: {problem}")
    if problems:
        lines = [f"{len(problems)} of {compared} calls differ", *problems[:_PROBLEMS_SHOWN]]
        pytest.fail("\n".join(lines), pytrace=False)
    if compared == 0:
        pytest.skip("PyTorch can judge none of the calls")


def test_has_samples(operator):
    assert catalog.subjects_of(operator), "op_db has no entry: add samples to own_samples.py"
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


def test_refusals(subject):
    operator = subject.operator
    for call in subject.refused():
        form = Form.OUT if "out" in call.kwargs else Form.PLAIN
        if operator + form in catalog.callable_names() and not _tessera_refuses(operator, call):
            assert difference_for(operator, form, call), f"accepted {operator}{call}"


def test_still_differs(difference):
    operator, form, call = difference.operator, difference.form or Form.PLAIN, difference.example
    order = int(any(x.requires_grad for x in call.tensors()))
    assert difference_for(operator, form, call) is difference
    if "out" in call.kwargs:
        differs = _pytorch_refuses(operator, call) != _tessera_refuses(operator, call)
    else:
        differs = _find_problem(operator, form, call, order, ask_float64=False)
    assert differs, f"the two now agree, so remove this difference: {difference.reason}"
    if difference.instead:
        assert _find_problem(operator, form, call, order, difference) is None

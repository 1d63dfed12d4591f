"""Tessera's public operators, and where the samples of each come from."""

import functools
import importlib
import os
import pkgutil
import runpy
from pathlib import Path

import tessera

from tests.parity import database, differences, samples
from tests.parity.call import Call, Form
from tests.parity.subject import Subject, Values

_RANDOM_FAMILIES = {"random"}
_SUMMING_FAMILIES = {
    "attention",
    "convolution",
    "linalg",
    "loss",
    "normalization",
    "pooling",
    "recurrent",
    "reduction",
    "resize",
    "softmax",
    "solve",
    "warp",
}
_SUMMING_OPERATORS = {"cumsum", "index_add", "index_put", "scatter_add"}
_UNINITIALISED = {"empty", "empty_like"}

# Their results must also have PyTorch's strides, and share their input's memory when its do.
_LAYOUT_FAMILIES = {"copy", "creation", "view"}


def _import_all(package):
    names = [module.name for module in pkgutil.iter_modules(package.__path__)]
    return [importlib.import_module(f"{package.__name__}.{name}") for name in names]


_import_all(samples)
DIFFERENCES = [entry for module in _import_all(differences) for entry in module.DIFFERENCES]


def difference_for(operator, form, call):
    return next((d for d in DIFFERENCES if d.covers(operator, form, call)), None)


@functools.cache
def callable_names() -> frozenset[str]:
    return frozenset(schema.split("(")[0].split(".")[0] for schema in tessera.schemas())


@functools.cache
def public_operators() -> dict[str, str]:
    """Each operator to its family. `add_` and `add_out` are forms of `add`; `copy_` is its own."""
    index = runpy.run_path(str(Path(os.environ["TESSERA_RUNFILES"], "ops/index.bzl")))
    entries = index["OPERATORS"]
    return {name: entries[name]["family"] for name in sorted(callable_names() & entries.keys())}


def has_form(operator: str, form: Form) -> bool:
    """`bernoulli_` is no form of `bernoulli`, but an operator with another meaning."""
    name = operator + form
    return name in callable_names() and (form == Form.PLAIN or name not in public_operators())


@functools.cache
def subjects_of(operator: str) -> list[Subject]:
    own = [s for s in samples.SUBJECTS if s.operator == operator]
    return database.subjects_of(operator) + own


def values_of(operator: str, call: Call) -> Values:
    family = public_operators()[operator]
    if operator in _UNINITIALISED:
        return Values.UNSPECIFIED
    if operator in ("dropout2d", "dropout3d"):
        return Values.RANDOM_CHANNELS
    if family in _RANDOM_FAMILIES:
        return Values.RANDOM
    picks_pixels = str(call.kwargs.get("mode")).startswith("nearest")
    sums = family in _SUMMING_FAMILIES or operator in _SUMMING_OPERATORS
    return Values.SUMMED if sums and not picks_pixels else Values.ELEMENTWISE


def defines_layout(operator: str) -> bool:
    return public_operators()[operator] in _LAYOUT_FAMILIES

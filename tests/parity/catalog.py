"""Tessera's public operators, and where the samples of each come from."""

import functools
import os
import runpy
from pathlib import Path

import tessera

from tests.parity import database, own_samples, vision_samples
from tests.parity.call import Call
from tests.parity.subject import Subject, Values

_RANDOM_FAMILIES = {"random"}
_SUMMING_FAMILIES = {"linalg", "loss", "reduction", "resize", "warp"}
_SUMMING_OPERATORS = {"scatter_add"}
_UNINITIALISED = {"empty", "empty_like"}

# Their results must also have PyTorch's strides, and share their input's memory when its do.
_LAYOUT_FAMILIES = {"copy", "creation", "view"}


@functools.cache
def callable_names() -> frozenset[str]:
    return frozenset(schema.split("(")[0].split(".")[0] for schema in tessera.schemas())


@functools.cache
def public_operators() -> dict[str, str]:
    """Each operator to its family. `add_` and `add_out` are forms of `add`; `copy_` is its own."""
    index = runpy.run_path(str(Path(os.environ["TESSERA_RUNFILES"], "ops/index.bzl")))
    names = callable_names()
    forms = {name + suffix for name in names for suffix in ("_", "_out")}
    return {name: index["OPERATORS"][name]["family"] for name in sorted(names - forms)}


@functools.cache
def subjects_of(operator: str) -> list[Subject]:
    own = [s for s in own_samples.SUBJECTS + vision_samples.SUBJECTS if s.operator == operator]
    return database.subjects_of(operator) + own


def values_of(operator: str, call: Call) -> Values:
    family = public_operators()[operator]
    if operator in _UNINITIALISED:
        return Values.UNSPECIFIED
    if family in _RANDOM_FAMILIES:
        return Values.RANDOM
    picks_pixels = str(call.kwargs.get("mode")).startswith("nearest")
    sums = family in _SUMMING_FAMILIES or operator in _SUMMING_OPERATORS
    return Values.SUMMED if sums and not picks_pixels else Values.ELEMENTWISE


def defines_layout(operator: str) -> bool:
    return public_operators()[operator] in _LAYOUT_FAMILIES

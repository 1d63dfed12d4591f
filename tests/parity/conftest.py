"""Chooses which operators a run covers, and which of their tests a Bazel shard takes."""

import os
from pathlib import Path

import pytest
import torch

from tests.parity import catalog, tally
from tests.parity.call import spell


def pytest_addoption(parser):
    parser.addoption("--family", action="append", default=[], help="test only this family")
    parser.addoption("--operator", action="append", default=[], help="test only this operator")


def pytest_configure(config):
    config.addinivalue_line("markers", "over(attribute): the subject's list of dtypes to run")
    torch.set_num_threads(1)  # two pools of spinning threads would slow each other down
    families = catalog.public_operators()
    for option, known in [("operator", families.keys()), ("family", families.values())]:
        if unknown := set(config.getoption(option)) - set(known):
            raise pytest.UsageError(f"--{option} must be among {sorted(set(known))}, got {unknown}")


def chosen_operators(config):
    families, operators = config.getoption("family"), config.getoption("operator")
    return [
        name
        for name, family in catalog.public_operators().items()
        if name in operators or family in families or not (families or operators)
    ]


def pytest_generate_tests(metafunc):
    """Fills a test's parameter `operator`, `difference`, `subject`, or `subject` and `dtype`.

    `refusing` is a subject for which PyTorch lists calls that it refuses.
    """
    operators = chosen_operators(metafunc.config)
    subjects = [subject for name in operators for subject in catalog.subjects_of(name)]
    if "operator" in metafunc.fixturenames:
        metafunc.parametrize("operator", operators)
    elif "difference" in metafunc.fixturenames:
        chosen = [entry for entry in catalog.DIFFERENCES if entry.operator in operators]
        metafunc.parametrize("difference", chosen, ids=lambda difference: difference.operator)
    elif "dtype" in metafunc.fixturenames:
        attribute = metafunc.definition.get_closest_marker("over").args[0]
        cases = [
            pytest.param(subject, dtype, id=f"{subject.label}-{spell(dtype)}")
            for subject in subjects
            for dtype in getattr(subject, attribute)
        ]
        metafunc.parametrize("subject, dtype", cases)
    elif "refusing" in metafunc.fixturenames:
        chosen = [subject for subject in subjects if subject.refused()]
        metafunc.parametrize("refusing", chosen, ids=lambda subject: subject.label)
    elif "subject" in metafunc.fixturenames:
        metafunc.parametrize("subject", subjects, ids=lambda subject: subject.label)


def pytest_terminal_summary(terminalreporter):
    for line in tally.summary():
        terminalreporter.write_line(line)


@pytest.hookimpl(trylast=True)  # after -k has chosen
def pytest_collection_modifyitems(items):
    if shards := os.environ.get("TEST_TOTAL_SHARDS"):
        Path(os.environ["TEST_SHARD_STATUS_FILE"]).touch()
        items[:] = items[int(os.environ["TEST_SHARD_INDEX"]) :: int(shards)]

"""Every operator that has been released can still be called as it was.

released.txt has a line for each form that a release had, and for each enum. Lines are only added.
"""

import os
import re
import runpy
import unittest
from pathlib import Path

import tessera

ROOT = Path(os.environ["TESSERA_RUNFILES"])


def current_lines():
    enums = runpy.run_path(str(ROOT / "ops/index.bzl"))["ENUMS"]
    return tessera.schemas() + [
        f"enum {name}(*, {', '.join(entry['values'])})" for name, entry in enums.items()
    ]


def parts_of(line):
    """The name with what must stay as it is, and the options, which may grow at their end."""
    name, parameters, result = re.fullmatch(r"([\w. ]+)\((.*?)\)( -> .*)?", line).groups()
    positional, _, options = parameters.partition("*, ")
    return (name, positional.removesuffix(", "), result), f"{options}, " if options else ""


def is_kept(released, current):
    (old, old_options), (new, new_options) = parts_of(released), parts_of(current)
    return old == new and new_options.startswith(old_options)


class Schemas(unittest.TestCase):
    released = (ROOT / "tests/schemas/released.txt").read_text().splitlines()

    def test_released_calls_keep_working(self):
        current = {parts_of(line)[0][0]: line for line in current_lines()}
        for line in self.released:
            with self.subTest(line):
                now = current.get(parts_of(line)[0][0])
                self.assertTrue(now and is_kept(line, now), f"It has become: {now}")

    def test_everything_public_is_listed(self):
        missing = sorted(set(current_lines()) - set(self.released))
        self.assertFalse(missing, "Add these to tests/schemas/released.txt:\n" + "\n".join(missing))

    def test_only_a_last_option_may_be_added(self):
        old = "f(Tensor x, int[] dim=[0, 1], *, bool a=False, int b=1) -> Tensor"
        self.assertTrue(is_kept(old, old.replace("b=1", "b=1, int c=2")))
        self.assertTrue(is_kept("g(Tensor x) -> Tensor", "g(Tensor x, *, int c=2) -> Tensor"))
        for before, after in [
            ("b=1", "b=10"),
            ("int b", "int c"),
            ("int b", "float b"),
            ("*, ", "*, int c=2, "),
            ("*, ", "int c=2, *, "),
            (", int b=1", ""),
            ("[0, 1]", "[0]"),
            ("-> Tensor", "-> Tensor[]"),
        ]:
            self.assertFalse(is_kept(old, old.replace(before, after)), after)


if __name__ == "__main__":
    unittest.main()

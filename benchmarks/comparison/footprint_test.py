"""examples/warp.cc links the operators that it names, what their gradients need, and no more."""

import re
import runpy
import unittest

from benchmarks.comparison.native_rows import SHIPPED_MEGABYTES_TARGET
from benchmarks.comparison.programs import output_of, runfile, shipped_bytes, toolchain_program

PROGRAM = runfile("examples/warp")
OPERATORS = runpy.run_path(str(runfile("ops/index.bzl")))["OPERATORS"]

NAMED = {"affine_grid", "grid_sample", "randn", "sum"}

# The public operators that the engine and the derivatives of those four are written in.
FOR_GRADIENTS = {"add", "mul", "empty_like", "full_like", "zeros", "zeros_like"}
FOR_GRADIENTS |= {"as_strided", "reshape", "select", "unbind", "view"}
FOR_GRADIENTS |= {"clone", "copy_", "stack", "to"}


class FootprintTest(unittest.TestCase):
    def setUp(self):
        self.symbols = output_of(toolchain_program("nm"), "--demangle", "--defined-only", PROGRAM)

    def test_holds_no_unrelated_operator(self):
        functions = set(re.findall(r" tessera::(?:internal::)?(\w+)\(", self.symbols))
        suffixes = ["", "_", "_out", "_kernel", "_inplace_kernel", "_composite"]
        linked = {name for name in OPERATORS if functions & {name + s for s in suffixes}}
        public = {name for name in linked if not OPERATORS[name].get("internal")}
        self.assertLessEqual(NAMED, public)
        self.assertEqual(public - NAMED - FOR_GRADIENTS, set())

        families = {OPERATORS[name]["family"] for name in public}
        self.assertEqual({n for n in linked if OPERATORS[n]["family"] not in families}, set())

    def test_holds_no_unrelated_kernel(self):
        self.assertEqual(set(re.findall(r"functor::(\w+)", self.symbols)), {"Add", "Mul"})
        self.assertEqual(set(re.findall(r"by_name::|gemm|interpolate", self.symbols)), set())

    def test_is_small(self):
        self.assertLess(shipped_bytes(PROGRAM), SHIPPED_MEGABYTES_TARGET * 1e6)


if __name__ == "__main__":
    unittest.main()

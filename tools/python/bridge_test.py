"""The bridge by itself, with nothing but the standard library."""

import fractions
import gc
import re
import subprocess
import sys
import threading
import time
import unittest
import warnings
import weakref

import tessera
from tessera import ops, tensor


def matrix(**options):
    return tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]], **options)


class Case(unittest.TestCase):
    def refuses(self, message):
        return self.assertRaisesRegex(tessera.Error, message)

    def assert_holds(self, x, elements):
        self.assertEqual(x.tolist(), elements)


class TensorTest(Case):
    def test_metadata(self):
        x = ops.t(matrix())
        self.assertEqual((x.shape, x.stride(), x.ndim, x.numel()), ((3, 2), (1, 3), 2, 6))
        self.assertEqual((x.dtype, x.device, x.is_contiguous()), ("float32", "cpu", False))

    def test_dtypes_are_inferred_or_named(self):
        inferred = [tensor(data).dtype for data in (True, [1, 2], [1, 2.5], [])]
        self.assertEqual(inferred, ["bool", "int64", "float32", "float32"])
        self.assertEqual(tensor(0.1, dtype="float64").item(), 0.1)
        self.assertEqual(tensor([2**62 + 1]).item(), 2**62 + 1)
        self.assertIs(tensor([[True]]).tolist()[0][0], True)

    def test_bad_data(self):
        endless = []
        endless.append(endless)
        for data, message in [
            ([[1], [2, 3]], "rectangular"),
            (["1"], "tensor: data must be a number or nested lists of numbers, got str"),
            (2**63, "must fit in int64"),
            (endless, "nested at most 64 deep"),
        ]:
            with self.refuses(message):
                tensor(data)

    def test_python_protocols(self):
        self.assertEqual((float(tensor(2)), int(tensor([2.7])), bool(tensor(0.0))), (2.0, 2, False))
        self.assertEqual([row.tolist() for row in matrix()], matrix().tolist())
        self.assertEqual(len({matrix(), matrix()}), 2)
        self.assertRaises(TypeError, len, tensor(1))
        self.assertRaises(TypeError, iter, tensor(1))
        self.assertRaises(tessera.Error, bool, matrix())

    def test_repr(self):
        x = tensor([1.0, 2.0], requires_grad=True)
        self.assertEqual(repr(x * x), "tensor([1., 4.], grad_fn=<MulBackward0>)")


class OperatorTest(Case):
    def test_parameters_by_position_or_name(self):
        self.assert_holds(ops.sum(matrix(), 1, True), [[6], [15]])
        self.assert_holds(ops.sum(dim=[0], input=matrix()), [5, 7, 9])
        self.assertEqual(ops.sum(matrix(), dim=None, dtype="float64").dtype, "float64")
        exact, approximate = (ops.gelu(tensor(1.0), approximate=a).item() for a in ("none", "tanh"))
        self.assertAlmostEqual(exact, 0.841345, places=5)
        self.assertAlmostEqual(approximate, 0.841192, places=5)

    def test_lists_and_several_results(self):
        parts = ops.unbind(matrix())
        self.assertIsInstance(parts, tuple)
        self.assert_holds(ops.cat(parts), [1, 2, 3, 4, 5, 6])
        self.assertEqual(ops.zeros(()).shape, ())

    def test_none_in_an_output_size_keeps_the_size(self):
        x = ops.zeros((1, 4, 6))
        self.assertEqual(ops.adaptive_avg_pool2d(x, (None, 3)).shape, (1, 4, 3))
        self.assertEqual(ops.adaptive_avg_pool2d(output_size=[2, None], input=x).shape, (1, 2, 6))
        self.assertRaises(tessera.Error, ops.adaptive_avg_pool2d, x, [None] * 4)
        self.assertRaises(tessera.Error, ops.reshape, x, (None, 6))

    def test_numbers_of_other_libraries(self):
        self.assert_holds(ops.mul(tensor([4]), fractions.Fraction(1, 2)), [2.0])

    def test_forms_return_their_destination(self):
        x, out = matrix(), ops.empty((2, 3))
        self.assertIs(ops.add_(x, 1), x)
        self.assertIs(ops.neg_out(out, x), out)
        self.assert_holds(out, [[-2, -3, -4], [-5, -6, -7]])

    def test_symbols(self):
        x = tensor([1.0, 2.0])
        self.assert_holds((1 + x * 3 - x / 2) ** 2, [12.25, 36])
        self.assert_holds(10 - 4 / x + 2**x, [8, 12])
        self.assert_holds(-x // 2 + 5 % x, [-1, 0])
        self.assert_holds(((x > 1) | (x < 0)) ^ (True & (x > 0)), [True, False])
        self.assert_holds(abs(-x) @ matrix(), [9, 12, 15])
        self.assert_holds(1 < x, [False, True])  # noqa: SIM300
        self.assertEqual((tensor([1], dtype="uint8") + 1).dtype, "uint8")
        self.assertIs(x == "x", False)
        self.assertRaises(TypeError, lambda: x + "x")
        with self.refuses("add: a number must fit in int64"):
            x + 2**63
        alias = x
        x *= 2
        self.assertIs(x, alias)
        self.assert_holds(x, [2, 4])

    def test_errors_name_the_operator_and_argument(self):
        self.assertTrue(issubclass(tessera.Error, RuntimeError))
        with self.refuses("sum: argument dim must be .*, got dict"):
            ops.sum(matrix(), dim={})
        with self.refuses("cat: argument 1 must be a list of .* holds str"):
            ops.cat([matrix(), "x"])
        with self.refuses("gelu: .*approximate.*cubic"):
            ops.gelu(matrix(), approximate="cubic")
        with self.refuses("sum: .*axis"):
            ops.sum(matrix(), axis=0)

    def test_warnings_are_pythons(self):
        arguments = ops.zeros((3, 1)), ops.zeros((3,))
        with self.assertWarnsRegex(UserWarning, "mse_loss"):
            ops.mse_loss(*arguments)
        with warnings.catch_warnings(action="error"):
            self.assertRaises(UserWarning, ops.mse_loss, *arguments)

    def test_schemas_are_those_of_the_public_operators(self):
        names = {schema.split("(")[0].split(".")[0] for schema in tessera.schemas()}
        self.assertEqual(names, {name for name in dir(ops) if not name.startswith("_")})
        self.assertLessEqual({"add", "add_", "add_out", "grid_sample"}, names)
        self.assertNotIn("gelu_backward", names)
        self.assertIn("gelu(Tensor input", ops.gelu.__doc__)

    def test_seeds(self):
        tessera.manual_seed(-7)
        first = ops.randn((4,)).tolist()
        self.assertNotEqual(ops.randn((4,)).tolist(), first)
        self.assert_holds(ops.randn((4,), generator=tessera.Generator(-7)), first)


class IndexingTest(Case):
    def test_reads(self):
        x = matrix()
        for key, elements in [
            (1, [4, 5, 6]),
            ((-1, 0), 4),
            ((slice(None), slice(None, None, 2)), [[1, 3], [4, 6]]),
            ((..., slice(-2, 10**30)), [[2, 3], [5, 6]]),
            ((None, 0, ..., None), [[[1], [2], [3]]]),
            (slice(5, 1), []),
            ((), x.tolist()),
            ([1, 1], [[4, 5, 6], [4, 5, 6]]),
            ((range(2), (2, 0)), [3, 4]),
            ((tensor([[1], [0]]), [0, -1]), [[4, 6], [1, 3]]),
            ((0, [True, False, True]), [1, 3]),
            ((tensor(1), slice(tensor(2))), [4, 5]),
            (x > 4, [5, 6]),
            (True, [x.tolist()]),
            ([], []),
        ]:
            with self.subTest(key=key):
                self.assert_holds(x[key], elements)
        self.assert_holds(tensor(3)[None], [3])
        self.assertIsNot(x[...], x)

    def test_writes(self):
        x = matrix()
        x[:, 0] = 0
        x[0, 1:] = tensor([[[7, 8]]])
        x[1][...] += 10
        self.assert_holds(x, [[0, 7, 8], [10, 15, 16]])
        x[x > 10] = -1
        x[[0, 1], 0] += tensor([1, 2])
        self.assert_holds(x, [[1, 7, 8], [12, -1, -1]])

    def test_a_list_of_subscripts_is_a_deprecated_tuple(self):
        with self.assertWarnsRegex(UserWarning, "use a tuple"):
            self.assert_holds(matrix()[[[0, 1], [1, 0]]], [2, 4])

    def test_operators_take_lists_in_which_none_is_a_whole_dimension(self):
        x, columns = matrix(), tensor([2, 0])
        self.assert_holds(ops.index(x, [None, columns]), [[3, 1], [6, 4]])
        self.assert_holds(ops.index(x, [1, 2]), 6)
        self.assert_holds(ops.index(x, [True]), [x.tolist()])
        self.assert_holds(ops.index(x, (..., slice(2, None))), [[3], [6]])
        ops.index_put_(x, (0, [1, 1]), 10, accumulate=True)
        self.assert_holds(x, [[1, 22, 3], [4, 5, 6]])

    def test_gradients(self):
        x, y = matrix(requires_grad=True), ops.zeros((3,))
        y[1:] = x[1, :2] * 2
        ops.sum(y).backward()
        self.assert_holds(x.grad, [[0, 0, 0], [2, 2, 0]])

    def test_bad_keys(self):
        for key, message in [
            ((0, None, 3), r"index: .* in \[-3, 3\) for dimension 1 of shape \[2, 3\], got 3"),
            ((0, slice(1, None), 0), r"the 2 dimensions of shape \[2, 3\], got 3 in \[0, 1:, 0\]"),
            ((..., ...), "at most one ellipsis"),
            (slice(None, None, -1), "step"),
            (0.5, "must be an integer, a slice, None, an ellipsis, a bool or an array, got float"),
            ([0.5], "must be int64, int32 or bool, got float32"),
            ([2], r"index: index must be in \[-2, 2\)"),
            ([True], r"is a mask, so it must have the sizes \[2\]"),
        ]:
            with self.subTest(key=key), self.refuses(message):
                matrix()[key]
        with self.refuses("value must be a tessera.Tensor or a number, got NoneType"):
            matrix()[0] = None


class AutogradTest(Case):
    def test_backward_accumulates(self):
        x = tensor([1.0, 2.0]).requires_grad_()
        self.assertIsNone(x.grad)
        y = x * x
        y.backward(tensor([1.0, 10.0]), retain_graph=True)
        ops.sum(y).backward()
        self.assert_holds(x.grad, [4, 44])
        x.grad = None
        self.assertIsNone(x.grad)

    def test_grad_to_the_second_order(self):
        x, unused = tensor(3.0, requires_grad=True), tensor(1.0, requires_grad=True)
        slope, none = tessera.grad([x * x * x], [x, unused], grad_outputs=None, create_graph=True)
        self.assertEqual((slope.item(), none), (27, None))
        self.assertEqual(tessera.grad(slope, x, tensor(2.0))[0].item(), 36)
        self.assertIsNone(x.grad)
        with self.refuses("grad: inputs must be a tensor or a list of tensors"):
            tessera.grad(x, 1)

    def test_no_grad(self):
        x = tensor(1.0, requires_grad=True)
        elsewhere = []
        with self.assertRaises(KeyError), tessera.no_grad():
            self.assertFalse((x * x).requires_grad)
            thread = threading.Thread(target=lambda: elsewhere.append((x * x).requires_grad))
            thread.start()
            thread.join()
            raise KeyError
        self.assertEqual(elsewhere, [True])
        self.assertTrue((x * x).requires_grad)
        self.assertFalse(tessera.no_grad()(lambda: x * x)().requires_grad)


class OldProducer:
    def __init__(self, x):
        self.x = x

    def __dlpack__(self, stream=None):
        return self.x.__dlpack__()


class DLPackTest(Case):
    def test_shares_memory_keeps_strides_and_drops_the_graph(self):
        for wrap in (lambda x: x, OldProducer):
            x = matrix(requires_grad=True) * 1
            y = tessera.from_dlpack(wrap(ops.t(x)))
            y[0, 1] = 0
            self.assertEqual((x[1, 0].item(), y.stride(), y.requires_grad), (0, (1, 3), False))

    def test_a_capsule_is_used_once(self):
        capsule = matrix().__dlpack__(max_version=(1, 0))
        self.assert_holds(tessera.from_dlpack(capsule), matrix().tolist())
        with self.refuses("from_dlpack: source must .* unused DLPack capsule"):
            tessera.from_dlpack(capsule)

    def test_copy_and_device(self):
        x = matrix()
        tessera.from_dlpack(x.__dlpack__(copy=True, dl_device=x.__dlpack_device__()))[0] = 0
        self.assert_holds(x, matrix().tolist())
        self.assertRaises(BufferError, x.__dlpack__, dl_device=(2, 0))

    def test_a_foreign_array_is_not_taken_silently(self):
        with self.refuses("got .*OldProducer; tessera.from_dlpack converts it"):
            ops.neg(OldProducer(matrix()))


class NoGpuTest(Case):
    def test_asking_for_one_says_why_there_is_none(self):
        if tessera.cuda.is_available():
            self.skipTest("there is a GPU")
        self.assertEqual(tessera.cuda.device_count(), 0)
        with self.refuses(re.escape(tessera.cuda.unavailable_reason())):
            tessera.cuda.synchronize()
        with self.refuses("cuda:0"):
            matrix(device="cuda")


class GpuProducer:
    """Notes which stream the consumer names."""

    def __init__(self, x):
        self.x = x
        self.streams = []

    def __dlpack_device__(self):
        return self.x.__dlpack_device__()

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        return self.x.__dlpack__(stream=stream)


@unittest.skipUnless(tessera.cuda.is_available(), tessera.cuda.unavailable_reason())
class GpuTest(Case):
    def test_computes_and_differentiates(self):
        x = matrix(device="cuda", requires_grad=True)
        ops.sum(x * x).backward()
        self.assertEqual((x.device, x.is_cuda, x.grad.device), ("cuda:0", True, "cuda:0"))
        self.assert_holds(x.grad, [[2, 4, 6], [8, 10, 12]])
        self.assert_holds(x[[1], 1:], [[5, 6]])
        self.assertIn("device='cuda:0'", repr(x))

    def test_a_bad_index_is_raised_by_the_next_wait(self):
        x = matrix(device="cuda")
        with self.refuses("7.*earlier kernel"):
            x[tensor([7], device="cuda")]
            tessera.cuda.synchronize()
        self.assertEqual(x[1, 1].item(), 5)

    def test_memory_and_timing(self):
        start, end = (tessera.cuda.Event(enable_timing=True) for _ in range(2))
        tessera.cuda.reset_peak_memory_stats()
        before = tessera.cuda.memory_stats()["allocated_bytes"]
        start.record()
        ops.zeros((1000,), device="cuda")
        end.record()
        end.synchronize()
        self.assertGreaterEqual(start.elapsed_time(end), 0)
        self.assertGreaterEqual(tessera.cuda.memory_stats()["peak_allocated_bytes"], before + 4000)
        tessera.cuda.empty_cache()
        self.assertTrue(tessera.cuda.is_pinned(tessera.cuda.pin_memory(matrix())))

    def test_dlpack_names_the_stream(self):
        producer = GpuProducer(matrix(device="cuda"))
        tessera.from_dlpack(producer)[0] = 0
        self.assertEqual(producer.streams, [1])
        self.assert_holds(producer.x, [[0, 0, 0], [4, 5, 6]])
        self.assertEqual(tessera.from_dlpack(producer.x.__dlpack__(stream=-1)).device, "cuda:0")
        self.assertRaises(ValueError, producer.x.__dlpack__, stream=0)


class ProcessTest(Case):
    def test_thread_count(self):
        self.addCleanup(tessera.set_num_threads, tessera.get_num_threads())
        tessera.set_num_threads(3)
        self.assertEqual(tessera.get_num_threads(), 3)
        self.assertRaises(tessera.Error, tessera.set_num_threads, 0)

    def test_other_threads_run_during_an_operator(self):
        # With this interval, a thread gets its turn only when the running one gives it up.
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)
        x, gate = ops.ones((256, 256)), threading.Event()
        thread = threading.Thread(target=gate.wait)
        thread.start()
        gate.set()
        deadline = time.monotonic() + 20
        while thread.is_alive() and time.monotonic() < deadline:
            ops.mm(x, x)
        self.assertFalse(thread.is_alive())

    def test_exits_cleanly_while_a_daemon_thread_computes(self):
        script = (
            "import threading, time, tessera\n"
            "def work(x=tessera.ops.ones((4,))):\n"
            "    while True: x + x\n"
            "threading.Thread(target=work, daemon=True).start()\n"
            "time.sleep(0.05)"
        )
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
        self.assertEqual((done.returncode, done.stderr), (0, b""))

    def test_library_exports_one_symbol_and_needs_only_the_c_runtime(self):
        path = tessera._core.__file__
        tools = f"{sys.prefix}/bin/x86_64-conda-linux-gnu-"
        exported = subprocess.check_output([tools + "nm", "-Dj", "--defined-only", path], text=True)
        self.assertEqual(exported.split(), ["PyInit__core"])
        dynamic = subprocess.check_output([tools + "readelf", "-d", path], text=True)
        for line in dynamic.splitlines():
            if "(NEEDED)" in line:
                self.assertRegex(line, r"\[(ld-linux.*|lib(c|dl|gcc_s|m|pthread|rt))\.so")


class CompileTest(Case):
    def test_gives_eager_results_and_gradients(self):
        def function(pair, *, scale):
            return {"y": ops.tanh(pair[0] * scale) + pair[1], "rest": (None, "text", 3)}

        compiled = tessera.compile(function, strict=True)
        for scale in (2, 2.5, 2):
            x = matrix(requires_grad=True)
            actual, expected = compiled([x, x], scale=scale), function([x, x], scale=scale)
            self.assertEqual(actual["y"].tolist(), expected["y"].tolist())
            self.assertEqual(actual["rest"], expected["rest"])
            slopes = [tessera.grad(ops.sum(one["y"]), x)[0] for one in (actual, expected)]
            self.assertTrue(ops.allclose(*slopes))
        self.assertEqual(compiled.plan_count(), 2)
        self.assertIn("tanh", compiled.graph())

    def test_reading_a_value_warns_and_runs_eagerly(self):
        compiled = tessera.compile(lambda x: x * ops.sum(x).item())
        with self.assertWarnsRegex(UserWarning, "reads the elements of a tensor"):
            self.assertEqual(compiled(tensor([2.0])).tolist(), [4])
        self.assertEqual(compiled(tensor([3.0])).tolist(), [9])

    def test_a_change_to_a_list_reaches_the_caller(self):
        seen = []
        with self.assertWarnsRegex(UserWarning, "changes a list or dict"):
            tessera.compile(lambda x, kept: kept.append(x * 2))(tensor([2.0]), seen)
        self.assertEqual([one.tolist() for one in seen], [[4]])

    def test_an_object_that_keeps_its_compiled_method_is_collected(self):
        class Model:
            def forward(self, x):
                return x + 1

        model = Model()
        model.fast = tessera.compile(model.forward)
        self.assertEqual(model.fast(tensor([1.0])).tolist(), [2])
        alive = weakref.ref(model)
        del model
        gc.collect()
        self.assertIsNone(alive())

    def test_a_decorated_method_has_plans_for_each_object(self):
        class Scaled:
            def __init__(self, factor):
                self.factor = tensor([factor])

            @tessera.compile
            def forward(self, x):
                return x * self.factor

        class Shifted(Scaled):
            @tessera.compile
            def forward(self, x):
                return super().forward(x) + 1

        models = [Scaled(2.0), Scaled(3.0), Shifted(4.0)]
        for x in (1.0, 5.0):
            results = [model.forward(tensor([x])).item() for model in models]
            self.assertEqual(results, [2 * x, 3 * x, 4 * x + 1])
        self.assertEqual([model.forward.plan_count() for model in models], [1, 1, 1])
        self.assertIsInstance(Scaled.forward, tessera.Compiled)

        alive = [weakref.ref(model) for model in models]
        del models
        self.assertEqual([one() for one in alive], [None] * 3)
        for factor in (6.0, 7.0):  # at the addresses of those before
            self.assertEqual(Scaled(factor).forward(tensor([1.0])).item(), factor)

    def test_only_what_python_binds_becomes_a_method(self):
        class Slim:
            __slots__ = ()
            negated = tessera.compile(ops.neg)
            doubled = staticmethod(tessera.compile(lambda x: x * 2))
            method = tessera.compile(lambda self, x: x)

        self.assertEqual(Slim().negated(tensor([1.0])).item(), -1)
        self.assertEqual(Slim().doubled(tensor([1.0])).item(), 2)
        with self.assertRaisesRegex(tessera.Error, "compile: .* weak references, which .*Slim"):
            Slim().method(tensor([1.0]))

    def test_a_list_or_dict_that_holds_itself(self):
        endless_list, endless_dict = [], {}
        endless_list.append(endless_list)
        endless_dict["again"] = endless_dict
        for endless in (endless_list, endless_dict):
            with self.refuses("compile: .* nested at most 1000 deep"):
                tessera.compile(lambda x: x)(endless)
            with self.assertWarnsRegex(UserWarning, "runs eagerly, .* nested at most 1000 deep"):
                self.assertIs(tessera.compile(lambda x, kept=endless: kept)(matrix()), endless)

    def test_other_objects_are_refused_and_exceptions_pass(self):
        with self.assertRaisesRegex(tessera.Error, "compile: .* got set"):
            tessera.compile(lambda x: x)({1})
        with self.assertRaises(ZeroDivisionError):
            tessera.compile(lambda x: x * (1 / 0))(matrix())


if __name__ == "__main__":
    unittest.main()

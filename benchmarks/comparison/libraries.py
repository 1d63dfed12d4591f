"""Tessera and PyTorch behind one interface, so that a workload is written once."""

import ctypes
import gc
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import tessera
import torch

# PyTorch imports this in its first backward pass, which would count towards every turn's memory.
import torch.fx.experimental.symbolic_shapes
from torch.backends.cudnn import rnn

from benchmarks.comparison import modules
from benchmarks.comparison.isolation import MemoryMeter
from benchmarks.comparison.row import Module, Optimizer, Workload

# From <malloc.h>.
_M_TRIM_THRESHOLD = -1
_M_MMAP_MAX = -4


@dataclass(frozen=True)
class Library:
    name: str
    ops: Any
    from_dlpack: Callable[[Any], Any]
    # The dtype or the memory format of this name.
    named: Callable[[str], Any]
    grad: Callable[..., Any]
    build: Callable[[Module, str], modules.Built]
    # Takes parameters too, and gives a function that updates them and clears their gradients.
    updater: Callable[[Optimizer, Sequence[Any]], Callable[[], object]]
    inference_mode: Callable[[], AbstractContextManager[Any]]
    # Takes the number of threads. Called first in a new process.
    start: Callable[[int], None]
    # Takes a GPU. Gives a function for the most memory that tensors have taken there since.
    gpu_meter: Callable[[str], Callable[[], int]]

    def begin_turn(self, device: str, threads: int) -> Callable[[], int]:
        """Gives a function for the turn's peak memory."""
        peak_bytes = MemoryMeter().peak_bytes if device == "cpu" else self.gpu_meter(device)
        self.start(threads)
        return peak_bytes

    def copy_of(self, array: Any, device: str) -> Any:
        """A tensor in memory from this library's own allocator."""
        return self.ops.to(self.from_dlpack(array), device, copy=True)

    def to_host(self, tensor: Any) -> Any:
        return self.ops.to(tensor.detach(), "cpu")


def _tessera_ops() -> SimpleNamespace:
    return SimpleNamespace(**vars(tessera.ops), no_grad=tessera.no_grad)


def _lstm_with_flat_weights(x: Any, state: Any, weights: Any, *options: Any) -> Any:
    """The first call on a GPU moves the weights into cuDNN's one buffer, as torch.nn.LSTM does."""
    if x.is_cuda and weights[-1].storage_offset() == 0:
        has_biases, layers, _, _, bidirectional, batch_first = options
        width, hidden = (part.shape[-1] for part in state)
        with torch.no_grad():
            torch._cudnn_rnn_flatten_weight(
                weights,
                (4 if has_biases else 2) + (width != hidden),
                x.shape[-1],
                rnn.get_cudnn_mode("LSTM"),
                hidden,
                width if width != hidden else 0,
                layers,
                batch_first,
                bidirectional,
            )
    return torch.lstm(x, state, weights, *options)


def _pytorch_ops() -> SimpleNamespace:
    """PyTorch's function for each of Tessera's names, from the first place that has one."""
    places = [torch.nn.functional, torch, torch.Tensor, torch.linalg]
    names = [name for name in vars(_tessera_ops()) if not name.startswith("_")]
    found = [(name, place) for place in reversed(places) for name in names if hasattr(place, name)]
    functions = {name: getattr(place, name) for name, place in found}
    functions |= {"lstm": _lstm_with_flat_weights, "solve": torch.linalg.solve}
    return SimpleNamespace(**functions)


def _start_pytorch(threads: int) -> None:
    """After set_num_threads, MKL on Intel processors can hang in a batch of LU factorisations."""
    if torch.get_num_threads() != threads:
        torch.set_num_threads(threads)


def _start_with_caching_malloc(threads: int) -> None:
    """As MALLOC_MMAP_MAX_=0 and a huge MALLOC_TRIM_THRESHOLD_: freed memory is never given back."""
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_MMAP_MAX, 0)
    mallopt(_M_TRIM_THRESHOLD, -1)
    _start_pytorch(threads)


def _start_for_gpu(threads: int) -> None:
    """cuDNN's fastest algorithms, and float32 in all its precision, as Tessera has it."""
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    _start_pytorch(threads)


def _start_tessera(threads: int) -> None:
    """On a GPU it times its convolutions' algorithms, as PyTorch does."""
    tessera.cuda.set_tune_convolutions(True)
    tessera.set_num_threads(threads)


def _gpu_meter(cuda: Any, current: str, peak: str, device: str) -> Callable[[], int]:
    """`cuda` is either library's module, and the next two are keys of its statistics."""
    cuda.synchronize(device)
    cuda.reset_peak_memory_stats(device)
    before = cuda.memory_stats(device)[current]
    return lambda: int(cuda.memory_stats(device)[peak] - before)


def compile_in_tessera(function: Workload) -> Workload:
    return tessera.compile(function, strict=True)


def compile_in_pytorch(function: Workload) -> Workload:
    options = {"compile_threads": 1}  # a pool of compilers would outlive the turn
    compiled: Workload = torch.compile(function, fullgraph=True, dynamic=False, options=options)
    return compiled


def release_gpu_memory() -> None:
    """So that the next row starts with empty caches, and counts the workspaces that it needs."""
    gc.collect()
    tessera.cuda.empty_cache()
    if torch.cuda.is_initialized():
        torch._C._cuda_clearCublasWorkspaces()
        torch.cuda.empty_cache()


def _in_channels_last(array: Any) -> torch.Tensor:
    tensor = torch.from_dlpack(array)
    return tensor.contiguous(memory_format=torch.channels_last) if tensor.dim() == 4 else tensor


TESSERA = Library(
    "Tessera",
    _tessera_ops(),
    tessera.from_dlpack,
    str,
    tessera.grad,
    modules.build_in_tessera,
    modules.update_in_tessera,
    tessera.no_grad,
    _start_tessera,
    partial(_gpu_meter, tessera.cuda, "allocated_bytes", "peak_allocated_bytes"),
)


def pytorches(on_gpu: bool, channels_last: bool = False) -> list[Library]:
    """The settings of PyTorch that may be its best."""
    on_cpu = {
        "PyTorch": _start_pytorch,
        "PyTorch, caching malloc": _start_with_caching_malloc,
    }
    libraries = [
        Library(
            name,
            _pytorch_ops(),
            torch.from_dlpack,
            partial(getattr, torch),
            torch.autograd.grad,
            modules.build_in_pytorch,
            modules.update_in_pytorch,
            torch.inference_mode,
            start,
            partial(
                _gpu_meter, torch.cuda, "allocated_bytes.all.current", "allocated_bytes.all.peak"
            ),
        )
        for name, start in ({"PyTorch": _start_for_gpu} if on_gpu else on_cpu).items()
    ]
    return libraries + [
        replace(
            library,
            name=f"{library.name}, channels last",
            from_dlpack=_in_channels_last,
            build=partial(modules.build_in_pytorch, channels_last=True),
        )
        for library in libraries
        if channels_last
    ]

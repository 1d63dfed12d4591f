"""Runs one call, and its backward passes, in PyTorch or in Tessera.

An outcome maps a label, such as "result 0" or "gradient 1", to a PyTorch tensor or a plain value.
"""

import functools

import tessera
import torch
from torch.utils._pytree import tree_leaves

from tests.parity.call import Call, Form, spell


def _copy_with_storage(x):
    """A leaf with the strides and offset of `x`, over a copy of all its storage."""
    storage = x.untyped_storage().clone()
    return torch.empty(0, dtype=x.dtype).set_(storage, x.storage_offset(), x.shape, x.stride())


class PyTorch:
    tensor_type = torch.Tensor
    clone = staticmethod(torch.clone)

    @staticmethod
    def adopt(x):
        return x

    @staticmethod
    def export(x):
        return x.detach()

    @staticmethod
    def translate(call):
        return call

    @staticmethod
    def grad(outputs, inputs, cotangents, create_graph):
        return torch.autograd.grad(
            outputs, inputs, cotangents, create_graph=create_graph, allow_unused=True
        )


class Tessera:
    tensor_type = tessera.Tensor
    clone = staticmethod(tessera.ops.clone)
    export = staticmethod(torch.from_dlpack)

    @staticmethod
    def adopt(x):
        if x.storage_offset() == 0:
            return tessera.from_dlpack(x)
        # DLPack would leave out the storage around `x`, which as_strided can reach.
        storage = tessera.from_dlpack(torch.empty(0, dtype=x.dtype).set_(x.untyped_storage()))
        return tessera.ops.as_strided(storage, x.shape, x.stride(), x.storage_offset()).detach()

    @staticmethod
    def translate(call):
        return call.map((torch.dtype, torch.device, torch.memory_format), spell)

    @staticmethod
    def grad(outputs, inputs, cotangents, create_graph):
        return tessera.grad(outputs, inputs, cotangents, create_graph=create_graph)


def tessera_function(name):
    """Tessera's operator, which takes PyTorch's keyword `out` too."""

    def function(*args, out=None, **kwargs):
        if out is None:
            return getattr(tessera.ops, name)(*args, **kwargs)
        return getattr(tessera.ops, name + Form.OUT)(out, *args, **kwargs)

    return function


@functools.lru_cache(maxsize=256)
def _cotangent(shape, position):
    """Non-zero eighths, which every floating-point dtype holds exactly."""
    generator = torch.Generator().manual_seed(position)
    signs = torch.randint(2, shape, generator=generator) * 2 - 1
    return signs * torch.randint(1, 9, shape, generator=generator) / 8


def _differentiate(side, outputs, inputs, create_graph):
    """The gradients for `inputs`, zero where there is none, and the cotangents that were used."""
    cotangents = []
    for position, y in enumerate(map(side.export, outputs)):
        values = _cotangent(y.shape, position).to(y.dtype, copy=True)
        cotangents.append(side.adopt(values).requires_grad_())
    live = [i for i, y in enumerate(outputs) if y.requires_grad]
    gradients = [None] * len(inputs)
    if live:
        roots, seeds = [outputs[i] for i in live], [cotangents[i] for i in live]
        gradients = side.grad(roots, inputs, seeds, create_graph)
    return [
        side.adopt(torch.zeros_like(side.export(x))) if gradient is None else gradient
        for x, gradient in zip(inputs, gradients, strict=True)
    ], cotangents


def _layout(y, x):
    """The strides of `y` that matter, and where in the storage of `x` it starts, if it does."""
    if y.numel() == 0:
        return None
    strides = [
        stride if size > 1 else None for size, stride in zip(y.shape, y.stride(), strict=True)
    ]
    offset = None if x is None else y.data_ptr() - x.untyped_storage().data_ptr()
    shares = offset is not None and 0 <= offset < x.untyped_storage().nbytes()
    return strides, f"byte {offset} of the input" if shares else "new memory"


def run(side, function, call: Call, *, order=0, mutates=False, layout=False):
    """The results of `function`, on copies of the tensors, and its gradients up to `order`.

    `mutates` says that it changes its first argument, and `layout` adds the results' layouts.
    """
    copies, leaves = [], []

    def prepare(x):
        copies.append(_copy_with_storage(x.detach()))
        tensor = side.adopt(copies[-1])
        if order > 0 and x.requires_grad:
            leaves.append(tensor.requires_grad_())
        return tensor

    own = side.translate(call.map(torch.Tensor, prepare))
    args = list(own.args)
    if mutates and order > 0:  # a leaf may not be changed
        args[0] = side.clone(args[0])
    returned = function(*args, **own.kwargs)

    results = list(returned) if isinstance(returned, tuple | list) else [returned]
    outcome = {"number of results": len(results)}
    for i, y in enumerate(results):
        outcome[f"result {i}"] = side.export(y) if isinstance(y, side.tensor_type) else y
        if layout:
            outcome[f"layout {i}"] = _layout(side.export(y), next(iter(copies), None))
    if mutates:
        outcome["changed input"] = side.export(args[0])
    for i, out in enumerate(tree_leaves(own.kwargs.get("out", []))):
        outcome[f"out {i}"] = side.export(out)

    outputs = [y for y in results if isinstance(y, side.tensor_type)]
    outcome["requires_grad"] = [y.requires_grad for y in outputs]
    outputs = [y for y in outputs if y.requires_grad]
    for step, label in enumerate(["gradient", "second gradient"][:order], start=1):
        # The last pass records no graph, and so takes the fused kernels that users mostly get.
        outputs, cotangents = _differentiate(side, outputs, leaves, create_graph=step < order)
        outcome |= {f"{label} {i}": side.export(y) for i, y in enumerate(outputs)}
        leaves += cotangents
    return outcome

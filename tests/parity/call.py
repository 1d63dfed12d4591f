"""The arguments of one call, written with PyTorch's tensors and names."""

import enum
import math

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
DTYPES = (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64, *FLOATS)


class Form(enum.StrEnum):
    """The suffix of a form's name."""

    PLAIN = ""
    IN_PLACE = "_"
    OUT = "_out"


def spell(constant):
    """Tessera's string for a dtype, device or memory format."""
    return str(constant).removeprefix("torch.")


def ramp(*shape):
    """One channel of one image, which counts from zero."""
    return torch.arange(float(math.prod(shape))).view(1, 1, *shape)


class Call:
    def __init__(self, *args, **kwargs):
        self.args = args
        self.kwargs = kwargs

    @property
    def input(self):
        return self.args[0]

    def tensors(self):
        return [x for x in tree_leaves((self.args, self.kwargs)) if isinstance(x, torch.Tensor)]

    def map(self, kinds, function):
        """This call with `function` applied to each argument of those kinds, also inside lists."""
        plain = [tuple(x) if isinstance(x, torch.Size) else x for x in self.args]
        args, kwargs = tree_map_only(kinds, function, (plain, self.kwargs))
        return Call(*args, **kwargs)

    def in_float64(self):
        def widen(x):
            if isinstance(x, torch.dtype):
                return torch.float64 if x.is_floating_point else x
            if not x.is_floating_point():
                return x
            return x.detach().double().requires_grad_(x.requires_grad)

        return self.map((torch.Tensor, torch.dtype), widen)

    def __str__(self):
        shown = self.map(torch.Tensor, _Summary)
        keywords = [f"{name}={value!r}" for name, value in shown.kwargs.items()]
        return "(" + ", ".join([*map(repr, shown.args), *keywords]) + ")"


class _Summary:
    def __init__(self, tensor):
        self.tensor = tensor

    def __repr__(self):
        x = self.tensor
        text = f"{spell(x.dtype)}{list(x.shape)}"
        if not x.is_contiguous():
            text += f" strides {list(x.stride())}"
        return f"{text} {x.tolist()}" if 0 < x.numel() <= 4 else text

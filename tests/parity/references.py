"""The operators that PyTorch lacks, written in those that it has."""

import torch
from torch.nn import functional


def forget_mult(f, z, c0=None):
    c = torch.zeros_like(z[0]) if c0 is None else c0
    steps = []
    for gate, value in zip(f, z, strict=True):
        c = gate * value + (1 - gate) * c
        steps.append(c)
    return torch.stack(steps)


def linear_relu(x, weight, bias=None):
    return functional.relu(functional.linear(x, weight, bias))


def linear_gelu(x, weight, bias=None, approximate="none"):
    return functional.gelu(functional.linear(x, weight, bias), approximate=approximate)


BY_NAME = {function.__name__: function for function in (forget_mult, linear_relu, linear_gelu)}

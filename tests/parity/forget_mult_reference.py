"""forget_mult, which PyTorch lacks, as a loop over steps."""

import torch


def forget_mult(f, z, c0=None):
    c = torch.zeros_like(z[0]) if c0 is None else c0
    steps = []
    for gate, value in zip(f, z, strict=True):
        c = gate * value + (1 - gate) * c
        steps.append(c)
    return torch.stack(steps)

"""The twins of lstm_variants.h."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


class UnbiasedLayerNorm(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(size))
        self.bias = nn.Parameter(torch.zeros(size))

    def forward(self, x: Tensor) -> Tensor:
        size = x.shape[-1]
        ratio = (size - 1) / size  # of the biased variance to the unbiased one
        gain = self.weight * math.sqrt(ratio)
        return functional.layer_norm(x, (size,), gain, self.bias, 1e-6 * ratio)


class _FedBack(nn.Module):
    """So many steps, each with the output of the one before as its input."""

    def __init__(self, steps: int, dropout: float) -> None:
        super().__init__()
        self.steps, self.dropout = steps, dropout

    def initialise(self, hidden_size: int) -> None:
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -(hidden_size**-0.5), hidden_size**-0.5)

    def drop(self, x: Tensor) -> Tensor:
        return functional.dropout(x, self.dropout, self.training)

    def step(self, x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        raise NotImplementedError

    def forward(self, x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        for _ in range(self.steps):
            h, c = self.step(x, h, c)
            x = h
        return h, c


class VariantLSTM(_FedBack):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        steps: int,
        variant: str = "output",
        layer_norm: bool = False,
        dropout: float = 0,
    ) -> None:
        super().__init__(steps, dropout)
        self.variant, self.layer_norm = variant, layer_norm
        self.input = nn.Linear(input_size, 4 * hidden_size)
        self.hidden = nn.Linear(hidden_size, 4 * hidden_size)
        self.initialise(hidden_size)
        if layer_norm:
            self.norms = nn.ModuleList(UnbiasedLayerNorm(n * hidden_size) for n in (4, 4, 1))
        if variant in ("gal", "moon"):
            self.register_buffer("mask", torch.empty(1, hidden_size).bernoulli_(1 - dropout))

    def masked(self, x: Tensor) -> Tensor:
        return x * (self.mask / (1 - self.dropout)) if self.training else x

    def step(self, x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        u, v = self.input(x), self.hidden(h)
        if self.layer_norm:
            norm_u, norm_v, norm_c = self.norms
            u, v = norm_u(u), norm_v(v)
        size = c.shape[1]
        gates, candidate = (u + v).split(3 * size, 1)
        i, f, o = torch.sigmoid(gates).chunk(3, 1)
        g = torch.tanh(candidate)
        if self.variant == "semeniuta":
            g = self.drop(g)
        c = f * c + i * g
        if self.variant == "moon":
            c = self.masked(c)
        if self.layer_norm:
            c = norm_c(c)
        h = o * torch.tanh(c)
        if self.variant == "output":
            h = self.drop(h)
        if self.variant == "gal":
            h = self.masked(h)
        return h, c


class SlowLSTM(_FedBack):
    def __init__(self, input_size: int, hidden_size: int, steps: int, dropout: float = 0) -> None:
        super().__init__(steps, dropout)
        self.input = nn.ModuleList(nn.Linear(input_size, hidden_size) for _ in "ifog")
        self.hidden = nn.ModuleList(nn.Linear(hidden_size, hidden_size, False) for _ in "ifog")
        self.initialise(hidden_size)

    def step(self, x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        i, f, o, g = (a(x) + b(h) for a, b in zip(self.input, self.hidden, strict=True))
        c = torch.sigmoid(f) * c + torch.sigmoid(i) * torch.tanh(g)
        return self.drop(torch.sigmoid(o) * torch.tanh(c)), c

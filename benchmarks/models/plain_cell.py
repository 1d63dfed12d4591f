"""The twin of plain_cell.h."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class PlainCell(nn.Module):
    def __init__(
        self, input_size: int, hidden_size: int, steps: int, bias: bool = True, fused: bool = False
    ) -> None:
        super().__init__()
        self.cell = nn.LSTMCell(input_size, hidden_size, bias)
        self.steps, self.fused = steps, fused

    def unfused_step(self, x: Tensor, state: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        cell, (h, c) = self.cell, state
        from_x = functional.linear(x, cell.weight_ih, cell.bias_ih)
        from_h = functional.linear(h, cell.weight_hh, cell.bias_hh)
        i, f, g, o = (from_x + from_h).chunk(4, 1)
        c = torch.sigmoid(f) * c + torch.sigmoid(i) * torch.tanh(g)
        return torch.sigmoid(o) * torch.tanh(c), c

    def forward(self, x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        step = self.cell if self.fused else self.unfused_step
        for _ in range(self.steps):
            h, c = step(x, (h, c))
        return h, c

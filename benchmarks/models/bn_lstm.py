"""The twins of bn_lstm.h."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class StepNorm(nn.Module):
    def __init__(self, size: int, max_length: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.full((size,), 0.1))
        self.bias = nn.Parameter(torch.zeros(size))
        self.register_buffer("running_mean", torch.zeros(max_length, size))
        self.register_buffer("running_var", torch.ones(max_length, size))
        self.last_row = max_length - 1

    def forward(self, x: Tensor, time: int) -> Tensor:
        row = min(time, self.last_row)
        mean, var = self.running_mean[row], self.running_var[row]
        return functional.batch_norm(x, mean, var, self.weight, self.bias, self.training)


class BNLSTMCell(nn.Module):
    def __init__(self, input_size: int, hidden_size: int, max_length: int) -> None:
        super().__init__()
        self.weight_ih = nn.Parameter(nn.init.orthogonal_(torch.empty(input_size, 4 * hidden_size)))
        self.weight_hh = nn.Parameter(torch.eye(hidden_size).repeat(1, 4))
        self.bias = nn.Parameter(torch.zeros(4 * hidden_size))
        self.norm_ih = StepNorm(4 * hidden_size, max_length)
        self.norm_hh = StepNorm(4 * hidden_size, max_length)
        self.norm_c = StepNorm(hidden_size, max_length)

    def forward(self, x: Tensor, h: Tensor, c: Tensor, time: int) -> tuple[Tensor, Tensor]:
        from_h = self.norm_hh(h @ self.weight_hh, time)
        from_x = self.norm_ih(x @ self.weight_ih, time)
        f, i, o, g = (from_h + from_x + self.bias).chunk(4, 1)
        c = torch.sigmoid(f) * c + torch.sigmoid(i) * torch.tanh(g)
        return torch.sigmoid(o) * torch.tanh(self.norm_c(c, time)), c


class BNLSTM(nn.Module):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        max_length: int,
        num_layers: int = 1,
        batch_first: bool = False,
    ) -> None:
        super().__init__()
        sizes = [input_size] + [hidden_size] * (num_layers - 1)
        self.cells = nn.ModuleList(BNLSTMCell(size, hidden_size, max_length) for size in sizes)
        self.hidden_size, self.time_dim = hidden_size, int(batch_first)

    def forward(
        self,
        x: Tensor,
        h0: Tensor | None = None,
        c0: Tensor | None = None,
        lengths: Tensor | None = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        steps = list(x.unbind(self.time_dim))
        if h0 is None or c0 is None:
            h0 = c0 = x.new_zeros(len(self.cells), len(steps[0]), self.hidden_size)
        h_n, c_n = [], []
        for cell, h, c in zip(self.cells, h0, c0, strict=True):
            for time, step in enumerate(steps):
                next_h, next_c = cell(step, h, c, time)
                if lengths is None:
                    h, c = next_h, next_c
                else:
                    is_running = lengths[:, None] > time
                    h, c = torch.where(is_running, next_h, h), torch.where(is_running, next_c, c)
                steps[time] = h
            h_n.append(h)
            c_n.append(c)
        return torch.stack(steps, self.time_dim), torch.stack(h_n), torch.stack(c_n)


class BNLSTMClassifier(nn.Module):
    def __init__(self, input_size: int, hidden_size: int, max_length: int, classes: int) -> None:
        super().__init__()
        self.body = BNLSTM(input_size, hidden_size, max_length)
        self.head = nn.Linear(hidden_size, classes)

    def forward(self, x: Tensor, h0: Tensor | None = None, c0: Tensor | None = None) -> Tensor:
        _, h_n, _ = self.body(x, h0, c0)
        return self.head(h_n[-1])

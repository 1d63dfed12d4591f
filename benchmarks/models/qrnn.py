"""The twin of nn::QRNN. PyTorch has no forget_mult, so every `form` is a loop."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class QRNN(nn.Module):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        window: int = 1,
        batch_first: bool = False,
        dropout: float = 0,
        zoneout: float = 0,
        form: str = "kernel",
    ) -> None:
        super().__init__()
        sizes = [input_size] + [hidden_size] * (num_layers - 1)
        self.layers = nn.ModuleList(nn.Linear(window * size, 3 * hidden_size) for size in sizes)
        self.window, self.batch_first = window, batch_first
        self.dropout, self.zoneout = dropout, zoneout

    def run_layer(self, layer: nn.Linear, x: Tensor, c0: Tensor | None) -> tuple[Tensor, Tensor]:
        if self.window == 2:
            x = torch.cat([x, torch.cat([torch.zeros_like(x[:1]), x[:-1]])], -1)
        z, f, o = layer(x).chunk(3, -1)
        z, f = torch.tanh(z), torch.sigmoid(f)
        if self.zoneout:
            kept = 1 - self.zoneout
            f = f * (torch.empty_like(f).bernoulli_(kept) if self.training else kept)
        c = torch.zeros_like(z[0]) if c0 is None else c0
        states = []
        for z_t, f_t in zip(z.unbind(), f.unbind(), strict=True):
            c = torch.lerp(c, z_t, f_t)
            states.append(c)
        return torch.sigmoid(o) * torch.stack(states), c

    def forward(self, x: Tensor, c0: Tensor | None = None) -> tuple[Tensor, Tensor]:
        transposes = self.batch_first and x.dim() == 3
        if transposes:
            x = x.transpose(0, 1)
        c_n = []
        for i, layer in enumerate(self.layers):
            if i > 0:
                x = functional.dropout(x, self.dropout, self.training)
            x, c = self.run_layer(layer, x, None if c0 is None else c0[i])
            c_n.append(c)
        return x.transpose(0, 1) if transposes else x, torch.stack(c_n)

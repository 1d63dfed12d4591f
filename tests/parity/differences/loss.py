"""How the losses differ."""

import math

import torch
from torch.nn import functional

from tests.parity.call import Call
from tests.parity.difference import Difference


def _poisson_with_masked_stirling(x, target, *, full, reduction="mean", **options):
    def terms(counts, stirling):
        return functional.poisson_nll_loss(x, counts, full=stirling, reduction="none", **options)

    loss = torch.where(target > 1, terms(target.clamp(min=1), full), terms(target, False))
    return loss if reduction == "none" else getattr(loss, reduction)()


def _has_infinite_input(call):
    return bool(call.input.isinf().any())


def _has_trained_weights(call):
    return any(
        call.kwargs[name].requires_grad for name in call.kwargs.keys() & {"weight", "pos_weight"}
    )


DIFFERENCES = [
    *(
        Difference(
            operator,
            "the other losses have no overflow or 0·inf on the way",
            _has_infinite_input,
            Call(torch.tensor([-math.inf]), torch.zeros(1), **options),
        )
        for operator, options in [
            ("l1_loss", {"weight": torch.zeros(1), "reduction": "sum"}),
            ("huber_loss", {"weight": torch.zeros(1)}),
            ("poisson_nll_loss", {}),
            ("binary_cross_entropy_with_logits", {}),
            ("kl_div", {"reduction": "sum"}),
        ]
    ),
    *(
        Difference(
            operator,
            "the weights of both binary cross entropies have gradients",
            _has_trained_weights,
            Call(torch.ones(1) / 4, torch.ones(1), weight=torch.ones(1, requires_grad=True)),
        )
        for operator in ["binary_cross_entropy", "binary_cross_entropy_with_logits"]
    ),
    Difference(
        "binary_cross_entropy",
        "the gradient of the target of binary_cross_entropy uses the logarithms of the loss",
        lambda call: call.args[1].requires_grad and bool((call.input % 1 == 0).any()),
        Call(torch.zeros(1), torch.ones(1, requires_grad=True)),
    ),
    Difference(
        "poisson_nll_loss",
        "the other losses have no overflow or 0·inf on the way",
        lambda call: (
            call.kwargs.get("full") and call.args[1].requires_grad and not call.args[1].all()
        ),
        Call(torch.ones(1), torch.zeros(1, requires_grad=True), full=True),
        instead=_poisson_with_masked_stirling,
    ),
]

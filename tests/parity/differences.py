"""The calls for which Tessera differs from PyTorch on purpose: docs/pytorch-differences.md."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch.nn import functional

from tests.parity import interpolate_reference
from tests.parity.call import Call, Form


@dataclass(frozen=True)
class Difference:
    operator: str
    reason: str
    applies: Callable[[Call], bool]
    # A call to which this applies. A test fails once the two libraries agree on it.
    example: Call
    # The right behaviour in PyTorch's operators, which such calls are held to. Without it they are
    # left to the operator's own tests.
    instead: Callable | None = None
    # If set, this holds for that form of every operator, and `operator` only serves the example.
    form: Form | None = None
    # How many levels an integer result may be from that of `instead`.
    levels: int = 0

    def covers(self, operator, form, call):
        return (form == self.form if self.form else operator == self.operator) and self.applies(
            call
        )


def _refuse(*args, **kwargs):
    raise RuntimeError("Tessera refuses this on purpose")


def _overlaps_itself(x):
    if x.is_contiguous():
        return False
    cells = torch.arange(x.untyped_storage().nbytes() // x.element_size())
    return len(cells.as_strided(x.shape, x.stride()).unique()) < x.numel()


def _writes_over_an_input(call):
    out = call.kwargs["out"]
    return any(x.data_ptr() == out.data_ptr() for x in Call(*call.args).tensors() if x.numel())


def _number_first(operator, applies):
    return Difference(
        operator,
        "a number may stand on either side, as it may beside the symbol",
        applies,
        Call(2, 3),
        instead=lambda a, b: getattr(torch, operator)(torch.tensor(a), b),
    )


def _is_number(x):
    return not isinstance(x, torch.Tensor)


def _grid_sample_in_float32(x, grid, *args, **options):
    """A float64 call, which stands for the exact result of a 16-bit one, stays as it is."""
    wide = torch.promote_types(x.dtype, torch.float32)
    return functional.grid_sample(x.to(wide), grid.to(wide), *args, **options).to(x.dtype)


def _ramp(*shape):
    return torch.arange(float(math.prod(shape))).view(1, 1, *shape)


def _overlapping():
    return torch.zeros(3).as_strided((2, 2), (1, 1))


def _overlapping_out():
    x = torch.ones(2, 3)
    return Call([x], out=x)


_GENERAL = [
    Difference(
        "add",
        "an output that overlaps itself is refused, where PyTorch notices only strides of zero",
        lambda call: _overlaps_itself(call.input),
        Call(_overlapping(), 1),
        instead=_refuse,
        form=Form.IN_PLACE,
    ),
    Difference(
        "fill_",
        "an output that overlaps itself is refused",
        lambda call: _overlaps_itself(call.input),
        Call(_overlapping(), 1),
        instead=_refuse,
    ),
    Difference(
        "cat",
        "an input that overlaps the output acts as if copied first",
        lambda call: "out" in call.kwargs and _writes_over_an_input(call),
        _overlapping_out(),
    ),
    Difference(
        "gather",
        "every out form converts to the dtype of out, if that loses no kind",
        lambda call: "out" in call.kwargs and call.kwargs["out"].dtype != call.input.dtype,
        Call(torch.ones(1), 0, torch.tensor([0]), out=torch.zeros(1, dtype=torch.float64)),
    ),
    *(
        _number_first(operator, lambda call: _is_number(call.input))
        for operator in ["eq", "ne", "lt", "le", "gt", "ge"]
    ),
    *(
        _number_first(operator, lambda call: all(map(_is_number, call.args)))
        for operator in ["pow", "remainder", "xlogy", "bitwise_and", "bitwise_or", "bitwise_xor"]
    ),
    Difference(
        "silu",
        "no 0 * inf on the way to a finite answer",
        lambda call: bool(call.input.isneginf().any()),
        Call(torch.tensor([-math.inf])),
        instead=lambda x: functional.silu(x.clamp(min=torch.finfo(x.dtype).min)),
    ),
    Difference(
        "grid_sample",
        "coordinates never use a 16-bit type",
        lambda call: call.input.element_size() == 2,
        Call((_ramp(1, 1200) % 2).half(), torch.full((1, 1, 1, 2), 0.75).half()),
        instead=_grid_sample_in_float32,
    ),
]


def _mode(call):
    return call.kwargs.get("mode", "nearest")


def _new_lengths(call):
    return [length for length, _ in interpolate_reference.axes_of(*call.args, **call.kwargs)]


def _rounds_to(call, multiple):
    """Whether another scale factor gives an axis that multiple of its length.

    Some of PyTorch's kernels then ignore the factor, and others do not.
    """
    axes = interpolate_reference.axes_of(*call.args, **call.kwargs)
    return any(
        length == multiple * old and extent.get("scale_factor", multiple) != multiple
        for old, (length, extent) in zip(call.input.shape[2:], axes, strict=True)
    )


def _keeps_its_size(call):
    return _rounds_to(call, 1) and _new_lengths(call) == list(call.input.shape[2:])


def _picks_otherwise_in_float64(call):
    if call.input.dtype != torch.float64 or not _mode(call).startswith("nearest"):
        return False
    if 0 in _new_lengths(call):
        return False
    pixels = _ramp(*call.input.shape[2:])
    picks = [
        functional.interpolate(x, *call.args[1:], **call.kwargs) for x in (pixels, pixels.double())
    ]
    return not torch.equal(picks[0].double(), picks[1])


def _is_antialiased(call):
    return call.kwargs.get("antialias", False)


def _interpolate(reason, applies, example, instead=None):
    # A uint8 result close to a half may round the other way in float32 than in float64.
    levels = int(instead is interpolate_reference.rounded_once)
    return Difference("interpolate", reason, applies, example, instead, levels=levels)


_INTERPOLATE = [
    _interpolate(
        "antialias honours align_corners",
        lambda call: _is_antialiased(call) and call.kwargs.get("align_corners"),
        Call(_ramp(1, 3), (1, 5), mode="bilinear", align_corners=True, antialias=True),
    ),
    _interpolate(
        "lanczos works without antialias",
        lambda call: _mode(call) == "lanczos" and not _is_antialiased(call),
        Call(_ramp(3, 3), 5, mode="lanczos"),
    ),
    _interpolate(
        "antialias works on signals and volumes",
        lambda call: _is_antialiased(call) and _mode(call) in ("linear", "trilinear"),
        Call(_ramp(9), 4, mode="linear", antialias=True),
        interpolate_reference.rounded_once,
    ),
    _interpolate(
        "antialias resizes the height of a result that is one pixel wide",
        lambda call: _is_antialiased(call) and _new_lengths(call)[-1] == 1,
        Call(_ramp(2, 1), (4, 1), mode="bilinear", antialias=True),
        interpolate_reference.rounded_once,
    ),
    _interpolate(
        "the backward of antialias is the adjoint of its forward",
        lambda call: _is_antialiased(call) and _rounds_to(call, 1),
        Call(
            _ramp(4, 4).requires_grad_(), scale_factor=(2.0, 1.2), mode="bilinear", antialias=True
        ),
        interpolate_reference.rounded_once,
    ),
    _interpolate(
        "integer images round and saturate once",
        lambda call: call.input.dtype == torch.uint8 and not _mode(call).startswith("nearest"),
        Call(torch.tensor([[[[0, 255], [255, 0]]]], dtype=torch.uint8), 4, mode="bicubic"),
        interpolate_reference.rounded_once,
    ),
    _interpolate(
        "nearest has one formula, and its backward is the adjoint of its forward",
        lambda call: _mode(call) == "nearest" and (_rounds_to(call, 1) or _rounds_to(call, 2)),
        Call(_ramp(4).requires_grad_(), scale_factor=1.2, mode="nearest"),
        interpolate_reference.nearest,
    ),
    _interpolate(
        "nearest picks the same pixels in float64 as in float32",
        _picks_otherwise_in_float64,
        Call(_ramp(2).double(), 82, mode="nearest"),
        interpolate_reference.nearest,
    ),
    _interpolate(
        "the backward of bicubic is the adjoint of its forward",
        lambda call: (
            _mode(call) == "bicubic" and call.input.requires_grad and _keeps_its_size(call)
        ),
        Call(_ramp(4, 4).requires_grad_(), scale_factor=1.2, mode="bicubic"),
    ),
    _interpolate(
        "an empty result of area has a gradient",
        lambda call: _mode(call) == "area" and call.input.requires_grad and 0 in _new_lengths(call),
        Call(_ramp(1).requires_grad_(), scale_factor=0.5, mode="area"),
    ),
]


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


_LOSSES = [
    *(
        Difference(
            operator,
            "a term with weight zero adds zero, and nothing multiplies zero by infinity",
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
            "the weights have gradients",
            _has_trained_weights,
            Call(torch.ones(1) / 4, torch.ones(1), weight=torch.ones(1, requires_grad=True)),
        )
        for operator in ["binary_cross_entropy", "binary_cross_entropy_with_logits"]
    ),
    Difference(
        "binary_cross_entropy",
        "the gradient of the target uses the logarithms of the loss, which stop at -100",
        lambda call: call.args[1].requires_grad and bool((call.input % 1 == 0).any()),
        Call(torch.zeros(1), torch.ones(1, requires_grad=True)),
    ),
    Difference(
        "poisson_nll_loss",
        "Stirling's term is left out at a target of zero, and so is its gradient",
        lambda call: (
            call.kwargs.get("full") and call.args[1].requires_grad and not call.args[1].all()
        ),
        Call(torch.ones(1), torch.zeros(1, requires_grad=True), full=True),
        instead=_poisson_with_masked_stirling,
    ),
]


def _pad_mode(call):
    return call.args[2] if len(call.args) > 2 else call.kwargs.get("mode", "constant")


def _padded_axes(call):
    """The size of each padded dimension, and what goes before and after it."""
    pad = call.args[1]
    return list(zip(reversed(call.input.shape), pad[::2], pad[1::2], strict=False))


def _wraps_past_the_crop(call):
    return _pad_mode(call) == "circular" and any(
        max(pair) > size + min(*pair, 0) for size, *pair in _padded_axes(call)
    )


_PAD = [
    Difference(
        "pad",
        "circular padding is refused if it is longer than what cropping leaves",
        _wraps_past_the_crop,
        Call(_ramp(4), (-4, 3), "circular"),
        instead=_refuse,
    ),
    Difference(
        "pad",
        "a result may be empty in every mode",
        lambda call: (
            _pad_mode(call) in ("reflect", "replicate") and 0 in map(sum, _padded_axes(call))
        ),
        Call(_ramp(4), (-2, -2), "reflect"),
    ),
]

_REDUCTION = [
    *(
        Difference(
            operator,
            "every out form converts to the dtype of out, if that loses no kind",
            lambda call: "out" in call.kwargs and call.kwargs["out"].dtype != call.input.dtype,
            Call(torch.ones(2, 2), 0, out=torch.zeros(2, dtype=torch.float64)),
        )
        for operator in ["amax", "amin"]
    ),
]

# The first that covers a call counts.
DIFFERENCES = _GENERAL + _INTERPOLATE + _LOSSES + _PAD + _REDUCTION


def difference_for(operator, form, call):
    return next((d for d in DIFFERENCES if d.covers(operator, form, call)), None)

"""What interpolate gives where PyTorch's own is no oracle, from the parts of it that are."""

import math

import torch
from torch.nn import functional


def _per_axis(value, dims):
    return list(value) if isinstance(value, list | tuple) else [value] * dims


def axes_of(x, size=None, scale_factor=None, recompute_scale_factor=None, **options):
    """For each spatial axis, its new length and the arguments that resize it alone."""
    dims = x.dim() - 2
    if size is not None:
        return [(length, {"size": length}) for length in _per_axis(size, dims)]
    axes = []
    for old, factor in zip(x.shape[2:], _per_axis(scale_factor, dims), strict=True):
        length = math.floor(old * factor)
        axes.append(
            (length, {"size": length} if recompute_scale_factor else {"scale_factor": factor})
        )
    return axes


def nearest(x, *args, mode, **options):
    """Picks by the formula that PyTorch applies to a float32 signal, and so has its adjoint."""
    for dim, (_, extent) in enumerate(axes_of(x, *args, **options), start=2):
        positions = torch.arange(x.shape[dim], dtype=torch.float32)[None, None]
        x = x.index_select(dim, functional.interpolate(positions, mode=mode, **extent).long()[0, 0])
    return x


def _antialiased(x, *args, mode, **options):
    """One axis at a time, as the width of an image of height 1."""
    mode = "bilinear" if mode.endswith("linear") else mode
    for dim, (length, extent) in enumerate(axes_of(x, *args, **options), start=2):
        if length == x.shape[dim]:
            continue
        rows = x.movedim(dim, -1)
        image = rows.reshape(1, -1, 1, rows.shape[-1])
        extent = {name: (type(value)(1), value) for name, value in extent.items()}
        image = functional.interpolate(image, mode=mode, antialias=True, **extent)
        x = image.reshape(*rows.shape[:-1], length).movedim(-1, dim)
    return x


def rounded_once(x, *args, **options):
    """Computes in float64, then rounds to the dtype of `x`, and saturates if that is uint8."""
    resize = _antialiased if options.get("antialias") else functional.interpolate
    y = resize(x.double(), *args, **options)
    return (y.round().clamp(0, 255) if x.dtype == torch.uint8 else y).to(x.dtype)

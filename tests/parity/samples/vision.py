"""Cases for interpolate, grid_sample and affine_grid: every combination of their options, each
with sizes, layouts and values that are drawn from a seeded generator."""

import itertools
import random

import torch

from tests.parity.call import FLOATS, Call
from tests.parity.samples import SUBJECTS
from tests.parity.subject import Subject

_DRAWS_PER_COMBINATION = 3

# Long enough for several vectors and a tail, in fewer cells as the dimensions grow.
_LONGEST_AXIS = {1: 150, 2: 40, 3: 11}

_INTERPOLATE_DIMS = {
    "nearest": (1, 2, 3),
    "nearest-exact": (1, 2, 3),
    "area": (1, 2, 3),
    "linear": (1,),
    "bilinear": (2,),
    "bicubic": (2,),
    "lanczos": (2,),
    "trilinear": (3,),
}


def _extents(draw, dims):
    """Spatial sizes, among which 1 and 2 are frequent."""
    longest = _LONGEST_AXIS[dims]
    return [draw.randint(1, 2 if draw.random() < 0.2 else longest) for _ in range(dims)]


def _lay_out(draw, x, requires_grad):
    """`x` contiguous, with the second dimension innermost, or with gaps."""
    layout = draw.choice(["contiguous", "contiguous", "channels_last", "gaps"])
    if layout == "channels_last":
        x = x.movedim(1, -1).contiguous().movedim(-1, 1)
    elif layout == "gaps":
        x = x.repeat_interleave(2, dim=-1)[..., ::2]
    return x.requires_grad_(requires_grad)


def _image(draw, dims, dtype, requires_grad):
    shape = [draw.randint(1, 2), draw.choice([1, 2, 3, 4, 9, 17]), *_extents(draw, dims)]
    values = torch.randn(shape) if dtype.is_floating_point else torch.randint(256, shape)
    return _lay_out(draw, values.to(dtype), requires_grad)


def _output_extent(draw, how, dims):
    if how == "size":
        return {"size": draw.choice([_extents(draw, dims), _extents(draw, dims)[0]])}
    factors = [draw.choice([0.5, 1.0, 2.0, 3.0, draw.uniform(0.3, 2.7)]) for _ in range(dims)]
    return {"scale_factor": draw.choice([factors, factors[0]]), "recompute_scale_factor": how}


def _interpolate(mode):
    def samples(dtype, requires_grad):
        draw = random.Random(f"{mode} {dtype}")
        blends = mode not in ("nearest", "nearest-exact", "area")
        combinations = itertools.product(
            _INTERPOLATE_DIMS[mode],
            ["size", None, False, True],  # by size, or else recompute_scale_factor
            [None, False, True] if blends else [None],
            [False, True] if blends else [False],
            range(_DRAWS_PER_COMBINATION),
        )
        for dims, how, align_corners, antialias, _ in combinations:
            yield Call(
                _image(draw, dims, dtype, requires_grad),
                **_output_extent(draw, how, dims),
                mode=mode,
                align_corners=align_corners,
                antialias=antialias,
            )

    def refused():
        x = torch.zeros(1, 1, *[4] * _INTERPOLATE_DIMS[mode][0])
        yield Call(x, mode=mode)
        yield Call(x, size=2, scale_factor=2.0, mode=mode)
        yield Call(x, size=-1, mode=mode)
        yield Call(x, size=[2] * 4, mode=mode)
        yield Call(x, size=2, recompute_scale_factor=True, mode=mode)
        yield Call(x[0, 0].flatten(), size=2, mode=mode)

    dtypes = (torch.uint8, *FLOATS)
    return Subject("interpolate", f"interpolate.drawn.{mode}", dtypes, FLOATS, samples, refused)


def _grid_sample(mode):
    def samples(dtype, requires_grad):
        draw = random.Random(f"{mode} {dtype}")
        combinations = itertools.product(
            [2, 3],
            ["zeros", "border", "reflection"],
            [False, True],
            [1.0, 1.4, 5.0],  # how far the grid reaches: inside, past the edge, many reflections
        )
        for dims, padding_mode, align_corners, reach in combinations:
            image = _image(draw, dims, dtype, requires_grad)
            grid = torch.empty(len(image), *_extents(draw, dims), dims).uniform_(-reach, reach)
            yield Call(
                image,
                _lay_out(draw, grid.to(dtype), requires_grad),
                mode=mode,
                padding_mode=padding_mode,
                align_corners=align_corners,
            )

    def refused():
        image = torch.zeros(2, 1, 4, 4)
        for shape in [(1, 3, 3, 2), (2, 3, 3, 3), (2, 3, 2), (2, 3, 3, 3, 3)]:
            yield Call(image, torch.zeros(shape), mode=mode)
        yield Call(image, torch.zeros(2, 3, 3, 2).double(), mode=mode)
        yield Call(image[..., :0], torch.zeros(2, 3, 3, 2), mode=mode)

    return Subject("grid_sample", f"grid_sample.drawn.{mode}", FLOATS, FLOATS, samples, refused)


def _affine_grid():
    def samples(dtype, requires_grad):
        draw = random.Random(str(dtype))
        alignments = [{}, {"align_corners": False}, {"align_corners": True}]
        for dims, options, _ in itertools.product([2, 3], alignments, range(8)):
            theta = torch.randn(draw.randint(1, 3), dims, dims + 1).to(dtype)
            size = [len(theta), draw.randint(1, 3), *_extents(draw, dims)]
            yield Call(_lay_out(draw, theta, requires_grad), size, **options)

    def refused():
        theta = torch.zeros(1, 2, 3)
        for size in [[1, 1, 4], [1, 1, 4, 4, 4], [1, 1, 0, 4], [2, 1, 4, 4]]:
            yield Call(theta, size)
        yield Call(theta[0], [1, 1, 4, 4])
        yield Call(theta.long(), [1, 1, 4, 4])

    return Subject("affine_grid", "affine_grid.drawn", FLOATS, FLOATS, samples, refused)


SUBJECTS += [
    *map(_interpolate, _INTERPOLATE_DIMS),
    *map(_grid_sample, ["bilinear", "nearest", "bicubic"]),
    _affine_grid(),
]

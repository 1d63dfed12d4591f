"""The bound that a whole model is held to."""

from tests.nn.parity.twins import theirs

TOLERANCE = 1e-4


def assert_matches(name, actual, expected, scale=None):
    """Every element is within TOLERANCE of `scale`, by default the largest expected element."""
    actual, expected = theirs(actual.detach()), expected.detach()
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), name
    error = (actual - expected).abs().max().item()
    scale = expected.abs().max().item() if scale is None else scale
    assert error <= TOLERANCE * scale, f"{name} is off by {error:.3g} at a scale of {scale:.3g}"

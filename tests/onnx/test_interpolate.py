"""Each interpolate case at each opset: exact, or refused with the lowest opset that has it."""

import pytest

from tests.onnx.cases import COORDINATE_TOLERANCE, check_each, export, verify

MODES = ["nearest", "nearest-exact", "linear", "bilinear", "trilinear", "bicubic"]
SHRINKING = {"size_down", "size_one", "size_mixed", "scale_half", "scale_down", "scale_recomputed"}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return export("interpolations", tmp_path_factory.mktemp("interpolations"))


def settings_of(case):
    return dict(word.split("=") for word in case.name.split())


def attributes_of(node):
    return {a.name: a.s.decode() or a.f or list(a.floats) for a in node.attribute}


def lowest_opset(mode, request, dynamic):
    """7 or 11, or None where that depends on how the sizes round."""
    if not mode.startswith("nearest") or request in SHRINKING:
        return 11
    if request == "scale_whole":
        return 7
    if dynamic == "1" and request in ("size_up", "scale_inexact", "scale_slight"):
        return 11
    if mode == "nearest" and request in ("size_up", "scale_up") and dynamic == "0":
        return 7
    return None


def check_old_node(case):
    (node,) = case.model().graph.node
    assert node.op_type == ("Resize" if case.opset == 10 else "Upsample")
    assert attributes_of(node)["mode"] == "nearest"
    assert len(node.input) == (1 if case.opset < 9 else 2)


def check_resize(case, settings):
    found = [node for node in case.model().graph.node if node.op_type == "Resize"]
    if settings["mode"].startswith("nearest") and not found:
        # Where Resize could round to another pixel.
        assert "Gather" in case.node_types()
        assert settings["request"] not in ("scale_whole", "scale_half")
        return
    (node,) = found
    expected = {
        "mode": "linear",
        "coordinate_transformation_mode": (
            "align_corners" if settings["align_corners"] == "1" else "half_pixel"
        ),
    }
    if settings["mode"] == "bicubic":
        expected |= {"mode": "cubic", "cubic_coeff_a": -0.75}
    if settings["mode"] == "nearest":
        expected = {
            "mode": "nearest",
            "coordinate_transformation_mode": "asymmetric",
            "nearest_mode": "floor",
        }
    assert settings["mode"] == "nearest-exact" or attributes_of(node) == expected


def check(case):
    settings = settings_of(case)
    lowest = lowest_opset(settings["mode"], settings["request"], settings["dynamic"])
    if case.refusal or case.opset < (lowest or 0):
        assert case.opset < (lowest or 11), case.refusal
        assert case.refusal.startswith("export_onnx: interpolate ")
        assert f"needs opset 11, but opset_version is {case.opset}" in case.refusal
        return
    verify(case, COORDINATE_TOLERANCE)
    if case.opset < 11:
        check_old_node(case)
    else:
        check_resize(case, settings)


@pytest.mark.parametrize("opset", range(7, 21))
@pytest.mark.parametrize("mode", MODES)
def test_case(mode, opset, cases):
    chosen = [c for c in cases if c.opset == opset and f"mode={mode} axes=" in c.name]
    check_each(chosen, check)


def test_nearest_picks_the_same_pixels_at_every_size(cases):
    chosen = [case for case in cases if "request=every_size" in case.name]
    check_each(chosen, verify)
    types = [kind for case in chosen for kind in case.node_types()]
    assert types.count("Resize") > 4 * types.count("Gather") > 0

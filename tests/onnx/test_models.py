"""Whole functions and models, at sizes other than the traced ones."""

import onnx
import pytest

from tests.onnx.cases import COORDINATE_TOLERANCE, check_each, export, verify

# The opset below which a case is refused.
LOWEST = {"affine_grid": 16, "spatial_transformer": 16}


def check(case):
    lowest = LOWEST.get(case.name, 11)
    if case.opset < lowest:
        assert f"grid_sample needs opset {lowest}," in case.refusal
    else:
        verify(case, COORDINATE_TOLERANCE if case.name == "affine_grid" else 0)


@pytest.mark.parametrize("group", ["sizes", "writes", "modules"])
def test_group(group, tmp_path):
    check_each(export(group, tmp_path), check)


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    return export("examples", tmp_path_factory.mktemp("examples"))


@pytest.mark.parametrize("name", ["encoder", "classifier", "resnet", "spatial_transformer"])
def test_example(name, examples):
    cases = [case for case in examples if case.name.startswith(name)]
    check_each(cases, check)
    for case in cases:
        shapes = [run.inputs[0].shape for run in case.runs]
        assert case.refusal or len(set(shapes)) == len(shapes) >= 3


def test_resnet_is_made_of_the_usual_nodes(examples):
    case = next(case for case in examples if case.name == "resnet")
    usual = {"Conv", "BatchNormalization", "Relu", "MaxPool", "Add", "ReduceMean", "Gemm"}
    assert set(case.node_types()) == usual
    graph = case.model().graph
    assert "layer4.1.bn2.running_var" in {weight.name for weight in graph.initializer}
    assert onnx.helper.printable_type(graph.output[0].type) == "FLOAT, batchx1000"


def test_external_data_holds_the_weights(examples):
    case = next(case for case in examples if case.name == "resnet with external data")
    assert case.path.stat().st_size < 200_000
    assert case.path.with_suffix(".onnx.data").stat().st_size > 40_000_000

"""Faults in one pixel, row or column, which an average over the image would hide."""

import numpy as np
import pytest
from onnx import helper, numpy_helper

import halfpixel
from tests.support.verifying import SEGMENTER, resizer

PLACES = {"pixel": np.s_[0, 37, 41, 1], "last row": np.s_[:, -1], "first column": np.s_[:, :, 0]}


def with_output_cleared_at(model, shape, dtype, place):
    """The fault lies behind every image op, so only the check of the outputs can see it."""
    name, mask = model.graph.output[0].name, np.ones(shape, bool)
    mask[place] = False
    for node in model.graph.node:
        node.output[:] = ["sound" if each == name else each for each in node.output]
    constants = {"kept": mask, "cleared": np.zeros((), dtype)}
    model.graph.initializer.extend(numpy_helper.from_array(value, key) for key, value in constants.items())
    model.graph.node.append(helper.make_node("Where", ["kept", "sound", "cleared"], [name]))
    return model


@pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)
@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize("op", ["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"])
def test_a_local_fault_behind_an_image_op_fails_end_to_end(op, dtype, place):
    source = resizer(op, size=(200, 170), dtype=dtype, half_pixel_centers=True)
    model = with_output_cleared_at(halfpixel.convert(source).model, (1, 200, 170, 3), dtype, place)
    result = halfpixel.verify(source, model)
    assert (result.verdict, result.outputs[0].verdict) == ("differ", "differ")


@pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)
def test_a_local_fault_behind_a_float_network_fails_end_to_end(place):
    model = halfpixel.convert(SEGMENTER).model
    (output,) = halfpixel.session(model).outputs
    result = halfpixel.verify(SEGMENTER, with_output_cleared_at(model, output.shape, output.dtype, place))
    assert result.verdict == "differ" and result.cause.startswith("output 'mask'")


@pytest.mark.parametrize("length", [200, 170], ids=["row", "column"])
@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_one_wrong_entry_in_an_image_op_s_table_is_blamed_on_that_op(dtype, length):
    source = resizer(size=(200, 170), dtype=dtype, half_pixel_centers=True)
    model = halfpixel.convert(source, exact=True).model
    assert halfpixel.verify(source, model)
    (node,) = (node for node in model.graph.node if node.domain == "ai.halfpixel")
    table = next(each for each in model.graph.initializer if each.name in node.input and length in each.dims)
    entries = numpy_helper.to_array(table).copy()
    entries[100] = entries[0]
    table.CopyFrom(numpy_helper.from_array(entries, table.name))
    result = halfpixel.verify(source, model)
    assert (result.verdict, result.first_divergence.name) == ("differ", "resized")

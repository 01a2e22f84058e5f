"""A resize that clips between its two passes is one op to the emitter, the reference and the report."""

import numpy as np
import pytest

import halfpixel
from halfpixel._dialects import pillow
from halfpixel._sampling.grids import Axis
from tests.support.calls import one_call
from tests.support.resizing import assert_within, convert_resize, noise
from tests.support.training_libraries import installed_version, pillow_resize

# Black and white alone, so that the first pass overshoots.
IMAGE = (noise((1, 23, 31, 3), "uint8") > 127).astype(np.uint8) * 255
CASES = pytest.mark.parametrize("size", [(37, 50), (9, 40), (40, 12)], ids=str)
FILTERS = pytest.mark.parametrize("resample", ["BICUBIC", "LANCZOS"])


def op_at(resample, size):
    ops = pillow.resize_ops(resample, IMAGE.dtype, installed_version("pillow")["version"])
    return next(op for op in ops if op.applies(*map(Axis.of, IMAGE.shape[1:3], size)))


@CASES
@FILTERS
def test_the_reference_and_any_format_give_pillow_s_pixels(resample, size):
    op, expected = op_at(resample, size), pillow_resize(IMAGE, resample, size[::-1])
    assert_within(op.spec.reference(IMAGE, size), expected, 1)
    for exact in (False, True):
        conversion = convert_resize(op, IMAGE.shape, IMAGE.dtype, size, exact=exact)
        assert_within(halfpixel.session(conversion).run(IMAGE)[0], expected, 1)


@pytest.mark.parametrize("exact", [False, True])
def test_it_is_reported_and_inspected_once(exact):
    description = one_call("pillow", "resize", {"image": IMAGE}, size=[50, 37])
    conversion = halfpixel.convert(description, exact)
    for (op,) in (each.to_dict()["ops"] for each in (conversion.report, halfpixel.inspect(conversion))):
        assert (op["framework"], op["output"]) == ("pillow", {"shape": [1, 37, 50, 3], "dtype": "uint8"})
    assert [op.verdict for op in halfpixel.verify(description, conversion, exact=exact).ops] == ["match"]


def test_the_order_of_passes_is_no_if():
    """onnxruntime 1.24 to 1.27 could not load this model once it folded an If."""
    model = halfpixel.convert(
        one_call("pillow", "resize", {"image": ("uint8", [9, 14, 3])}, size=[61, 75])
    ).model
    (function,) = model.functions
    assert {"If", "Loop"}.intersection(node.op_type for node in function.node) == {"Loop"}

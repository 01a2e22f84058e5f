"""The ops that take a file or a request, in calls that no converted model makes."""

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper

import halfpixel_ops
from halfpixel._runtime.envelopes import wrapped
from tests.support.image_files import picture, saved
from tests.support.loader_files import tiff

LOADING = {"loader": "pillow", "colors": "rgb", "orientation": "apply", "max_pixels": 999, "max_bytes": 9999}


def run(op, inputs, output_types, **attributes):
    outputs = [helper.make_tensor_value_info(f"Y{i}", dtype, None) for i, dtype in enumerate(output_types)]
    node = helper.make_node(op, list(inputs), [x.name for x in outputs], domain="ai.halfpixel", **attributes)
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), None)
        for name, array in inputs.items()
    ]
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("ai.halfpixel", 1)]
    model = helper.make_model(
        helper.make_graph([node], op, declared, outputs), opset_imports=opsets, ir_version=9
    )
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.register_custom_ops_library(halfpixel_ops.get_library_path())
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)[0]


def test_a_run_of_zeros_inside_a_request_is_read_once():
    """Reading on from each of so many zeros would take days."""
    request = bytes(40_000_000) + wrapped(b"file", [{"a": ("int64", 3)}]) + bytes(7)
    counts = run("ExampleCounts", {"encoded": np.frombuffer(request, np.uint8)}, [TensorProto.INT64], key="a")
    assert counts.tolist() == [3]


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize("rows", [(-1, 0, 2, 5, 11, 12), (-1, -1, -1, 12, 12, 12)])
def test_a_streamed_jpeg_has_the_border_that_its_pixels_have(rows, orientation):
    file = np.frombuffer(saved(picture(12, 12), "JPEG", exif=b"Exif\0\0" + tiff(orientation)), np.uint8)
    tables = [
        f"2 3 2 {' '.join(map(str, rows))}",
        "1 3 0.25 0.5 0.75",
        "2 2 2 -1 0 11 12",
        "1 2 0.5 0.125",
        "1 4 0 0 0 0",
        "1 3 0 1 2",
    ]
    resize = {
        "resize": "ResizeBilinearBordered",
        "rule": "".join(f"constant {table}\n" for table in tables) + "results 1 2 3 4 5 6",
        "arithmetic": "lerp",
        "border_value": 77.0,
        "height_axis": 1,
        "width_axis": 2,
        "input_axes": "HWC",
        "output_axes": "HWC",
    }
    levels = {"levels": np.zeros(0, np.float32)}
    pixels = run("LoadImage", {"encoded": file}, [TensorProto.UINT8], **LOADING)
    expected = run("FusedUint8", levels | {"X": pixels}, [TensorProto.FLOAT], **resize)
    types = [TensorProto.FLOAT, TensorProto.INT64]
    np.testing.assert_array_equal(
        run("FusedFile", levels | {"encoded": file}, types, **resize, **LOADING), expected
    )

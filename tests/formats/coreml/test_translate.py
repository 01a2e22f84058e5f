"""The MIL code that `translate` prints is run by coremltools' builder, and its program converted back."""

import numpy as np
import pytest

import halfpixel
from tests.formats.coreml.writing import GOLDEN, WRITES, assert_close, noise, outputs_of, program
from tests.support.frameworks import torch
from tests.support.translations import run_description, translated

pytestmark = WRITES


def run_code(code, *inputs, is_dynamic=False, **names):
    def write(*values):
        scope = dict(zip(("image", *names), values, strict=False))
        exec(code, scope)
        return scope["resized"]

    inputs = [*inputs, *names.values()]
    return outputs_of(program(write, inputs, ios=17, is_dynamic=is_dynamic), *inputs)


@pytest.mark.parametrize(
    ("framework", "shape", "call", "mil_op"),
    [
        ("pytorch", [1, 3, 13, 22], {"op": "interpolate", "size": [29, 7]}, "upsample_nearest_neighbor"),
        (
            "pytorch",
            [1, 3, None, None],
            {"op": "interpolate", "scale_factor": 2},
            "upsample_nearest_neighbor",
        ),
        (
            "pytorch",
            [1, 3, None, None],
            {"op": "interpolate", "scale_factor": 2, "mode": "bilinear"},
            "upsample_bilinear",
        ),
        (
            "pytorch",
            [1, 3, None, None],
            {"op": "interpolate", "size": [9, 40], "mode": "bilinear"},
            "resize_bilinear",
        ),
        (
            "tensorflow",
            [1, 13, 22, 3],
            {"op": "ResizeBilinear", "size": [9, 40], "align_corners": True},
            "resize_bilinear",
        ),
        (
            "tensorflow",
            [1, 13, 22, 3],
            {"op": "ResizeNearestNeighbor", "size": [9, 41], "half_pixel_centers": True},
            "resize_nearest_neighbor",
        ),
    ],
)
def test_a_resize(framework, shape, call, mil_op):
    source = {
        "framework": framework,
        "inputs": [{"name": "image", "dtype": "float32", "shape": shape}],
        "calls": [call],
    }
    op, image = (
        translated(source, "Core ML"),
        noise(*(length or 11 + axis for axis, length in enumerate(shape))),
    )
    assert op.equivalent and f"mb.{mil_op}(" in op.code and "No Apple device" in op.notes[-1]
    expected = [run_description(source, image)]
    assert_close(run_code(op.code, image, is_dynamic=None in shape), expected)
    assert_close([run_description(op.description, image)], expected)


def test_boxes():
    inputs = {
        "image": noise(2, 9, 8, 3),
        "boxes": np.float32([[0.1, 0.2, 0.7, 1.2]]),
        "box_ind": np.int32([1]),
    }
    source = {
        "framework": "tensorflow",
        "inputs": [{"name": name, "dtype": x.dtype.name, "shape": x.shape} for name, x in inputs.items()],
        "calls": [
            {"op": "CropAndResize", "inputs": list(inputs), "crop_size": [4, 5], "extrapolation_value": 2}
        ],
    }
    op, expected = translated(source, "coreml"), [run_description(source, *inputs.values())]
    assert op.equivalent
    assert_close([run_description(op.description, *inputs.values())], expected)
    assert_close(run_code(op.code, inputs.pop("image"), **inputs), expected)


def test_warps():
    image, grid = noise(1, 3, 24, 32), noise(1, 5, 6, 2)
    ours, theirs = (
        halfpixel.translate(GOLDEN / "warp.mlpackage", target).ops for target in ("coreml", "pytorch")
    )
    for op, other in zip(ours, theirs, strict=True):
        scope = {"image": torch.from_numpy(image), "grid": torch.from_numpy(grid)}
        exec(other.code, scope)
        assert op.equivalent and other.equivalent
        assert_close(run_code(op.code, image, grid=grid), [scope["resized"].numpy()])


def test_what_core_ml_lacks_has_no_equivalent():
    call = {"op": "interpolate", "size": [9, 9], "mode": "bicubic"}
    source = {
        "framework": "pytorch",
        "inputs": [{"name": "x", "dtype": "float32", "shape": [1, 1, 5, 5]}],
        "calls": [call],
    }
    assert translated(source, "coreml").verdict == "no equivalent"

"""Damaged ONNX models, each of which is repaired or refused. To run many:

python -m tests.formats.onnx.mutations SECONDS [FIRST_SEED]
"""

import sys
from contextlib import suppress

import numpy as np
import onnx
from onnx import helper, numpy_helper

import halfpixel
from tests.support.fuzzing import fuzz, pick
from tests.support.onnx_models import model_of, pytorch_nearest, resize_model


def _warp_and_regions():
    nodes = [
        helper.make_node("GridSample", ["x", "grid"], ["a"], mode="nearest", padding_mode="reflection"),
        helper.make_node("RoiAlign", ["a", "boxes", "indices"], ["y"], output_height=2, spatial_scale=0.5),
    ]
    arrays = {
        "grid": np.float32([[[[1.5, 1.25], [-2, 0]]]]),
        "boxes": np.float32([[0, 0, 2, 2]]),
        "indices": np.int64([0]),
    }
    return model_of(
        nodes, [1, 1, 4, 4], constants=[numpy_helper.from_array(x, name) for name, x in arrays.items()]
    )


def _computed():
    nodes = [
        helper.make_node("Shape", ["x"], ["shape"]),
        helper.make_node("Mul", ["shape", "growth"], ["sizes"]),
        helper.make_node("Resize", ["x", "", "", "sizes"], ["y"], mode="cubic", antialias=1),
    ]
    return model_of(
        nodes, [1, 2, "h", 5], constants=[numpy_helper.from_array(np.int64([1, 1, 3, 2]), "growth")]
    )


MODELS = (
    pytorch_nearest(),
    resize_model([1, 2, 7, 9], scales=[1, 1, 1.3, 2], op="Upsample", opset=9, mode="linear"),
    resize_model([1, 1, 3, 10, 4], scales=[1, 1, 0.7, 1.01, 2], mode="linear", opset=11),
    _warp_and_regions(),
    _computed(),
)


def mutant(seed):
    rng = np.random.default_rng(seed)
    data = bytearray(pick(rng, *MODELS).SerializeToString())
    for place in rng.integers(0, len(data), rng.integers(1, 4)):
        data[place] = pick(rng, 0, 1, 2, 127, 255, data[place] ^ 1, rng.integers(256))
    return bytes(data[: pick(rng, *[len(data)] * 19, rng.integers(len(data)))]), pick(
        rng, "pytorch", "tensorflow", "onnx"
    )


def converts(seed, folder):
    """Any error but halfpixel's own is a fault, and so is one of several lines."""
    (data, like), path = mutant(seed), folder / "model.onnx"
    path.write_bytes(data)
    with suppress(halfpixel.HalfpixelError):
        str(halfpixel.inspect(path, like=like))
    try:
        result = halfpixel.convert(path, exact=bool(seed % 2), like=like)
    except halfpixel.HalfpixelError as error:
        assert "\n" not in str(error)
        return False
    result.save(folder / "fixed.onnx")
    return bool(str(result.report) and onnx.load(folder / "fixed.onnx"))


if __name__ == "__main__":
    sys.exit(fuzz(converts, *sys.argv[1:]))

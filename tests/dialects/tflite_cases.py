"""TFLite's resizes: every op, flag setting and type, at plain and awkward sizes, known and not."""

import itertools

import numpy as np

from halfpixel._dialects.tflite import BILINEAR, DTYPES, NEAREST
from tests.support.equivalence import Case
from tests.support.resizing import noise
from tests.support.tflite_models import ModelWriter, run_litert

FLAGS = {
    "legacy": {"align_corners": False, "half_pixel_centers": False},
    "aligned": {"align_corners": True, "half_pixel_centers": False},
    "centered": {"align_corners": False, "half_pixel_centers": True},
    "both": {"align_corners": True, "half_pixel_centers": True},
}
SETTINGS = [(op, flags) for op in (BILINEAR, NEAREST) for flags in FLAGS if (op, flags) != (BILINEAR, "both")]
# (input, output, what the file leaves open)
_GEOMETRIES = [
    ((5, 7), (10, 14), None),
    ((26, 14), (22, 46), None),
    ((1, 9), (4, 1), None),
    ((33, 20), (257, 6), None),
    ((26, 14), (22, 46), "image"),
    ((20, 26), (6, 11), "size"),
]


def resize_model(op, flags, dtype, shape, size):
    """`size=None` makes the size the model's second input."""
    model = ModelWriter()
    quantization = None if dtype == "float32" else (0.5, 0 if dtype == "int16" else 3)
    image = model.input(shape, dtype, quantization)
    target = model.input([2], "int32") if size is None else np.int32(size)
    result = [shape[0], *(size or (None, None)), shape[3]]
    model.output(model.op(op, [image, target], shape=result, **FLAGS[flags]))
    return model.to_bytes()


def run_live(source, inputs, exact):
    return run_litert(source, inputs, "reference" if exact else "default")[0]


def resize_case(op, flags, dtype, source_size, size, left_open=None, channels=3):
    shape = [2, *source_size, channels]
    declared = [None, None, None, channels] if left_open else shape
    sizes = "{}x{}-{}x{}".format(*source_size, *size)
    return Case(
        name=f"{op}-{flags}-{dtype}-{sizes}-{left_open or 'known'}",
        source=lambda: resize_model(op, flags, dtype, declared, None if left_open == "size" else size),
        inputs=lambda: [noise(shape, dtype), *([np.int32(size)] if left_open == "size" else [])],
        live=run_live,
        interpolates=op == BILINEAR,
    )


CASES = [
    resize_case(op, flags, dtype, *geometry)
    for (op, flags), dtype, geometry in itertools.product(SETTINGS, DTYPES, _GEOMETRIES)
]

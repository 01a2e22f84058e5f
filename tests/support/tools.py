"""Other people's tools, each with its defaults. They take a model and some feeds, and give a model."""

import copy
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import onnx

import halfpixel


def _onnxsim(model, feeds):
    import onnxsim

    return onnxsim.simplify(copy.deepcopy(model))[0]


def _onnxslim(model, feeds):
    import onnxslim

    return onnxslim.slim(copy.deepcopy(model))


def to_float16(model, feeds=(), **keywords):
    from onnxruntime.transformers.float16 import convert_float_to_float16

    return convert_float_to_float16(copy.deepcopy(model), **keywords)


@cache
def _sums_saturate():
    """As on x86 without VNNI, where onnxruntime's quantizers are to be given `reduce_range`."""
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 18]>
        sums (uint8[2, 4] x) => (int32[2, 1] y) <int8[4, 1] w = {127, 127, 127, 127}>
        { y = MatMulInteger(x, w) }""")
    return halfpixel.session(model).run(np.full((2, 4), 255, np.uint8))[0].min() != 4 * 255 * 127


def _through_files(quantize, model, *arguments, **keywords):
    with tempfile.TemporaryDirectory() as folder:
        before, after = Path(folder, "before.onnx"), Path(folder, "after.onnx")
        onnx.save(model, before)
        quantize(before, after, *arguments, reduce_range=bool(_sums_saturate()), **keywords)
        return onnx.load(after)


def quantize_static(model, feeds, **keywords):
    from onnxruntime import quantization

    class Reader(quantization.CalibrationDataReader):
        remaining = iter(feeds)

        def get_next(self):
            return next(self.remaining, None)

    return _through_files(quantization.quantize_static, model, Reader(), **keywords)


def _quantize_dynamic(model, feeds):
    from onnxruntime import quantization

    return _through_files(quantization.quantize_dynamic, model)


TOOLS = {
    "onnxsim": _onnxsim,
    "onnxslim": _onnxslim,
    "float16": to_float16,
    "quantize_static": quantize_static,
    "quantize_dynamic": _quantize_dynamic,
}

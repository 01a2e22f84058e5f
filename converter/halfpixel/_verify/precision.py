"""Tells a model that was made float16 or quantized on purpose from one that should match its source."""

import math
from dataclasses import dataclass, replace

import numpy as np
import onnx

from halfpixel._formats.onnx.format import OnnxFormat
from halfpixel._formats.quantization import FLOAT16, METADATA_NAME
from halfpixel._formats.source import Source
from halfpixel._formats.tflite.format import TfliteFormat
from halfpixel._formats.tflite.reader import read, read_about
from halfpixel._graph.storage import read_model
from halfpixel._verify import judging

# What onnxruntime's tools leave behind.
_QUANTIZER, _END_CASTS = "onnx.quantize", ("graph_input_cast", "graph_output_cast")


@dataclass(frozen=True)
class Precision:
    words: str
    # What an image op may be off by, as a share of its values' extent: a few roundings of pixels and weights.
    image_error: float
    # Past this share of a network's signal, or of its labels, an error may as well be a fault.
    most_loss: float
    # Otherwise the file only looks so, as it also would if its source rounded.
    is_stated: bool = True
    is_ours: bool = False

    def tolerance(self, expected: np.ndarray, promised: float) -> float:
        values = judging.finite_values(expected)
        error = float(self.image_error * (values.max(initial=0) - values.min(initial=0)))
        return max(promised, math.ceil(error) if expected.dtype.kind in "iu" else error)


HALVED = Precision("float16", 2.0**-8, 0.01)
QUANTIZED = Precision("8-bit", 6 * judging.EIGHT_BIT_STEP, 0.05)
# Our own quantization leaves every position alone, so what a network loses there is only reported.
_OWN_LOSS = 0.5


def lost_precision(source: Source, model: onnx.ModelProto | bytes, exact: bool) -> Precision | None:
    """That of an ONNX or TFLite model, unless its source is a file that has no more.

    Only a model that we quantized can still have exact image ops. Any other is then held to the very bits.
    """
    if (precision := _precision_of(model)) is None or (exact and not precision.is_ours):
        return None
    source = source.content[0] if isinstance(source.content, tuple) else source
    if isinstance(source.format, OnnxFormat):
        return None if _precision_of(read_model(source.path or source.content)) == precision else precision
    is_alike = isinstance(source.format, TfliteFormat) and _precision_of(source.read()) == precision
    return None if is_alike else precision


def _precision_of(model: onnx.ModelProto | bytes) -> Precision | None:
    if isinstance(model, bytes):
        return _of_tflite(model)
    if model.producer_name == _QUANTIZER:
        return QUANTIZED
    types = {value.type.tensor_type.elem_type for value in (*model.graph.input, *model.graph.output)}
    has_no_float32 = onnx.TensorProto.FLOAT16 in types and onnx.TensorProto.FLOAT not in types
    return HALVED if has_no_float32 or any(x.name.startswith(_END_CASTS) for x in model.graph.node) else None


def _of_tflite(data: bytes) -> Precision | None:
    if (mode := read_about(data).buffers.get(METADATA_NAME)) is not None:
        stated = HALVED if mode.tobytes() == FLOAT16.encode() else QUANTIZED
        return replace(stated, most_loss=_OWN_LOSS, is_ours=True)
    tensors = [tensor for each in read(data).walk() for tensor in each.tensors]
    if any(len(tensor.scales) for tensor in tensors):
        return replace(QUANTIZED, is_stated=False)
    has_half_weights = any(tensor.type == "FLOAT16" and tensor.data is not None for tensor in tensors)
    return replace(HALVED, is_stated=False) if has_half_weights else None

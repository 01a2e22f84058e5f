"""halfpixel's own custom ops. ONNX has each of them, with the same inputs and attributes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from halfpixel.dialects import tensorflow_crops as crops
from halfpixel.dialects.tensorflow_decoding import DECODE_OPS, decode_op
from halfpixel.errors import HalfpixelError
from halfpixel.frontends.tensorflow.image_ops import RESIZE_OPS, resize_op
from halfpixel.frontends.tflite.node import Refusal, TfliteNode
from halfpixel.frontends.tflite.own_options import CODE_PREFIX, OwnOptions, ShapeRule
from halfpixel.frontends.tflite.registry import converts_custom
from halfpixel.graph import decoding
from halfpixel.graph.encoded import FILE_OPS, HEAD_OP, SHAPE_OP, WINDOW_OP
from halfpixel.graph.functions import DOMAIN
from halfpixel.graph.kernel_calls import without_axes
from halfpixel.graph.reporting import report_op
from halfpixel.graph.values import Shape
from halfpixel.report import shape_text
from halfpixel.sampling.decoding import DecodeSpec
from halfpixel.sampling.ops import ImageOp

# The number of inputs of each op that samples an image.
_SAMPLING_OPS = {
    "CropAndResizeBilinear": 4,
    "CropAndResizeNearest": 4,
    "CropWindows": 3,
    "ResizeBilinear": 5,
    "ResizeNearest": 3,
    "ResizeSeparable": 6,
}


@converts_custom(*(CODE_PREFIX + name for name in _SAMPLING_OPS))
def sample(node: TfliteNode) -> None:
    op_type, options = _read(node)
    node.require(len(node.positions) == _SAMPLING_OPS[op_type], "it has the wrong number of inputs")
    name, source = _source(node, options)
    node.require(not isinstance(source.spec, DecodeSpec), "the record of its source is damaged")
    expected, found = _apply(node, options.input_shape), node.shape(0, 4)
    if expected is not None and expected != found:
        raise Refusal(
            f"was made for an image of {shape_text(expected)}, not {shape_text(found)}",
            "Convert its TensorFlow source at the new shape",
        )
    shape = _apply(node, options.output_shape) or node.output_tensor().signature or (None,) * 4
    operands, attributes = [node.typed(position) for position in node.positions], dict(options.attributes)
    keeps_type = op_type in ("CropWindows", "ResizeNearest")
    results = [(node.dtype(0) if keeps_type else np.dtype(np.float32), shape)]
    (result,) = node.builder.declared_op(op_type, operands, attributes, results, DOMAIN)
    shown = without_axes(attributes)
    reason = "the TFLite model runs our op already"
    report_op(node.builder, name, source, operands[0], result, node.operator.kind, shown, reason)
    node.put(result)


@converts_custom(*(CODE_PREFIX + name for name in sorted(FILE_OPS)))
def read_file(node: TfliteNode) -> None:
    (op_type, options), file = _read(node), node.typed(0)
    if op_type == SHAPE_OP:
        node.put(decoding.jpeg_shape(node.builder, file))
    elif op_type == HEAD_OP:
        length = options.attributes.get("length")
        node.require(isinstance(length, int) and length > 0, "its length is not a positive number")
        node.put(decoding.file_head(node.builder, file, options.attributes["length"]))
    else:
        name, source = _source(node, options)
        node.require(isinstance(source.spec, DecodeSpec), "the record of its source is damaged")
        recorded_type, recorded = decoding.decode_call(source.spec)
        # The limits on a file's size are those of the halfpixel that converts.
        differing = {key for key, value in recorded.items() if options.attributes.get(key) != value}
        node.require(
            recorded_type == op_type and all(key.startswith("max_") for key in differing),
            "its attributes contradict the record of its source",
        )
        window = node.typed(1) if op_type == WINDOW_OP else None
        node.put(decoding.decode(node.builder, name, source, file, window))


def _read(node: TfliteNode) -> tuple[str, OwnOptions]:
    try:
        return node.operator.kind.removeprefix(CODE_PREFIX), OwnOptions.unpack(node.operator.custom_options)
    except ValueError as error:
        raise node.invalid(str(error)) from error


def _apply(node: TfliteNode, rule: ShapeRule | None) -> Shape | None:
    if rule is None:
        return None
    named = [side for side in rule if not isinstance(side, int)]
    node.require(
        len(rule) == 4 and all(position >= 0 and 0 <= axis < node.rank(position) for position, axis in named),
        "a shape in its options does not fit its inputs",
    )
    return tuple(side if isinstance(side, int) else node.shape(side[0])[side[1]] for side in rule)


def _source(node: TfliteNode, options: OwnOptions) -> tuple[str, ImageOp[Any]]:
    """The name and the op of the TensorFlow node that this one was made from."""
    if options.source is None:
        raise Refusal("does not record its source", "Convert a model that halfpixel wrote")
    try:
        name, op_type, settings = (options.source[key] for key in ("name", "op", "settings"))
        return str(name), _tensorflow_op(name, op_type, settings)
    except (AttributeError, HalfpixelError, LookupError, TypeError, ValueError) as error:
        raise node.invalid("the record of its source is damaged") from error


def _tensorflow_op(name: str, op_type: str, settings: Mapping[str, Any]) -> ImageOp[Any]:
    if op_type in RESIZE_OPS:
        pairs = [
            None if settings.get(key) is None else np.array(settings[key]) for key in ("scale", "translation")
        ]
        return resize_op(name, op_type, settings, [None, None, *pairs])
    if op_type in crops.GLIMPSE_OPS:
        return crops.glimpse_op(name, op_type, {**settings, "uniform_noise": False})
    if op_type in DECODE_OPS:
        return decode_op(name, op_type, settings)
    if op_type != crops.CROP_AND_RESIZE:
        raise LookupError(op_type)
    return crops.crop_and_resize_op(name, op_type, settings)

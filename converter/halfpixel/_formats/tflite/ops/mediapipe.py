"""MediaPipe's custom ops for attention on landmarks, and for pooling that can be undone."""

import struct

import numpy as np
import onnx_ir as ir

from halfpixel._dialects import mediapipe as dialect
from halfpixel._formats.tflite.node import ACTIVATION_BOUNDS, Refusal, TfliteNode, converts_custom
from halfpixel._graph.image.onnx_emitter import emit_op
from halfpixel._graph.nn.arithmetic import atan2
from halfpixel._graph.nn.dims import dim, dims, reshape
from halfpixel._graph.nn.layers import SlidingWindow
from halfpixel._graph.nn.slicing import slice_axes
from halfpixel._graph.nn.windows import padded_image
from halfpixel._limits import MAX_DIM

_SAME, _VALID = 1, 2
_WIDEST_WINDOW = 16
# An index is a float, raised by this so that truncation cannot lose it.
_INDEX_MARGIN = np.float32(0.1)


@converts_custom("Landmarks2TransformMatrix")
def matrix_from_landmarks(node: TfliteNode) -> None:
    """From an output's pixels to the box around some landmarks, turned so that two of them lie level."""
    op, builder = node.op, node.builder
    _require_second_version(node)
    with node.custom_options() as root:
        stated = root.AsMap.Value
        level = [int(stated[f"{side}_rotation_idx"]) for side in ("left", "right")]
        subset, target = (
            [int(index) for index in stated["subset_idxs"]],
            float(stated.get("target_rotation_radians", 0)),
        )
        scales = np.array([stated["scale_x"], stated["scale_y"]], np.float32)
        size = np.array([stated["output_width"], stated["output_height"]], np.float32)
    if stated.get("multiplier", 1) != 1:
        raise Refusal(
            "has a multiplier, which only MediaPipe's GPU kernel reads", "Multiply the landmarks first"
        )
    count = int(np.prod(node.fixed_shape(0, 3))) // 3
    node.require(
        subset and all(0 <= index < count for index in level + subset), "it names a landmark that it lacks"
    )
    node.require(min(*scales, *size) > 0, "its size or scale is not positive")
    points = op("Slice", reshape(builder, _floats(node, 0), [-1, 3]), [0], [2], [1])
    run, rise = builder.ops(
        "Split", 2, op("Sub", *(op("Gather", points, at) for at in reversed(level))), num_outputs=2
    )
    angle = op("Sub", target, atan2(builder, rise, run))
    cos, sin = op("Cos", angle), op("Sin", angle)
    # Rows times this are turned by the angle, and this times a column turns it back.
    turn = reshape(builder, op("Concat", cos, sin, op("Neg", sin), cos, axis=0), [2, 2])
    turned = op("MatMul", op("Gather", points, subset), turn)
    low, high = (op(extreme, turned, [0], keepdims=0) for extreme in ("ReduceMin", "ReduceMax"))
    linear = op("Mul", turn, op("Div", op("Mul", scales, op("Sub", high, low)), size))
    centre = op("MatMul", turn, op("Unsqueeze", op("Mul", op("Add", low, high), 0.5), [1]))
    shift = op("Add", op("MatMul", linear, -size[:, None] / 2), centre)
    rows = op("Concat", linear, np.zeros((2, 1), np.float32), shift, axis=1)
    node.put(reshape(builder, op("Concat", rows, np.eye(4, dtype=np.float32)[2:], axis=0), [1, 4, 4]))


@converts_custom(dialect.WARP)
def warp(node: TfliteNode) -> None:
    _require_second_version(node)
    with node.custom_options() as root:
        size = [int(root.AsMap[f"output_{side}"].AsInt) for side in ("height", "width")]
    node.require(all(0 < side <= MAX_DIM for side in size), "its size is out of range")
    node.require(node.shape(0, 4)[0] in (1, None), "it takes one image")
    operands = (
        _floats(node, 0),
        reshape(node.builder, _matrix(node), [1, 8]),
        node.builder.constant(size, np.int32),
    )
    node.put(emit_op(node.builder, node.name, dialect.warp_op(), *operands))


@converts_custom("TransformLandmarks")
def transform_landmarks(node: TfliteNode) -> None:
    """A third coordinate stays as it is."""
    _require_second_version(node)
    op, points, rows = node.op, _floats(node, 0), _matrix(node)
    node.require(node.shape(0, 3)[2] in (2, 3), "a landmark has neither 2 nor 3 coordinates")
    linear = node.builder.transpose(op("Slice", rows, [0], [2], [1]), [1, 0])
    moved = op("Add", op("MatMul", op("Slice", points, [0], [2], [2]), linear), op("Gather", rows, 3, axis=1))
    node.put(
        moved if node.shape(0)[2] == 2 else op("Concat", moved, op("Slice", points, [2], [3], [2]), axis=2)
    )


@converts_custom("MaxPoolingWithArgmax2D")
def pool_with_argmax(node: TfliteNode) -> None:
    """The index counts along the rows of each window, and is that of the first maximum."""
    op, builder, (window, activation) = node.op, node.builder, _window(node)
    node.require(0 <= activation < len(ACTIVATION_BOUNDS), "its activation is unknown")
    image = padded_image(builder, _floats(node, 0), window, builder.constant(-np.inf, np.float32))
    ends = [dim(builder, image, axis + 1) - length + 1 for axis, length in enumerate(window.kernel)]
    best, index = builder.constant(np.finfo(np.float32).min), builder.constant(0, np.float32)
    # onnxruntime's Where is several times slower than these products.
    for number, tap in enumerate(np.ndindex(*window.kernel)):
        spans = {at + 1: slice(tap[at], ends[at] + tap[at], window.strides[at]) for at in (0, 1)}
        values = slice_axes(builder, image, spans)
        index = op("Max", index, op("Mul", builder.cast(op("Greater", values, best), np.float32), number))
        best = op("Max", best, values)
    node.put_real(best, list(ACTIVATION_BOUNDS.values())[activation])
    node.put(op("Add", index, _INDEX_MARGIN), 1)


@converts_custom("MaxUnpooling2D")
def unpool(node: TfliteNode) -> None:
    """Each value goes to its index in a window of zeros."""
    op, builder, (window, _) = node.op, node.builder, _window(node)
    if window.kernel != window.strides:
        raise Refusal("has windows that overlap or leave gaps", "Unpool with strides that equal the window")
    (batch, height, width, channels), (rows, columns) = dims(builder, _floats(node, 0)), window.kernel
    values, indices = _floats(node, 0), builder.cast(_floats(node, 1), np.int32)
    taps = [
        op("Mul", values, builder.cast(op("Equal", indices, at), np.float32)) for at in range(rows * columns)
    ]
    spread = reshape(builder, op("Concat", *taps, axis=3), [batch, height, width, rows, columns * channels])
    spread = builder.transpose(spread, [0, 1, 3, 2, 4])
    node.put(reshape(builder, spread, [batch, height * rows, width * columns, channels]))


def _require_second_version(node: TfliteNode) -> None:
    if node.operator.version != 2:
        raise Refusal(
            f"has version {node.operator.version}", "Use a model with version 2, as MediaPipe's own have"
        )


def _floats(node: TfliteNode, position: int) -> ir.Value:
    node.require(node.dtype(position) == np.float32, f"input {position} is not float32")
    return node.typed(position)


def _matrix(node: TfliteNode) -> ir.Value:
    """The two rows that count."""
    node.require(np.prod(node.fixed_shape(1)) == 16, "its matrix is not 4 by 4")
    return node.op("Slice", reshape(node.builder, _floats(node, 1), [4, 4]), [0], [2], [0])


def _window(node: TfliteNode) -> tuple[SlidingWindow, int]:
    """And the activation. The options are LiteRT's own struct for a pool."""
    node.shape(0, 4)
    node.require(len(node.operator.custom_options) >= 24, "its options are cut short")
    padding, *steps, activation = struct.unpack_from("<6i", node.operator.custom_options)
    fits = padding in (_SAME, _VALID) and all(0 < step <= _WIDEST_WINDOW for step in steps)
    node.require(fits, "its padding, window or stride is out of range")
    return SlidingWindow(steps[:1:-1], steps[1::-1], "same" if padding == _SAME else [(0, 0)] * 2), activation

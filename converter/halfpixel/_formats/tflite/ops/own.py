"""halfpixel's own custom ops. ONNX has each of them, with the same inputs and attributes."""

from dataclasses import replace

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.catalog import restore
from halfpixel._formats.tflite.node import Refusal, TfliteNode, converts_custom
from halfpixel._formats.tflite.own_options import CODE_PREFIX, FLOAT64_CODE, OwnOptions, ShapeRule
from halfpixel._graph.builder import DOMAIN
from halfpixel._graph.image import decoding
from halfpixel._graph.image.catalog import OWN_OPS
from halfpixel._graph.image.onnx_emitter import emit_op
from halfpixel._graph.image.reconciling import follows, reconciled
from halfpixel._graph.tracing import ELEMENTWISE_OPS, OnnxTracer
from halfpixel._report import OpReport
from halfpixel._sampling.arrays import PRIMITIVES
from halfpixel._sampling.ops import ImageOp, LocatedOp
from halfpixel._sampling.resize import AXIS_ATTRIBUTES
from halfpixel._sampling.spec import Family, Spec
from halfpixel._shapes import Shape, shape_text
from halfpixel.errors import HalfpixelError

# No source of a .tflite file has volumes, or a bicubic warp.
_IMAGE_OPS = [
    x.name for x in OWN_OPS.values() if x.family not in (None, Family.VOLUME) and x.name != "WarpBicubic"
]


@converts_custom(*(CODE_PREFIX + name for name in _IMAGE_OPS))
def image_op(node: TfliteNode) -> None:
    op, options = OWN_OPS[node.operator.kind.removeprefix(CODE_PREFIX)], _read(node)
    node.require(len(node.positions) == len(op.inputs), "it has the wrong number of inputs")
    operands, attributes = [node.typed(position) for position in node.positions], dict(options.attributes)
    dtype = np.dtype(op.output_dtype or node.dtype(0))
    if op.family == Family.DECODE:
        at, rules = _source(node, options, (), "string", None, dtype)
        stated = ir.node(op.name, [None] * len(operands), attributes, domain=DOMAIN)
        rules = [rule for rule in rules if follows(stated, replace(at, op=rule))]
        node.require(rules, "its attributes contradict the record of its source")
        node.put(emit_op(node.builder, at.name, rules[0], *operands))
        return
    for key in {*AXIS_ATTRIBUTES, *op.attributes} & attributes.keys():
        kind = ir.convenience.convert_attribute(key, attributes[key]).type
        node.require(kind == op.attributes.get(key, ir.AttributeType.INT), f"its {key} has the wrong type")
    expected, found = _apply(node, options.input_shape), node.shape(0, 4)
    if expected is not None and expected != found:
        raise Refusal(
            f"was made for an image of {shape_text(expected)}, not {shape_text(found)}",
            "Convert its TensorFlow source at the new shape",
        )
    shape = _apply(node, options.output_shape) or node.output_tensor().signature or (None,) * 4
    at, rules = _source(node, options, found, node.dtype(0).name, shape, dtype)
    with node.builder.converting(at.name):
        (result,) = node.builder.declared_op(op.name, operands, attributes, [(dtype, shape)], DOMAIN)
    at, reason = reconciled(at, rules, node.builder.nodes[-1]), "the TFLite model runs our op already"
    node.builder.reports.append(OpReport.of(at, node.builder.exact, node.operator.kind, attributes, reason))
    node.put(result)


@converts_custom(f"{CODE_PREFIX}JpegShape")
def jpeg_shape(node: TfliteNode) -> None:
    _read(node)
    node.put(decoding.jpeg_shape(node.builder, node.typed(0)))


@converts_custom(f"{CODE_PREFIX}FileHead")
def file_head(node: TfliteNode) -> None:
    length = _read(node).attributes.get("length", 0)
    node.require(isinstance(length, int) and length > 0, "its length is not a positive number")
    node.put(decoding.file_head(node.builder, node.typed(0), length))


@converts_custom(FLOAT64_CODE)
def float64(node: TfliteNode) -> None:
    attributes, builder = _read(node).attributes, node.builder
    node.require(len(node.positions) == 3, "it has the wrong number of inputs")
    operation, axis, (a, b, c) = (
        attributes.get("operation"),
        attributes.get("axis"),
        map(node.typed, range(3)),
    )
    node.require(isinstance(axis, int), "its axis is not a number")
    match operation:
        case "take":
            result = builder.op("Gather", a, builder.cast(b, np.int64), axis=axis)
        case "join":
            result = builder.op("Concat", a, b, axis=axis)
        case "running_sums":
            result = builder.op("CumSum", a, np.array(axis, np.int64))
        case "largest":
            result = builder.op("ReduceMax", a, keepdims=0)
        case "where":
            result = builder.op("Where", builder.cast(a, np.bool_), b, c)
        case _:
            node.require(operation in ELEMENTWISE_OPS, "its operation is not known")
            tracer, count = OnnxTracer(builder), getattr(PRIMITIVES[str(operation)], "nin", 0)
            result = tracer.apply(
                str(operation), [tracer.array(x) for x in (a, b)[:count]], np.dtype(np.float64)
            )
    node.put(builder.cast(result, np.float64))


def _read(node: TfliteNode) -> OwnOptions:
    try:
        return OwnOptions.unpack(node.operator.custom_options)
    except ValueError as error:
        raise node.invalid(str(error)) from error


def _apply(node: TfliteNode, rule: ShapeRule | None) -> Shape | None:
    if rule is None:
        return None
    named = [dim for dim in rule if not isinstance(dim, int)]
    node.require(
        len(rule) == 4 and all(position >= 0 and 0 <= axis < node.rank(position) for position, axis in named),
        "a shape in its options does not fit its inputs",
    )
    return tuple(dim if isinstance(dim, int) else node.shape(dim[0])[dim[1]] for dim in rule)


def _source(
    node: TfliteNode,
    options: OwnOptions,
    shape: Shape,
    dtype: str,
    result: Shape | None,
    result_dtype: np.dtype,
) -> tuple[LocatedOp, list[ImageOp[Spec]]]:
    """The source's op that this one was made from, and the rules that it may have."""
    if options.source is None:
        raise Refusal("does not record its source", "Convert a model that halfpixel wrote")
    try:
        name, framework, op_type, settings = (
            options.source[key] for key in ("name", "framework", "op", "settings")
        )
        at = LocatedOp(
            str(name), ImageOp(framework, op_type, settings, None), shape, dtype, result, result_dtype.name
        )
        at = replace(at, axes=(2, 3)) if options.attributes.get("height_axis") == 2 else at
        rules = restore(at)
    except (HalfpixelError, LookupError, TypeError) as error:
        raise node.invalid("the record of its source is damaged") from error
    node.require(rules, "the record of its source is damaged")
    return at, rules

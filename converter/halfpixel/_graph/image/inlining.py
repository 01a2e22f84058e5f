"""Puts constant tables and a few plain ops in the place of each op of ours whose sizes are fixed."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.onnx.runtimes import ONNXRUNTIME
from halfpixel._graph.builder import DEFAULT_OPSET, Builder
from halfpixel._graph.image.catalog import OWN_OPS, LayoutRule, OwnOp, own_op
from halfpixel._graph.image.functions import fixed_resizes
from halfpixel._graph.image.functions.body import InlineBody
from halfpixel._graph.naming import source_name
from halfpixel._graph.strict_tracing import position_tracer
from halfpixel._graph.target import Target
from halfpixel._graph.tracing import OnnxTracer
from halfpixel._graph.values import attributes_of, constant_of, dtype_of, shape_of
from halfpixel._sampling.arrays import Array
from halfpixel._sampling.ops import LocatedOp
from halfpixel._sampling.resize import AXIS_ATTRIBUTES
from halfpixel._sampling.spec import Family, KernelCall
from halfpixel._sampling.volumes import VolumeSpec
from halfpixel.errors import UnsupportedError

FIX_THE_SIZES = "Convert the original source at fixed sizes, with --shape"
_READ_TABLES = ("Gather", "MatMul", "Mul")
_TAKE_ANY_TABLES = (fixed_resizes.bilinear, fixed_resizes.integer, fixed_resizes.separable)


def inline_at_fixed_sizes(graph: ir.Graph, builder: Builder) -> None:
    """At any depth. The other nodes of ours stay, and new constants are left for the caller to adopt."""
    for node in list(graph.all_nodes()):
        op, runtime = own_op(node), builder.target.runtime
        if op is None or node.graph is None or (op.body is None and runtime is ONNXRUNTIME):
            continue
        name, attributes = source_name(node), attributes_of(node)
        inputs = [value for value in node.inputs if value is not None]
        if op.body is None:
            cause = f"it reads a file, which takes our library, and {runtime.words} cannot load that"
            raise UnsupportedError.at(name, cause, "Decode the image outside the model, without --decode")
        if not (runtime.takes_open_sizes or _has_fixed_sides(op, attributes, inputs[0])):
            cause = (
                f"the sides of its image are open, and {runtime.words} cannot compute its tables as it runs"
            )
            raise UnsupportedError.at(name, cause, FIX_THE_SIZES)
        if not is_fixed(op, attributes, inputs):
            continue
        body = InlineBody(attributes, builder.opset, builder.target)
        with body.converting(name):
            result = write_plainly(body, op, inputs)
        result.merge_shapes(node.outputs[0].shape)
        node.graph.insert_before(node, body.nodes)
        node.outputs[0].replace_all_uses_with(result, replace_graph_outputs=True)
        node.graph.remove(node, safe=True)


def is_fixed(op: OwnOp, attributes: Mapping[str, Any], inputs: Sequence[ir.Value]) -> bool:
    """The batch, the channels and the number of boxes may be open."""
    if op.body is None or not _has_fixed_sides(op, attributes, inputs[0]):
        return False
    needs_tables = op.at_fixed_sizes not in (None, *_TAKE_ANY_TABLES)
    return all(
        constant_of(value) is not None if needs_tables or name.endswith("size") else value.shape is not None
        for name, value in zip(op.inputs[1:], inputs[1:], strict=True)
    )


def _has_fixed_sides(op: OwnOp, attributes: Mapping[str, Any], image: ir.Value) -> bool:
    axes = [attributes.get(name, default) for name, default in zip(AXIS_ATTRIBUTES, (1, 2), strict=True)]
    lengths = dict(enumerate(shape_of(image) or ()))
    sides = map(lengths.get, VolumeSpec.sampled_axes if op.family == Family.VOLUME else axes)
    return op.layout is LayoutRule.ELEMENTWISE or all(sides)


def write_plainly(body: InlineBody, op: OwnOp, inputs: Sequence[ir.Value]) -> ir.Value:
    """For an op that `is_fixed`. The result is a node's, even where the op changes nothing."""
    assert op.body is not None
    if op.at_fixed_sizes is None:
        result = body.checked(op.body(body, *inputs))
    else:
        tracer = OnnxTracer(body)
        image = Array(inputs[0], dtype_of(inputs[0]), tracer)
        result = tracer.value(op.at_fixed_sizes(body, image, *map(position_tracer(body).array, inputs[1:])))
    if result.producer() not in body.nodes:
        (result,) = body.declared_op("Identity", [result], {}, [(result.type, shape_of(result))])
    return result


def plain_tables(at: LocatedOp, call: KernelCall) -> list[np.ndarray] | None:
    """The constants by which an inlined op shows in a model. None if it has no plain form at its sizes."""
    op, body = OWN_OPS[call.op_type], InlineBody(call.attributes, DEFAULT_OPSET, Target(inline=True))
    if not at.known_axes:
        return None
    if op.family not in (Family.RESIZE, Family.VOLUME):
        # A crop's constants are too many to be worth computing.
        return []
    if not all(operand.is_known for operand in call.operands):
        return None
    image = body.input("image", at.input_dtype, at.input_shape)
    write_plainly(body, op, [image, *(body.constant(operand.numpy()) for operand in call.operands)])
    constants = (
        constant_of(value) for node in body.nodes if node.op_type in _READ_TABLES for value in node.inputs
    )
    return [array for array in constants if array is not None and array.size > 1]

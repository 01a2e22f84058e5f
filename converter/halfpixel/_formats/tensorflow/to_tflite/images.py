"""Writes TensorFlow's resizes, crops and decodes as TFLite builtins or as our ops."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from halfpixel._dialects import tflite
from halfpixel._dialects.tensorflow.nodes import image_op
from halfpixel._formats.tensorflow.to_tflite.builtin_resize import find_builtin
from halfpixel._formats.tflite.own_options import CODE_PREFIX, OwnOptions
from halfpixel._formats.tflite.writing.editing import GraphEditor
from halfpixel._formats.tflite.writing.own_nodes import write_own_node
from halfpixel._formats.tflite.writing.tracing import TfliteTracer
from halfpixel._graph.image.catalog import OwnOp
from halfpixel._graph.image.emitter import Emitter, Written
from halfpixel._report import OpReport
from halfpixel._sampling.arrays import Array, known
from halfpixel._sampling.ops import LocatedOp
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.spec import KernelCall, OpInputs, Role
from halfpixel._shapes import Shape, merged_shape
from halfpixel.errors import InvalidModelError


def write_image_op(
    graph: GraphEditor, operator: Any, op_type: str, attributes: Mapping[str, Any], exact: bool
) -> OpReport:
    """In the place of an operator of the converter's draft, under the name `graph.prefix`."""
    (image, *operands), (output,), tracer = operator.inputs, operator.outputs, TfliteTracer(graph)
    op = image_op(graph.prefix, op_type, attributes, [graph.value(x) for x in operator.inputs])
    emitter = _TfliteEmitter(tracer, graph.prefix, exact, graph)
    _, report = emitter.emit(op, emitter.traced(image), [tracer.array(x) for x in operands])
    graph.redirect_last(output)
    return replace(report, output_shape=graph.shape(output))


def write_jpeg_shape(graph: GraphEditor, operator: Any) -> bool:
    shape = graph.new_tensor(np.int32, (3,))
    graph.custom(f"{CODE_PREFIX}JpegShape", operator.inputs, shape, OwnOptions({}, [3]).pack())
    TfliteTracer(graph).array(shape).astype(graph.dtype(operator.outputs[0]))
    graph.redirect_last(operator.outputs[0])
    return True


@dataclass(frozen=True)
class _TfliteEmitter(Emitter):
    tracer: TfliteTracer
    graph: GraphEditor

    def traced(self, tensor: int) -> Array:
        return Array(tensor, self.graph.dtype(tensor), self.tracer)

    def shape(self, tensor: Array) -> Shape | None:
        return self.graph.shape(tensor.data)

    def with_shape(self, tensor: Array, expected: Shape) -> Array:
        shape = merged_shape(self.shape(tensor), expected) or ()
        if len(shape) != len(expected):
            raise InvalidModelError(
                f"an input of node {self.name!r} has rank {len(shape)}, not {len(expected)}."
            )
        self.graph.set_shape(tensor.data, shape)
        return tensor

    def dimensions(self, tensor: Array, axes: tuple[int, int]) -> Array:
        return self.tracer.array(self.graph.runtime_shape(tensor.data)).take(known(axes, np.int32))

    def producer(self, tensor: Array) -> tuple[Array, Callable[[Array], Array] | None] | None:
        graph = self.graph
        if (step := graph.producer(tensor.data, "CAST", "EXPAND_DIMS", "RESHAPE")) is None:
            return None

        def reshaped(raw: Array) -> Array:
            result = graph.new_tensor(raw.dtype, self.shape(tensor))
            return self.traced(
                graph.builtin(graph.kind(step), [raw.data, *step.inputs[1:]], result, step.builtinOptions)
            )

        return self.traced(step.inputs[0]), None if graph.kind(step) == "CAST" else reshaped

    def standard_resize(
        self, at: LocatedOp, spec: ResizeSpec, image: Array, inputs: OpInputs
    ) -> Written | str:
        if isinstance(builtin := find_builtin(spec, inputs.axes, image.dtype, self.exact), str):
            return builtin
        is_bilinear = builtin.op_type == tflite.BILINEAR
        options = (schema.ResizeBilinearOptionsT if is_bilinear else schema.ResizeNearestNeighborOptionsT)(
            alignCorners=builtin.settings["align_corners"],
            halfPixelCenters=builtin.settings["half_pixel_centers"],
        )
        operands = [image.astype(at.output_dtype).data, self.tracer.value(inputs.operands[Role.SIZE])]
        result = self.graph.new_tensor(at.output_dtype, at.output_shape)
        self.graph.builtin(builtin.op_type, operands, result, options)
        return Written(self.traced(result), builtin.op_type, builtin.settings)

    def own_node(self, at: LocatedOp, op: OwnOp, call: KernelCall, image: Array) -> tuple[Array, bool]:
        operands = [self.tracer.value(operand) for operand in (image, *call.operands)]
        return self.traced(write_own_node(self.graph, at, op, call.attributes, operands)), True

"""Writes TensorFlow's resizes, crops and decodes as TFLite builtins or as our ops."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from halfpixel._dialects import tflite
from halfpixel._dialects.tensorflow.nodes import image_op
from halfpixel._formats.tensorflow.to_tflite.builtin_resize import find_builtin
from halfpixel._formats.tflite.own_options import CODE_PREFIX, OwnOptions
from halfpixel._formats.tflite.writing.editing import GraphEditor
from halfpixel._formats.tflite.writing.inlining import write_inlined_op
from halfpixel._formats.tflite.writing.own_nodes import write_own_node
from halfpixel._formats.tflite.writing.tracing import TfliteTracer
from halfpixel._graph.image.catalog import OwnOp
from halfpixel._graph.image.emitter import Emitter, Written
from halfpixel._report import OpReport
from halfpixel._sampling.arrays import Array, known
from halfpixel._sampling.ops import ImageOp, LocatedOp
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.spec import KernelCall, OpInputs, Role, Spec
from halfpixel._shapes import Shape, merged_shape
from halfpixel.errors import InvalidModelError


def write_image_op(
    graph: GraphEditor, operator: Any, op_type: str, attributes: Mapping[str, Any], exact: bool, inline: bool
) -> OpReport:
    """In the place of an operator of the converter's draft, under the name `graph.prefix`."""
    (stored, *others), (output,), tracer = operator.inputs, operator.outputs, TfliteTracer(graph)
    op = image_op(graph.prefix, op_type, attributes, [graph.value(x) for x in operator.inputs])
    emitter, operands = (
        _TfliteEmitter(tracer, graph.prefix, exact, graph, inline),
        [tracer.array(x) for x in others],
    )
    if not graph.is_quantized(stored):
        _, report = emitter.emit(op, emitter.traced(stored), operands)
    else:
        image = emitter.traced(
            graph.builtin("DEQUANTIZE", [stored], graph.new_tensor(np.float32, graph.shape(stored)))
        )
        if (kept := emitter.quantized_resize(op, image, stored, operands)) is None:
            real, report = emitter.emit(op, image, operands)
            graph.builtin("QUANTIZE", [real.data], graph.new_tensor(np.int8, report.output_shape))
        else:
            report = kept
    graph.redirect_last(output)
    report = replace(report, output_shape=graph.shape(output))
    return report.inlined() if inline else report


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
    inline: bool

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
        return self._builtin_resize(at, builtin, image.astype(at.output_dtype), inputs)

    def quantized_resize(
        self, op: ImageOp[Spec], real: Array, stored: int, operands: Sequence[Array]
    ) -> OpReport | None:
        """On the integers themselves, unless LiteRT's kernels for those would sample elsewhere."""
        assert isinstance(op.spec, ResizeSpec), "the converter quantizes no other image op"
        (at, inputs), image = self.prepare(op, real, operands), self.traced(stored)
        builtin = find_builtin(replace(op.spec, to_float32=False), inputs.axes, image.dtype, self.exact)
        if isinstance(builtin, str):
            return None
        written = self._builtin_resize(at, builtin, image, inputs)
        return OpReport.of(at, self.exact, written.emitted, written.attributes, None)

    def _builtin_resize(
        self, at: LocatedOp, builtin: ImageOp[ResizeSpec], image: Array, inputs: OpInputs
    ) -> Written:
        is_bilinear = builtin.op_type == tflite.BILINEAR
        options = (schema.ResizeBilinearOptionsT if is_bilinear else schema.ResizeNearestNeighborOptionsT)(
            alignCorners=builtin.settings["align_corners"],
            halfPixelCenters=builtin.settings["half_pixel_centers"],
        )
        operands = [image.data, self.tracer.value(inputs.operands[Role.SIZE])]
        result = self.graph.new_tensor(image.dtype, at.output_shape)
        self.graph.builtin(builtin.op_type, operands, result, options)
        return Written(self.traced(result), builtin.op_type, builtin.settings)

    def own_node(self, at: LocatedOp, op: OwnOp, call: KernelCall, image: Array) -> tuple[Array, bool]:
        operands = [self.tracer.value(operand) for operand in (image, *call.operands)]
        write = write_inlined_op if self.inline else write_own_node
        return self.traced(write(self.graph, at, op, call.attributes, operands)), not self.inline

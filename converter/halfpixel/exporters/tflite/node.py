"""One TensorFlow op that the converter left in its draft, and what takes its place."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from halfpixel.errors import InvalidModelError
from halfpixel.exporters.tflite.editing import GraphEditor
from halfpixel.frontends.tflite.own_options import CODE_PREFIX, OwnOptions, ShapeRule
from halfpixel.graph.kernel_calls import INTERPOLATED_INPUTS, without_axes
from halfpixel.graph.values import Shape
from halfpixel.limits import MAX_SIDE, check_limit
from halfpixel.report import Level, OpReport
from halfpixel.sampling.ops import ImageOp


@dataclass(frozen=True)
class Node:
    graph: GraphEditor
    name: str
    op_type: str
    attributes: Mapping[str, Any]
    inputs: Sequence[int]
    output: int
    exact: bool

    def shape(self, position: int, expected: Shape) -> Shape:
        """An input's shape. What the draft leaves open of it becomes what the op needs."""
        tensor = self.inputs[position]
        shape = self.graph.shape(tensor)
        shape = expected if shape is None else shape
        if len(shape) != len(expected):
            raise InvalidModelError(
                f"input {position} of node {self.name!r} has {len(shape)} dimensions, not {len(expected)}."
            )
        shape = tuple(needed if side is None else side for side, needed in zip(shape, expected, strict=True))
        self.graph.set_shape(tensor, shape)
        return shape

    def size(self, position: int, least: int = 1) -> list[int] | None:
        """The output's height and width, if they are constant."""
        self.shape(position, (2,))
        size = self.graph.value(self.inputs[position])
        if size is None:
            return None
        if size.shape != (2,) or size.min() < least:
            raise InvalidModelError(
                f"node {self.name!r} has the size {size.tolist()}: sizes must be positive."
            )
        check_limit(f"an output side of node {self.name!r}", int(size.max()), MAX_SIDE)
        return [int(side) for side in size]

    def pixels(self) -> int:
        """The image as it was before a CAST to float32, which our interpolating kernels do on the way."""
        return _before_cast(self.graph, self.inputs[0])

    def emit(
        self,
        op: ImageOp[object],
        op_type: str,
        operands: Sequence[int],
        attributes: Mapping[str, object],
        output_shape: ShapeRule | None = None,
        input_shape: ShapeRule | None = None,
        why_not_builtin: str | None = None,
    ) -> OpReport:
        """Write one of our ops in this node's place."""
        source = {
            "name": self.name,
            "framework": op.framework,
            "op": op.op_type,
            "settings": dict(op.settings),
        }
        options = OwnOptions(attributes, output_shape, input_shape, source).pack()
        self.graph.custom(CODE_PREFIX + op_type, operands, self.output, options)
        shown = without_axes(attributes)
        return self.report(op, CODE_PREFIX + op_type, shown, why_not_builtin)

    def report(
        self,
        op: ImageOp[object],
        emitted: str,
        attributes: Mapping[str, object],
        why_not_builtin: str | None = None,
    ) -> OpReport:
        graph, input_dtype = self.graph, self.graph.dtype(self.inputs[0])
        decodes = input_dtype.hasobject
        return OpReport(
            name=self.name,
            source=op,
            input_shape=graph.shape(self.inputs[0]),
            input_dtype="string" if decodes else input_dtype.name,
            output_shape=graph.shape(self.output),
            output_dtype=graph.dtype(self.output).name,
            emitted=emitted,
            level=Level.EXACT if self.exact or decodes else Level.EQUIVALENT,
            attributes=dict(attributes),
            why_not_resize=why_not_builtin,
            needs_library=emitted.startswith(CODE_PREFIX),
        )


def _before_cast(graph: GraphEditor, image: int) -> int:
    if graph.dtype(image) != np.float32:
        return image
    if (cast := graph.producer(image, "CAST")) and graph.dtype(cast.inputs[0]).name in INTERPOLATED_INPUTS:
        return int(cast.inputs[0])
    if reshape := graph.producer(image, "EXPAND_DIMS", "RESHAPE"):
        raw = _before_cast(graph, reshape.inputs[0])
        if raw != reshape.inputs[0]:
            reshaped = graph.new_tensor(graph.dtype(raw), graph.shape(image))
            return graph.builtin(
                graph.kind(reshape), [raw, *reshape.inputs[1:]], reshaped, reshape.builtinOptions
            )
    return image

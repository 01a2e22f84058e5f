"""An ONNX model behind a pipeline. It stays as it is, and onnxruntime runs it as its own source."""

from collections.abc import Iterator

import numpy as np
import onnx
import onnx_ir as ir

from halfpixel._formats.onnx.shapes import fix_input_shapes
from halfpixel._formats.options import Options
from halfpixel._formats.source import Format, InputTraits, Source
from halfpixel._graph.finish import LIBRARY_METADATA
from halfpixel._graph.input_channels import channel_axis
from halfpixel._graph.storage import read_model, read_whole_model, stored_nodes
from halfpixel._graph.values import constant_of
from halfpixel._report import Report
from halfpixel._runtime.flow import Lineage
from halfpixel._runtime.runner import Arrays, Runner, SourceInfo
from halfpixel._runtime.session import session
from halfpixel._sampling.ops import LocatedOp
from halfpixel.errors import InvalidModelError, UnsupportedError

_MOVES = ("Identity", "Transpose", "Reshape", "Squeeze", "Unsqueeze", "Pad")
_VARIANT = "the model in onnxruntime"


class OnnxNetwork(Format):
    name = "ONNX model"

    def to_onnx(self, source: Source, options: Options, exact: bool, inline: bool) -> tuple[ir.Model, Report]:
        proto = read_whole_model(source.path or source.content)
        if proto.graph.sparse_initializer:
            raise UnsupportedError(
                f"{source} holds sparse initializers, which halfpixel would lose. Make them dense."
            )
        model = _opened(source, proto)
        fix_input_shapes(model, options)
        return model, Report((), reads_files=LIBRARY_METADATA.items() <= model.metadata_props.items())

    def input_traits(self, source: Source, options: Options) -> Iterator[InputTraits]:
        graph = _opened(source, read_model(source.path or source.content)).graph
        for value in (each for each in graph.inputs if not each.is_initializer()):
            named = (axis for axis, dim in enumerate(value.shape or ()) if "channel" in str(dim).lower())
            axis = channel_axis(graph, value) or next(named, None)
            yield InputTraits(
                _quantization(value), None if axis is None else axis != len(value.shape or "NCHW") - 1
            )

    def runner(self, source: Source, options: Options, exact: bool) -> Runner:
        return OnnxRunner(source)


class OnnxRunner(Runner):
    def __init__(self, source: Source) -> None:
        self._model = source.path or read_model(source.content)
        self._session = session(self._model)

    def describe(self) -> SourceInfo:
        kinds = {node.op_type for node in stored_nodes(read_model(self._model).graph.node)}
        rounds = any(word in kind for kind in kinds for word in ("Quantize", "QLinear", "Integer"))
        selects = not kinds.isdisjoint(("NonMaxSuppression", "TopK"))
        inputs, outputs = self._session.inputs, self._session.outputs
        lineages = (
            Lineage(
                only_image_ops=False,
                rounded=rounds or output.dtype == np.float16,
                unit=1 if output.dtype in (np.uint8, np.int8) and rounds else None,
                labels=output.dtype in (np.int32, np.int64, np.bool_),
                jumps=selects,
            )
            for output in outputs
        )
        names = tuple(output.name for output in outputs)
        return SourceInfo(inputs, (None,) * len(inputs), names, tuple(lineages), (_VARIANT,), (_VARIANT,))

    def run(self, feed: Arrays, variant: str) -> list[np.ndarray]:
        return self._session.run({info.name: x for info, x in zip(self._session.inputs, feed, strict=True)})

    def trace(self, feed: Arrays, variant: str) -> list[LocatedOp]:
        """Its image ops are not converted, so there is none to check."""
        return []

    def run_op(self, call: LocatedOp, variant: str) -> np.ndarray:
        raise NotImplementedError


def _opened(source: Source, proto: onnx.ModelProto) -> ir.Model:
    try:
        return ir.from_proto(proto)
    except (RuntimeError, ValueError, KeyError) as error:
        raise InvalidModelError(f"{source} is not an ONNX model, or is damaged.") from error


def _quantization(value: ir.Value) -> tuple[float, int] | None:
    """The scale and zero point with which the model reads an input."""
    for node, index in value.uses():
        if index == 0 and node.op_type in ("DequantizeLinear", "QLinearConv"):
            scale, zero_point = map(constant_of, (*node.inputs, None)[1:3])
            if scale is not None and scale.size == 1:
                return scale.item(), 0 if zero_point is None else zero_point.item()
        elif index == 0 and node.op_type in _MOVES and (found := _quantization(node.outputs[0])):
            return found
    return None

"""Has TensorFlow's converter quantize a draft. The tables of its image ops are written only afterwards."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from tensorflow.lite.python.convert import mlir_quantize

from halfpixel._dialects import tflite
from halfpixel._dialects.tensorflow.nodes import SAMPLING_OPS
from halfpixel._files import silenced
from halfpixel._formats.options import Options
from halfpixel._formats.quantization import QuantizationRequest
from halfpixel._formats.tensorflow.environment import failing_as
from halfpixel._formats.tensorflow.to_tflite.network import STDERR
from halfpixel._formats.tensorflow.to_tflite.rewriting import COPIES
from halfpixel._formats.tflite.reader import read
from halfpixel._formats.tflite.runner import OPTIMIZED, LiteRtRunner
from halfpixel._formats.tflite.writing.editing import GraphEditor, ModelEditor
from halfpixel.errors import InvalidInputError, RunError, UnsupportedError

# Boxes that a network predicts are exact only from its last layer on.
_LAYERS = ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "CONV_3D", "FULLY_CONNECTED", "BATCH_MATMUL")
_MEASURES = ("SHAPE", "RANK")


def to_int8(draft: bytes, runnable: bytes, request: QuantizationRequest) -> tuple[bytes, int]:
    """And the number of samples. `runnable` is the draft with its image ops written.

    TensorFlow's own calibration cannot run our ops, so the ranges are measured here.
    """
    editor = ModelEditor(draft)
    main, tensors = editor.graphs[0], read(runnable, None)
    # The finished model has other names for its inputs and outputs.
    names = {index: tensor.name for index, tensor in enumerate(tensors.tensors)}
    ends = zip((*tensors.inputs, *tensors.outputs), (*main.inputs, *main.outputs), strict=True)
    names |= {index: main.name(own) for index, own in ends}
    measured, count = _ranges(LiteRtRunner(runnable, Options(), False), request)
    ranges = {names[index]: each for index, each in measured.items()}
    placing = list(_placing(main))
    for operator in main.operators:
        if main.kind(operator) in COPIES and (known := ranges.get(main.name(operator.inputs[0]))):
            ranges.setdefault(main.name(operator.outputs[0]), known)
    exact = {tensor for operator in placing for tensor in operator.outputs}
    for tensor in (*main.inputs, *(x for operator in main.operators for x in operator.outputs)):
        if tensor not in exact and main.name(tensor) in ranges:
            main.set_range(tensor, *ranges[main.name(tensor)])
    with failing_as("TensorFlow's converter cannot quantize the model", UnsupportedError), silenced(STDERR):
        return mlir_quantize(editor.packed(), denylisted_nodes=sorted(map(main.name, exact))), count


def with_exact_positions(draft: bytes, halved: bytes) -> bytes:
    """`halved`, with the draft's own float32 constants wherever they decide a size or a position."""
    editor = ModelEditor(halved)
    originals = {
        (graph.name(operator.outputs[0]), place): graph.value(tensor)
        for graph in ModelEditor(draft).graphs
        for operator in _placing(graph, with_image_ops=True)
        for place, tensor in enumerate(operator.inputs)
    }
    for graph in editor.graphs:
        widened = {x.outputs[0] for x in graph.operators if graph.kind(x) == "DEQUANTIZE"}
        for operator in [x for x in _placing(graph, with_image_ops=True) if graph.kind(x) != "DEQUANTIZE"]:
            graph.prefix = graph.name(operator.outputs[0])
            for place in (place for place, tensor in enumerate(operator.inputs) if tensor in widened):
                if (original := originals.get((graph.prefix, place))) is None:
                    cause = (
                        "TensorFlow's converter has halved a constant that decides where an image op samples"
                    )
                    raise UnsupportedError.at(graph.prefix, cause, "Use --quantize dynamic")
                operator.inputs[place] = graph.constant(original)
    return editor.packed()


def _ranges(runner: LiteRtRunner, request: QuantizationRequest) -> tuple[dict[Any, tuple[float, float]], int]:
    ranges: dict[Any, tuple[float, float]] = {}
    count = 0
    for count, feed in enumerate(request.feeds(runner), 1):
        if not all(np.isfinite(array).all() for array in feed if array.dtype.kind == "f"):
            raise InvalidInputError(f"sample {count} holds a NaN or an infinity, which gives no range.")
        try:
            inner = runner.tap(feed, OPTIMIZED)
        except RunError as error:
            raise InvalidInputError(f"the model does not run on sample {count}: {error}.") from error
        for index, array in (*zip(inner.inputs, feed, strict=True), *inner.arrays.items()):
            if array.dtype == np.float32 and (values := array[np.isfinite(array)]).size:
                low, high = ranges.get(index, (np.inf, -np.inf))
                ranges[index] = min(low, float(values.min())), max(high, float(values.max()))
    if not count:
        raise InvalidInputError("there are no samples. Give some typical inputs.")
    return ranges, count


def _placing(graph: GraphEditor, with_image_ops: bool = False) -> Iterator[Any]:
    """The operators that work out sizes, scales, boxes and offsets."""
    shapes = (operator.outputs[0] for operator in graph.operators if graph.kind(operator) in _MEASURES)
    measured = _downstream(graph, shapes) - _downstream(graph, graph.inputs)
    wanted: set[int] = set()
    for operator in reversed(graph.operators):
        kind = graph.kind(operator)
        if tflite.TENSORFLOW_OPS.get(kind, kind) in SAMPLING_OPS:
            wanted.update(operator.inputs[1:])
            yield from [operator] * with_image_ops
        elif kind not in (*_LAYERS, *_MEASURES) and any(
            x in wanted or x in measured for x in operator.outputs
        ):
            wanted.update(operator.inputs)
            yield operator


def _downstream(graph: GraphEditor, tensors: Iterable[int]) -> set[int]:
    reached = set(tensors)
    for operator in graph.operators:
        if graph.kind(operator) not in _MEASURES and not reached.isdisjoint(operator.inputs):
            reached.update(operator.outputs)
    return reached

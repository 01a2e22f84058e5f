"""Runs a model that holds ops which LiteRT lacks: LiteRT takes each stretch between two of them."""

import copy
from collections.abc import Callable, Sequence
from functools import lru_cache
from importlib.util import find_spec
from itertools import groupby
from typing import Any

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.mediapipe import WARP
from halfpixel._formats.options import Options
from halfpixel._formats.tensorflow.environment import failing_as, tensorflow_at_work
from halfpixel._formats.tflite.building import build
from halfpixel._formats.tflite.flex import FlexNode, is_flex
from halfpixel._formats.tflite.model import Operator, Subgraph
from halfpixel._formats.tflite.packing import packed, unpacked
from halfpixel._formats.tflite.reader import read
from halfpixel._formats.tflite.scope import Scope
from halfpixel._graph.builder import Builder
from halfpixel._graph.finish import finish
from halfpixel._graph.values import constant_of
from halfpixel._limits import MAX_FILE_BYTES
from halfpixel._runtime.runner import REFERENCE, Arrays
from halfpixel._runtime.session import Session, session
from halfpixel.errors import RunError

_MEDIAPIPE = (
    WARP,
    "Landmarks2TransformMatrix",
    "TransformLandmarks",
    "MaxPoolingWithArgmax2D",
    "MaxUnpooling2D",
)


def stand_in_for(operator: Operator) -> str | None:
    """What runs an op in LiteRT's place."""
    if is_flex(operator) and find_spec("tensorflow") and find_spec("tf2onnx"):
        return "TensorFlow"
    return REFERENCE if is_flex(operator) or (operator.is_custom and operator.kind in _MEDIAPIPE) else None


def notes_on(graph: Subgraph) -> tuple[str, ...]:
    kinds = sorted({(by, each.kind) for each in graph.operators if (by := stand_in_for(each))})
    return tuple(
        f"LiteRT has no kernel for {', '.join(kind for _, kind in own)}, so there the source is run by {by}."
        for by, own in groupby(kinds, lambda pair: pair[0])
    )


def run_in_pieces(
    data: bytes, feed: Arrays, invoke: Callable[[bytes, Arrays], list[np.ndarray]]
) -> list[np.ndarray]:
    graph, model = read(data), unpacked(data)
    if any(tensor.type == "VARIANT" for tensor in graph.tensors):
        raise RunError("it holds tensor lists, which only a LiteRT with the Flex delegate runs")
    values = dict(zip(graph.inputs, feed, strict=True))
    numbered = enumerate(graph.operators)
    for alone, members in groupby(numbered, lambda pair: pair[0] + 1 if stand_in_for(pair[1]) else 0):
        positions = [position for position, _ in members]
        operators = [graph.operators[position] for position in positions]
        # A weight that an earlier stretch unpacked is fed like any other value.
        inputs = list(
            dict.fromkeys(x for each in operators for x in each.inputs if x is not None and x in values)
        )
        later = {index for each in graph.operators[positions[-1] + 1 :] for index in each.inputs}
        outputs = [x for each in operators for x in each.outputs if alone or x in later or x in graph.outputs]
        arrays = [values[index] for index in inputs]
        if not outputs:
            continue
        if stand_in_for(operators[0]) == "TensorFlow":
            results = _in_tensorflow(graph, operators[0], values)
        else:
            piece = _piece(model, positions, dict(zip(inputs, arrays, strict=True)), outputs)
            results = _converted(piece).run(arrays) if alone else invoke(piece, arrays)
        values.update(zip(outputs, results, strict=True))
    return [values[index] if index in values else _stored(graph, index) for index in graph.outputs]


def _piece(model: Any, positions: Sequence[int], inputs: dict[int, np.ndarray], outputs: list[int]) -> bytes:
    piece, graph = copy.copy(model), copy.copy(model.subgraphs[0])
    graph.operators = [copy.copy(graph.operators[position]) for position in positions]
    used = {*inputs, *(int(x) for each in graph.operators for x in (*each.inputs, *each.outputs))}
    used |= {int(x) for each in graph.operators if each.intermediates is not None for x in each.intermediates}
    numbers = {-1: -1} | {index: number for number, index in enumerate(sorted(used - {-1}))}
    graph.tensors = [copy.copy(graph.tensors[index]) for index in sorted(used - {-1})]
    for each in graph.operators:
        for name in ("inputs", "outputs", "intermediates"):
            if (indices := getattr(each, name)) is not None:
                setattr(each, name, [numbers[int(index)] for index in indices])
    for index, array in inputs.items():
        graph.tensors[numbers[index]].shape, graph.tensors[numbers[index]].shapeSignature = (
            list(array.shape),
            None,
        )
    graph.inputs, graph.outputs = ([numbers[index] for index in each] for each in (inputs, outputs))
    piece.subgraphs, piece.signatureDefs, piece.metadata = [graph, *model.subgraphs[1:]], None, None
    kept = {tensor.buffer for each in piece.subgraphs for tensor in each.tensors or ()}
    piece.buffers = [each if at in kept else type(each)() for at, each in enumerate(model.buffers)]
    return packed(piece)


@lru_cache(maxsize=64)
def _converted(piece: bytes) -> Session:
    build(piece, builder := Builder(), Options())
    return session(ir.to_proto(finish(builder)), threads=1)


def _stored(graph: Subgraph, index: int) -> np.ndarray:
    return np.asarray(constant_of(Scope(Builder(), graph.tensors, MAX_FILE_BYTES).typed(index)))


def _in_tensorflow(graph: Subgraph, operator: Operator, values: dict[int, np.ndarray]) -> list[np.ndarray]:
    with tensorflow_at_work(), failing_as(f"TensorFlow cannot run {operator.kind}", RunError):
        from halfpixel._formats.tensorflow.to_onnx import single_nodes

        inputs = [values[x] if x in values else _stored(graph, x) for x in operator.inputs if x is not None]
        return single_nodes.run(FlexNode.of(operator).definition, inputs, len(operator.outputs))

"""Runs a .tflite model, or a part of it, in one of LiteRT's three kernel sets."""

import copy
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType, load_delegate

import halfpixel_ops
from halfpixel._dialects import tflite as dialect
from halfpixel._formats.options import Options
from halfpixel._formats.tensorflow.runner import effect_of
from halfpixel._formats.tflite.flex import FlexNode, is_flex
from halfpixel._formats.tflite.model import ELEMENT_TYPES, Operator
from halfpixel._formats.tflite.own_options import CODE_PREFIX
from halfpixel._formats.tflite.packing import packed, subgraph_index, unpacked
from halfpixel._formats.tflite.pieces import notes_on, run_in_pieces
from halfpixel._formats.tflite.reader import read
from halfpixel._formats.tflite.signature import input_shapes, signature_names
from halfpixel._graph.image.catalog import FILE_OPS, OWN_OPS
from halfpixel._runtime import flow
from halfpixel._runtime.flow import Effect, FlowStep
from halfpixel._runtime.runner import Arrays, InnerTensors, Runner, SourceInfo
from halfpixel._runtime.tensors import ValueInfo
from halfpixel._sampling.ops import LocatedOp
from halfpixel._sampling.spec import Role
from halfpixel._spelling import shortened
from halfpixel.errors import MissingDependencyError, RunError

DEFAULT = "LiteRT's default kernels"
OPTIMIZED = "LiteRT's optimized kernels"
REFERENCE = "LiteRT's reference kernels"
_RESOLVERS = {
    DEFAULT: OpResolverType.AUTO,
    OPTIMIZED: OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    REFERENCE: OpResolverType.BUILTIN_REF,
}
_RESIZES = {dialect.BILINEAR: Effect.INTERPOLATES, dialect.NEAREST: Effect.PICKS}
_EFFECTS = {
    **_RESIZES,
    **dict.fromkeys(("SHAPE", "RANK"), Effect.MEASURES),
    **dict.fromkeys(("RESHAPE", "SQUEEZE", "EXPAND_DIMS", "TRANSPOSE", "PACK", "UNPACK"), Effect.MOVES),
    **dict.fromkeys(("SLICE", "STRIDED_SLICE", "SPLIT", "PAD", "PADV2", "MIRROR_PAD"), Effect.MOVES),
    **dict.fromkeys(("ARG_MAX", "ARG_MIN", "EQUAL", "NOT_EQUAL", "SIGN", "BUCKETIZE"), Effect.LABELS),
    **dict.fromkeys(("LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"), Effect.LABELS),
    **dict.fromkeys(("ROUND", "FLOOR", "CEIL", "FAKE_QUANT"), Effect.ROUNDS),
    **dict.fromkeys(("TFLite_Detection_PostProcess", "TOPK_V2"), Effect.SELECTS),
    **dict.fromkeys(("NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5"), Effect.SELECTS),
}


class LiteRtRunner(Runner):
    def __init__(self, data: bytes, options: Options, exact: bool) -> None:
        self._data, self._options, self._exact = data, options, exact
        self._graph = read(data, options.signature)

    def describe(self) -> SourceInfo:
        graph = self._graph
        input_names, output_names = signature_names(graph)
        shapes = input_shapes(graph, input_names, self._options)
        steps, kinds = self._steps, [graph.tensors[index].type for index in graph.inputs]
        files = {
            x.inputs[0] for x in graph.operators if x.kind.removeprefix(CODE_PREFIX) in FILE_OPS and x.inputs
        }
        inputs = (
            ValueInfo(name, ELEMENT_TYPES.get(kind), shape, kind == "STRING" or index in files)
            for name, index, kind, shape in zip(input_names, graph.inputs, kinds, shapes, strict=True)
        )
        return SourceInfo(
            tuple(inputs),
            tuple(flow.roles(steps, graph.inputs)),
            tuple(output_names),
            tuple(flow.lineages(steps, graph.inputs, graph.outputs)),
            variants=(REFERENCE, DEFAULT, OPTIMIZED) if self._exact else (DEFAULT, OPTIMIZED, REFERENCE),
            promised=(REFERENCE,) if self._exact else (DEFAULT, REFERENCE),
            notes=notes_on(graph),
        )

    def run(self, feed: Arrays, variant: str) -> list[np.ndarray]:
        is_first = self._options.signature is None
        return self._invoke(
            self._data if is_first else self._with_outputs(self._graph.outputs), feed, variant
        )

    def trace(self, feed: Arrays, variant: str) -> list[LocatedOp]:
        graph = self._graph
        resizes = {
            key: [index for index in operator.inputs if index is not None]
            for key, operator in enumerate(graph.operators)
            if operator.kind in _RESIZES
        }
        tensors = sorted({index for inputs in resizes.values() for index in inputs})
        if not tensors:
            return []
        values = self._tapped(tensors, feed, variant)
        return [
            self._resize_call(key, *(values[index] for index in inputs))
            for key, inputs in resizes.items()
            if graph.tensors[inputs[0]].data is None
        ]

    def tap(self, feed: Arrays, variant: str) -> InnerTensors:
        graph = self._graph
        varying = flow.all_lineages(self._steps, graph.inputs)
        tensors = [index for operator in graph.operators for index in operator.outputs if index in varying]
        return InnerTensors(self._steps, graph.inputs, graph.outputs, self._tapped(tensors, feed, variant))

    def run_op(self, call: LocatedOp, variant: str) -> np.ndarray:
        model, whole = self._model, self._subgraph
        operator, graph = copy.copy(whole.operators[call.handle]), schema.SubGraphT()
        graph.tensors = [copy.copy(whole.tensors[index]) for index in (*operator.inputs, *operator.outputs)]
        buffers = [schema.BufferT(), *(model.buffers[tensor.buffer] for tensor in graph.tensors)]
        for index, tensor in enumerate(graph.tensors):
            tensor.buffer = index + 1
        # A size that the file stores stays stored: that decides which kernel runs.
        count = 2 if self._graph.tensors[operator.inputs[1]].data is None else 1
        operator.inputs, operator.outputs = [0, 1], [2]
        graph.operators, graph.inputs, graph.outputs = [operator], [0, 1][:count], [2]
        part = self._packed(graph, buffers)
        return self._invoke(part, call.operands[:count], variant)[0]

    def _tapped(self, tensors: Sequence[int], feed: Arrays, variant: str) -> dict[Any, np.ndarray]:
        # The model's own outputs stay, since XNNPACK refuses an op whose result nothing reads.
        outputs = list(dict.fromkeys([*tensors, *self._graph.outputs]))
        return dict(zip(outputs, self._invoke(self._with_outputs(outputs), feed, variant), strict=True))

    def _resize_call(self, key: int, image: np.ndarray, size: np.ndarray) -> LocatedOp:
        operator, tensors = self._graph.operators[key], self._graph.tensors
        name = tensors[operator.outputs[0]].name or f"{operator.kind}_{key}"
        pixels, dims = (tensors[index or 0] for index in operator.inputs)
        op = dialect.resize_op(
            name,
            operator.kind,
            image.dtype,
            align_corners=bool(operator.options.get("align_corners")),
            half_pixel_centers=bool(operator.options.get("half_pixel_centers")),
            exact=self._exact,
            constant_size=dims.data is not None and (image.dtype.kind == "f" or len(pixels.scales) > 0),
            input_size=image.shape[1:3],
            output_size=size.ravel().tolist(),
        )
        return LocatedOp.traced(name, op, (image, size), key)

    @cached_property
    def _steps(self) -> list[FlowStep]:
        graph = self._graph
        return [
            replace(self._step(operator), name=graph.tensors[operator.outputs[0]].name or operator.kind)
            for operator in graph.operators
            if operator.outputs
        ]

    def _step(self, operator: Operator) -> FlowStep:
        inputs, tensors = [index for index in operator.inputs if index is not None], self._graph.tensors
        effect = _EFFECTS.get(operator.kind, Effect.COMPUTES)
        if is_flex(operator):
            stored = FlexNode.of(operator)
            effect = effect_of(stored.op_type, stored.attributes)
        inner = [each for body in operator.bodies for each in body.walk()]
        if any(_EFFECTS.get(x.kind) is Effect.SELECTS for each in inner for x in each.operators):
            effect = Effect.SELECTS
        elif any(len(tensor.scales) for each in inner for tensor in each.tensors):
            effect = Effect.ROUNDS
        if not inputs:
            return FlowStep(effect, inputs, operator.outputs)
        first, result = tensors[inputs[0]], tensors[operator.outputs[0]]
        is_integer = "INT" in result.type
        if operator.kind in _RESIZES:
            return FlowStep(effect, inputs, operator.outputs, (None, Role.SIZE), 1 if is_integer else None)
        if operator.kind.startswith(CODE_PREFIX) and (
            own := OWN_OPS.get(operator.kind.removeprefix(CODE_PREFIX))
        ):
            effect = Effect.of_image_op(own.interpolates, own.filters)
            return FlowStep(effect, inputs, operator.outputs, unit=1 if is_integer else None)
        if operator.kind == "CAST":
            loses = "FLOAT" in first.type and result.type not in ("FLOAT32", "FLOAT64")
            effect = Effect.ROUNDS if loses else Effect.MOVES
        elif effect is Effect.COMPUTES and any(len(tensors[i].scales) for i in (*inputs, *operator.outputs)):
            # With quantized weights and a float input too, LiteRT rounds that input to 8 bits.
            effect = Effect.ROUNDS
        if operator.kind == "DEQUANTIZE" and len(first.scales):
            return FlowStep(effect, inputs, operator.outputs, unit=float(first.scales.max()))
        return FlowStep(
            effect, inputs, operator.outputs, unit=1 if is_integer and effect is Effect.ROUNDS else None
        )

    @cached_property
    def _model(self) -> Any:
        return unpacked(self._data)

    @cached_property
    def _subgraph(self) -> Any:
        return self._model.subgraphs[subgraph_index(self._model, self._options.signature)]

    def _with_outputs(self, outputs: Sequence[int]) -> bytes:
        graph = copy.copy(self._subgraph)
        graph.outputs = list(outputs)
        return self._packed(graph, self._model.buffers, self._model.subgraphs[1:])

    def _packed(self, graph: Any, buffers: list[Any], others: Sequence[Any] = ()) -> bytes:
        model = schema.ModelT()
        model.version, model.operatorCodes = self._model.version, self._model.operatorCodes
        model.subgraphs, model.buffers = [graph, *others], buffers
        return packed(model)

    def _invoke(self, data: bytes, feed: Arrays, variant: str) -> list[np.ndarray]:
        interpret = partial(self._interpret, variant=variant)
        return run_in_pieces(data, feed, interpret) if notes_on(self._graph) else interpret(data, feed)

    def _interpret(self, data: bytes, feed: Arrays, variant: str) -> list[np.ndarray]:
        try:
            interpreter = Interpreter(
                model_content=data,
                experimental_op_resolver_type=_RESOLVERS[variant],
                experimental_delegates=self._delegates(),
            )
            inputs = list(zip(interpreter.get_input_details(), feed, strict=True))
            for detail, array in inputs:
                if tuple(detail["shape"]) != array.shape:
                    interpreter.resize_tensor_input(detail["index"], array.shape)
            interpreter.allocate_tensors()
            for detail, array in inputs:
                # LiteRT's binding mangles a lone string that is held as an object.
                is_lone_string = array.dtype == np.object_ and not array.ndim
                interpreter.set_tensor(detail["index"], np.array(array.item()) if is_lone_string else array)
            interpreter.invoke()
            return [
                np.asarray(interpreter.get_tensor(each["index"])) for each in interpreter.get_output_details()
            ]
        except (RuntimeError, ValueError) as error:
            # LiteRT says the same for each node that it fails on.
            sentences = dict.fromkeys(re.split(r"(?<=[a-z)])\.(?![a-z])\s*|\n", str(error)))
            cause = shortened(". ".join(filter(None, sentences)))
            raise RunError(f"{variant} failed: {cause}") from error

    def _delegates(self) -> list[Any]:
        if not any(
            operator.kind.startswith(CODE_PREFIX)
            for each in self._graph.walk()
            for operator in each.operators
        ):
            return []
        try:
            return [load_delegate(halfpixel_ops.get_delegate_path())]
        except OSError as error:
            raise MissingDependencyError(f"cannot load halfpixel's LiteRT delegate: {error}") from error

"""Runs a TensorFlow or Keras source, and each of its image ops alone."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from halfpixel._dialects.tensorflow import FRAMEWORK
from halfpixel._dialects.tensorflow.decoding import DECODE_OPS
from halfpixel._dialects.tensorflow.nodes import OPS, image_op
from halfpixel._formats.tensorflow.environment import failing_as, tensorflow_at_work
from halfpixel._runtime import flow
from halfpixel._runtime.flow import Effect, FlowStep
from halfpixel._runtime.runner import Arrays, InnerTensors, Runner, SourceInfo
from halfpixel._runtime.tensors import ValueInfo
from halfpixel._sampling.ops import ImageOp, LocatedOp
from halfpixel._sampling.spec import Family
from halfpixel.errors import RunError, UnsupportedError

NAME = "TensorFlow"
_EFFECTS = {
    **dict.fromkeys(("Shape", "ShapeN", "Size", "Rank"), Effect.MEASURES),
    **dict.fromkeys(("Identity", "IdentityN", "EnsureShape", "StopGradient", "Transpose"), Effect.MOVES),
    **dict.fromkeys(("Reshape", "Squeeze", "ExpandDims", "Pack", "Unpack", "ConcatV2"), Effect.MOVES),
    **dict.fromkeys(("Slice", "StridedSlice", "Pad", "PadV2", "MirrorPad", "ReverseV2"), Effect.MOVES),
    **dict.fromkeys(("ArgMax", "ArgMin", "Equal", "NotEqual", "Sign"), Effect.LABELS),
    **dict.fromkeys(("Less", "LessEqual", "Greater", "GreaterEqual"), Effect.LABELS),
    **dict.fromkeys(("Round", "Rint", "Floor", "Ceil"), Effect.ROUNDS),
}
_PREFIXES = {
    Effect.ROUNDS: ("FakeQuant", "QuantizeAndDequantize"),
    Effect.SELECTS: ("NonMaxSuppression", "CombinedNonMaxSuppression", "TopK"),
}
_COARSE_TYPES = ("float16", "bfloat16", "uint8", "int8", "uint16", "int16")


class TensorFlowRunner(Runner):
    def __init__(self, load: Callable[[], Any]) -> None:
        """`load` gives the Frozen."""
        self._frozen = load()
        self._inputs, self._outputs = self._frozen.input_tensors, self._frozen.output_tensors
        with _running():
            from halfpixel._formats.tensorflow.frozen import all_nodes, imported
            from halfpixel._formats.tensorflow.preparing import plain_attributes

            graph_def = self._frozen.graph_def
            self._whole = imported(graph_def)
            self._nodes = [node for node in self._whole.graph.get_operations() if node.type != "Const"]
            self._attributes = [plain_attributes(node.node_def) for node in self._nodes]
            self._nested = [
                (node.op, plain_attributes(node))
                for node in list(all_nodes(graph_def))[len(graph_def.node) :]
                if node.op != "Const"
            ]
            self._draws = any(node.op.startswith(("Random", "Multinomial")) for node in all_nodes(graph_def))

    def describe(self) -> SourceInfo:
        from halfpixel._formats.tensorflow.envelopes import UNWRAPPING_OPS, envelopes_of

        steps = self._steps
        kinds = {node.type for node in self._nodes} | dict(self._nested).keys()
        decodes, envelopes = bool(kinds & {*DECODE_OPS, *UNWRAPPING_OPS}), envelopes_of(self._frozen)
        hidden = sorted(dict(self._nested).keys() & OPS)
        return SourceInfo(
            tuple(
                ValueInfo(
                    x.name,
                    x.dtype,
                    x.shape,
                    decodes and x.dtype == np.object_,
                    envelopes.get(x.name, ()),
                    "DecodeWebP" in kinds,
                )
                for x in self._frozen.inputs
            ),
            tuple(flow.roles(steps, self._inputs)),
            tuple(each.name for each in self._frozen.outputs),
            tuple(flow.lineages(steps, self._inputs, self._outputs)),
            variants=(NAME,),
            promised=(NAME,),
            notes=tuple(
                f"{kind} lies inside a loop, branch or call, so it is checked only end to end."
                for kind in hidden
            ),
        )

    def run(self, feed: Arrays, variant: str) -> list[np.ndarray]:
        with _running() as tf:
            tensors = [tf.constant(x, each.dtype) for x, each in zip(feed, self._frozen.inputs, strict=True)]
            results, *again = (_arrays(self._frozen.function(*tensors)) for _ in range(1 + self._draws))
        if again and not all(map(np.array_equal, results, again[0])):
            raise RunError("it draws random numbers, so that no two runs agree")
        return list(map(_as_text, results))

    def trace(self, feed: Arrays, variant: str) -> list[LocatedOp]:
        if not any(node.type in OPS for node in self._nodes):
            return []
        with _running():
            seen = self._watcher.operands(dict(zip(self._inputs, feed, strict=True)), self._outputs)
        return [self._call(key, seen[node.name]) for key, node in enumerate(self._nodes) if node.name in seen]

    def tap(self, feed: Arrays, variant: str) -> InnerTensors:
        with _running() as tf:
            from halfpixel._formats.tensorflow.watching import outside_loops

            graph, varying = self._whole.graph, flow.all_lineages(self._steps, self._inputs)
            tensors = (tensor for node in outside_loops(graph) for tensor in node.outputs)
            names = [x.name for x in tensors if x.name in varying and (x.dtype.is_numeric or x.dtype.is_bool)]
            names = list(dict.fromkeys([*names, *self._outputs]))
            inputs, outputs = (list(map(graph.get_tensor_by_name, each)) for each in (self._inputs, names))
            given = (tf.constant(array, tensor.dtype) for array, tensor in zip(feed, inputs, strict=True))
            arrays = map(_as_text, _arrays(self._whole.prune(inputs, outputs)(*given)))
        return InnerTensors(self._steps, self._inputs, self._outputs, dict(zip(names, arrays, strict=True)))

    def run_op(self, call: LocatedOp, variant: str) -> np.ndarray:
        return run_raw_op(call, self._attributes[call.handle])

    @cached_property
    def _steps(self) -> list[FlowStep]:
        return list(map(self._step, self._nodes, self._attributes))

    @cached_property
    def _watcher(self) -> Any:
        from halfpixel._formats.tensorflow.watching import Watcher

        return Watcher(self._frozen.graph_def, [node for node in self._nodes if node.type in OPS])

    def _call(self, key: int, operands: tuple[np.ndarray, ...]) -> LocatedOp:
        node, attributes = self._nodes[key], self._attributes[key]
        op = _image_op(node.type, attributes, operands, node.name)
        if op.spec is None or op.spec.family != Family.RESIZE:
            op = replace(
                op, settings={name: value for name, value in attributes.items() if name[0].islower()}
            )
        return LocatedOp.traced(node.name, op, operands, key)

    def _step(self, node: Any, attributes: dict[str, Any]) -> FlowStep:
        effect = effect_of(node.type, attributes)
        if any(value.HasField("func") or value.list.func for value in node.node_def.attr.values()):
            inner = {effect_of(*each) for each in self._nested}
            effect = next(
                (each for each in (Effect.SELECTS, Effect.ROUNDS) if each in inner), Effect.COMPUTES
            )
        is_whole = effect is Effect.ROUNDS and (node.type in _EFFECTS or "int" in attributes.get("DstT", ""))
        inputs, outputs = ([tensor.name for tensor in each] for each in (node.inputs, node.outputs))
        spec = _image_op(node.type, attributes).spec if node.type in OPS else None
        roles = (None, *spec.roles) if spec else ()
        # Out of range, a cast saturates in TensorFlow's vector code and wraps in the last few elements.
        wraps = node.type == "RGBToHSV" or (is_whole and node.type == "Cast")
        return FlowStep(effect, inputs, outputs, roles, 1 if is_whole else None, wraps, node.name)


def _image_op(
    op_type: str, attributes: dict[str, Any], operands: Sequence[np.ndarray] = (), name: str = ""
) -> ImageOp[Any]:
    try:
        return image_op(name or op_type, op_type, attributes, operands)
    except UnsupportedError:
        return ImageOp(FRAMEWORK, op_type, {}, None)


def effect_of(op_type: str, attributes: dict[str, Any]) -> Effect:
    if op_type in OPS:
        spec = _image_op(op_type, attributes).spec
        return Effect.of_image_op(not spec.picks_pixels, spec.is_transcendental) if spec else Effect.PICKS
    if op_type == "Cast":
        loses = "float" in attributes["SrcT"] and attributes["DstT"] not in ("float32", "float64")
        return Effect.ROUNDS if loses else Effect.MOVES
    plain = Effect.ROUNDS if attributes.get("T") in _COARSE_TYPES else Effect.COMPUTES
    by_prefix = (effect for effect, prefixes in _PREFIXES.items() if op_type.startswith(prefixes))
    return _EFFECTS.get(op_type) or next(by_prefix, plain)


def _arrays(tensors: Sequence[Any]) -> tuple[np.ndarray, ...]:
    return tuple(np.asarray(each.numpy(), each.dtype.as_numpy_dtype) for each in tensors)


def _as_text(strings: np.ndarray) -> np.ndarray:
    """As onnxruntime gives them. Numbers stay."""
    if strings.dtype != np.object_:
        return strings
    return np.array([each.decode(errors="replace") for each in strings.flat], object).reshape(strings.shape)


def run_raw_op(call: LocatedOp, attributes: Mapping[str, Any]) -> np.ndarray:
    with _running() as tf:
        function = getattr(tf.raw_ops, call.op.op_type)
        names = list(inspect.signature(function).parameters)
        operands = dict(zip(names, map(tf.constant, call.operands), strict=False))
        settings = {key: value for key, value in attributes.items() if key in names}
        return np.asarray(function(**operands, **settings).numpy())


@contextmanager
def _running() -> Iterator[Any]:
    with tensorflow_at_work(), failing_as("TensorFlow cannot run the model", RunError):
        import tensorflow

        yield tensorflow

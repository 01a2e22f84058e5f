"""An ONNX model as the source of a verification: as onnxruntime runs it, or as it was meant."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec

import numpy as np
import onnx

from halfpixel._formats.onnx.assessments import AS_IT_RUNS
from halfpixel._formats.onnx.repairing import LIKE_KEY
from halfpixel._formats.options import LIKES, Options
from halfpixel._formats.pytorch import live
from halfpixel._formats.source import Source
from halfpixel._formats.tensorflow.runner import run_raw_op
from halfpixel._graph.image import record
from halfpixel._graph.naming import source_name
from halfpixel._graph.storage import (
    check_external_data,
    metadata_of,
    read_model,
    read_whole_model,
    stored_nodes,
)
from halfpixel._runtime.flow import Effect, FlowStep, Lineage
from halfpixel._runtime.runner import REFERENCE, Arrays, InnerTensors, Runner, SourceInfo
from halfpixel._runtime.session import session
from halfpixel._runtime.stepping import Stepper
from halfpixel._runtime.tapping import Isolated, TappedNode, find_sites
from halfpixel._sampling.ops import LocatedOp
from halfpixel._sampling.spec import Family, Role
from halfpixel._shapes import as_shape
from halfpixel.errors import HalfpixelError

_AS_IT_IS = "the model in onnxruntime"
_PACKAGES = {"pytorch": "torch", "tensorflow": "tensorflow"}
_ROUNDING = ("Quantize", "QLinear", "Integer")
_MOVES = "Concat Expand Flatten Gather Identity Pad Reshape Slice Split Squeeze Tile Transpose Unsqueeze"
_EFFECTS = dict.fromkeys(_MOVES.split(), Effect.MOVES) | dict.fromkeys(("Shape", "Size"), Effect.MEASURES)
_EFFECTS |= dict.fromkeys(("ArgMax", "ArgMin", "Equal", "Greater", "Less"), Effect.LABELS)
_EFFECTS |= dict.fromkeys(("NonMaxSuppression", "NonZero", "TopK"), Effect.SELECTS)


class OnnxRunner(Runner):
    """As it was meant, the whole runs on our exact kernels, and each image op alone in its own framework."""

    def __init__(self, source: Source, options: Options) -> None:
        self._source, self._options = source, options
        self._model: object = source.path or source.content
        if source.path is not None:
            check_external_data(read_model(source.path), source.path)
        self._repaired: dict[str, LocatedOp] = {}
        self._alone: dict[int, Isolated] = {}
        self._like, self._variant, self._notes = _meant_like(source, options), _AS_IT_IS, list[str]()
        if self._like != AS_IT_RUNS:
            meant, report = source.format.to_proto(source, replace(options, like=self._like), True)
            if report.ops:
                self._model, self._repaired = meant, {op.name: op.located for op in report.ops}
                self._name_the_judge(
                    sum(op.op.framework == self._like and not op.ambiguous for op in report.ops)
                )
        self._session = session(self._model)  # type: ignore[arg-type]

    def describe(self) -> SourceInfo:
        proto = read_model(self._model)
        kinds = {node.op_type for node in stored_nodes(proto.graph.node)}
        # Runtimes round an interpolated integer in their own ways.
        has_steps = "Resize" in kinds or record.KEY in metadata_of(proto)
        rounds = any(word in kind for kind in kinds for word in _ROUNDING)
        selects = not kinds.isdisjoint(("NonMaxSuppression", "TopK"))
        declared = {x.name: None if x.shape is None else as_shape(x.shape) for x in self._session.inputs}
        shapes, outputs = self._options.input_shapes(declared), self._session.outputs
        inputs = tuple(
            replace(x, shape=shapes[x.name]) if self._options.shapes else x for x in self._session.inputs
        )
        lineages = tuple(Lineage.of_network(x.dtype, rounds or has_steps, rounds, selects) for x in outputs)
        names, variants = tuple(x.name for x in outputs), (self._variant,)
        return SourceInfo(
            inputs, (None,) * len(inputs), names, lineages, variants, variants, tuple(self._notes)
        )

    def run(self, feed: Arrays, variant: str) -> list[np.ndarray]:
        return self._session.run(self._named(feed))

    def trace(self, feed: Arrays, variant: str) -> list[LocatedOp]:
        calls: dict[str, LocatedOp] = {}
        for site in find_sites(self._with_weights, self._named(feed)) if self._ops else ():
            names = (str(site.node.name), source_name(site.node))
            at = next((self._ops[name] for name in names if name in self._ops), None)
            # A rule that is picked by the sizes has a node in each branch.
            if at is not None and at.name not in calls and at.family == site.family != Family.DECODE:
                with suppress(HalfpixelError):
                    calls.update({at.name: call} if (call := self._traced(at, site)) else {})
        return list(calls.values())

    def run_op(self, call: LocatedOp, variant: str) -> np.ndarray:
        if call.op.framework == self._like and REFERENCE not in self._variant:
            if self._like == "pytorch":
                return live.run_op(call)
            return run_raw_op(call, call.op.settings)
        return self._alone[call.handle](call.operands[0])

    def tap(self, feed: Arrays, variant: str) -> InnerTensors:
        arrays: dict[Hashable, np.ndarray] = {}
        stepper, graph = self._stepper, self._with_weights.graph
        results = stepper.run(self._named(feed), lambda name, array: arrays.setdefault(name, array))
        outputs = [value.name for value in graph.output]
        steps = [
            FlowStep(_effect(node), reads, list(node.output), name=node.name or node.output[0])
            for node, reads in stepper.nodes
        ]
        return InnerTensors(
            steps, list(self._named(feed)), outputs, arrays | dict(zip(outputs, results, strict=True))
        )

    @cached_property
    def _with_weights(self) -> onnx.ModelProto:
        return self._model if isinstance(self._model, onnx.ModelProto) else read_whole_model(self._model)

    @cached_property
    def _stepper(self) -> Stepper:
        return Stepper(self._with_weights)

    @cached_property
    def _ops(self) -> dict[str, LocatedOp]:
        listed = self._source.format.list_ops(self._source, self._options).ops
        return {at.name: at for at in listed} | self._repaired

    def _name_the_judge(self, count: int) -> None:
        """`count` ops are known to be the framework's."""
        if self._like not in _PACKAGES or not find_spec(_PACKAGES[self._like]):
            self._variant = REFERENCE
            self._notes += [f"Install {LIKES[self._like]} to compare the image ops with it."] * (
                self._like in _PACKAGES
            )
        else:
            total = len(self._repaired)
            which = "each image op" if count == total else f"{count} of {total} image ops"
            self._variant = (
                f"{LIKES[self._like]} in {which}, and onnxruntime in the rest" if count else _AS_IT_IS
            )
        self._notes.append(
            f"The source is taken to mean the pixels of {LIKES[self._like]}, so its outputs come from "
            "halfpixel's exact kernels. --like onnxruntime takes it as it runs."
        )

    def _named(self, feed: Arrays) -> dict[str, np.ndarray]:
        return {info.name: array for info, array in zip(self._session.inputs, feed, strict=True)}

    def _traced(self, at: LocatedOp, site: TappedNode) -> LocatedOp | None:
        """None where the node's inputs do not show the op's operands."""
        spec = at.op.spec
        if spec is None or (layout := site.layout_of(at)) is None:
            return None
        alone = Isolated(site, layout)
        image = site.channels_last(layout).astype(at.input_dtype)
        operands = site.operands(spec.roles) | {Role.SIZE: np.array(alone(image).shape[1:-1], np.int32)}
        operands |= dict(zip(spec.roles, at.operands, strict=False))
        if not set(spec.roles) <= set(operands):
            return None
        self._alone[handle := list(self._ops).index(at.name)] = alone
        return LocatedOp.traced(
            at.name, at.op.channels_last(), (image, *map(operands.__getitem__, spec.roles)), handle
        )


def _meant_like(source: Source, options: Options) -> str:
    """Unless told, a model is judged as it runs. Only against its own repair is it taken as it was meant."""
    repaired_like = source.converted.metadata.get(LIKE_KEY) if source.converted else None
    if options.like or repaired_like not in LIKES:
        return options.like or AS_IT_RUNS
    is_repaired = LIKE_KEY in metadata_of(read_model(source.path or source.content))
    return AS_IT_RUNS if is_repaired else str(repaired_like)


def _effect(node: onnx.NodeProto) -> Effect:
    rounds = any(word in node.op_type for word in _ROUNDING)
    return Effect.ROUNDS if rounds else _EFFECTS.get(node.op_type, Effect.COMPUTES)

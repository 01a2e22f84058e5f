"""Stands in for a framework that cannot be run here, with halfpixel's own description of it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import onnx_ir as ir

from halfpixel._formats.options import Options
from halfpixel._formats.source import Source
from halfpixel._graph.builder import Builder
from halfpixel._graph.finish import finish
from halfpixel._runtime.flow import Lineage
from halfpixel._runtime.noise import noise_like
from halfpixel._runtime.runner import REFERENCE, Arrays, Runner, SourceInfo
from halfpixel._runtime.session import session
from halfpixel._sampling.ops import LocatedOp
from halfpixel._sampling.spec import Family, Role
from halfpixel.errors import HalfpixelError, UnsupportedError


class StandInRunner(Runner):
    """Image ops run in NumPy. The whole model runs as its exact conversion."""

    def __init__(self, source: Source, options: Options) -> None:
        self._source, self._options = source, options
        builder = self._built(options)
        self._reports, self.metadata = builder.reports, builder.metadata
        self._interpolating = [x for x in self._reports if not (x.op.spec and x.op.spec.copies_values)]
        self._is_quantized = any(node.op_type.endswith("QuantizeLinear") for node in builder.nodes)
        self._session = session(ir.to_proto(finish(builder)))

    def describe(self) -> SourceInfo:
        inputs, outputs = self._session.inputs, self._session.outputs
        has_steps = self._is_quantized or any("int" in op.output_dtype for op in self._interpolating)
        is_network = not self._source.format.only_image_ops
        lineages = (
            Lineage(
                only_image_ops=not is_network,
                interpolations=len(self._interpolating),
                rounded=has_steps,
                unit=1 if has_steps and not (is_network and output.dtype == np.float32) else None,
                jumps=is_network and output.dtype in (np.int32, np.int64),
            )
            for output in outputs
        )
        names = tuple(output.name for output in outputs)
        return SourceInfo(
            inputs,
            (None,) * len(inputs),
            names,
            tuple(lineages),
            (REFERENCE,),
            (REFERENCE,),
            takes_recordings=True,
            inexact_ops=tuple(report.name for report in self._reports if report.op.inexact_because),
        )

    def run(self, feed: Arrays, variant: str) -> list[np.ndarray]:
        return self._session.run({info.name: x for info, x in zip(self._session.inputs, feed, strict=True)})

    def trace(self, feed: Arrays, variant: str) -> list[LocatedOp]:
        """The ops whose operands follow from the inputs' shapes, each on noise."""
        reports = self._reports
        if any(None in (op.input_shape or [None]) for op in reports):
            shapes = {info.name: x.shape for info, x in zip(self._session.inputs, feed, strict=True)}
            with suppress(HalfpixelError):
                reports = self._built(replace(self._options, shapes=shapes)).reports
        return [call for key, report in enumerate(reports) for call in _calls(key, report)]

    def run_op(self, call: LocatedOp, variant: str) -> np.ndarray:
        assert call.op.spec is not None
        image, *others = call.operands
        if call.family == Family.VOLUME:
            return np.moveaxis(call.op.spec.reference(np.moveaxis(image, -1, 1), *others), 1, -1)
        return call.op.spec.reference(image, *others)

    def _built(self, options: Options) -> Builder:
        with suppress(UnsupportedError):
            return self._source.build(Builder(exact=True), options)
        return self._source.build(Builder(), options)


def _calls(key: int, at: LocatedOp) -> Iterator[LocatedOp]:
    """The op with its channels last, if its operands follow from the shapes."""
    spec, dtype = at.op.spec, at.input_dtype
    shapes = (at.input_shape or (None,), at.output_shape or (None,))
    if (
        spec is None
        or spec.family is None
        or None in (*shapes[0], *shapes[1])
        or not set(spec.roles) <= {Role.SIZE}
    ):
        return
    if spec.family == Family.VOLUME or len(shapes[0]) == len(shapes[1]) == 4:
        shape, size = list(shapes[0]), np.array([m for _, m in at.sampled_lengths])
        shape.append(shape.pop(at.channel_axis))
        operands = (noise_like(np.zeros(np.array(shape), dtype)), *[size] * len(spec.roles))
        yield LocatedOp.traced(at.name, at.op.channels_last(), operands, key)

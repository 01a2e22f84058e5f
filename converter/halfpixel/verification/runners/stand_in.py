"""Stands in for a framework that cannot be run here, with halfpixel's own description of it."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import onnx_ir as ir

from halfpixel.errors import HalfpixelError, UnsupportedError
from halfpixel.frontends.options import Options
from halfpixel.frontends.sources import Kind, Source, build
from halfpixel.graph.builder import Builder
from halfpixel.graph.finish import finish
from halfpixel.report import OpReport
from halfpixel.running import session
from halfpixel.sampling import reference
from halfpixel.sampling.samplers import Nearest
from halfpixel.sampling.specs import ResizeSpec
from halfpixel.verification.flow import Nature
from halfpixel.verification.runners.interface import Arrays, Description, Family, OpCall
from halfpixel.verification.samples import noise_like

NAME = "halfpixel's own reference"


class StandInRunner:
    """Resizes run in NumPy. The whole model runs as its exact conversion."""

    def __init__(self, source: Source, options: Options) -> None:
        self._source, self._options = source, options
        builder = self._built(options)
        self._reports = builder.reports
        self._is_quantized = any(node.op_type.endswith("QuantizeLinear") for node in builder.nodes)
        self._session = session(ir.to_proto(finish(builder)))

    def describe(self) -> Description:
        inputs, outputs = self._session.inputs, self._session.outputs
        interpolating = [op for op in self._reports if not _picks(op)]
        has_steps = self._is_quantized or any("int" in op.output_dtype for op in interpolating)
        is_network = self._source.kind is not Kind.CALLS
        natures = (
            Nature(
                only_image_ops=not is_network,
                interpolations=len(interpolating),
                rounded=has_steps,
                unit=1 if has_steps and not (is_network and output.dtype == np.float32) else None,
                jumps=is_network and output.dtype in (np.int32, np.int64),
            )
            for output in outputs
        )
        names = tuple(output.name for output in outputs)
        return Description(
            inputs, (None,) * len(inputs), names, tuple(natures), (NAME,), (NAME,), is_live=False
        )

    def run(self, feed: Arrays, variant: str) -> list[np.ndarray]:
        return self._session.run({info.name: x for info, x in zip(self._session.inputs, feed, strict=True)})

    def trace(self, feed: Arrays, variant: str) -> list[OpCall]:
        """The resizes whose sizes follow from the inputs' shapes, each on noise."""
        reports = self._reports
        if any(None in (op.input_shape or [None]) for op in reports):
            shapes = {info.name: x.shape for info, x in zip(self._session.inputs, feed, strict=True)}
            with suppress(HalfpixelError):
                reports = self._built(replace(self._options, shapes=shapes)).reports
        return [call for key, report in enumerate(reports) if (call := _resize_call(key, report))]

    def run_op(self, call: OpCall, variant: str) -> np.ndarray:
        image, size = call.operands
        assert isinstance(call.op.spec, ResizeSpec)
        return reference.resize(image, call.op.spec, tuple(size.tolist()))

    def _built(self, options: Options) -> Builder:
        with suppress(UnsupportedError):
            builder = Builder(exact=True)
            build(self._source, builder, options)
            return builder
        builder = Builder()
        build(self._source, builder, options)
        return builder


def _picks(report: OpReport) -> bool:
    spec = report.source.spec
    return (
        isinstance(spec, ResizeSpec)
        and isinstance(spec.rows, Nearest)
        and not spec.requantization.changes_values
    )


def _resize_call(key: int, report: OpReport) -> OpCall | None:
    spec = report.source.spec
    sides = [side for side in (*(report.input_shape or ()), *(report.output_shape or ())) if side]
    if not isinstance(spec, ResizeSpec) or len(sides) != 8 or _takes_operands(spec):
        return None
    order = [0, 2, 3, 1] if spec.channels_first else [0, 1, 2, 3]
    before, after = np.reshape(sides, (2, 4))[:, order]
    image = noise_like(np.zeros(before, report.input_dtype))
    op = replace(report.source, spec=replace(spec, channels_first=False))
    return OpCall(report.name, Family.RESIZE, op, (image, after[1:3]), key)


def _takes_operands(spec: ResizeSpec) -> bool:
    """Whether its scale or offset is known only at run time."""
    return any(None in vars(sampler.grid).values() for sampler in (spec.rows, spec.columns))

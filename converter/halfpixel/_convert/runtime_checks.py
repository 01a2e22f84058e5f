"""Holds a finished model to the runtime that it was written for, and refuses what that would get wrong."""

from dataclasses import replace

import onnx
import onnx_ir as ir

from halfpixel._dialects.onnx.runtimes import RANK, Runtime
from halfpixel._formats.onnx.resizes import plain_attributes
from halfpixel._graph.image.inlining import FIX_THE_SIZES
from halfpixel._graph.naming import source_name
from halfpixel._graph.values import fresh_name, maker
from halfpixel._report import Report
from halfpixel._runtime.other_runtimes import is_installed
from halfpixel.errors import UnsupportedError

_ELSEWHERE = "Do that step outside the model, or run the model in onnxruntime"


def prevent_fusions(model: ir.Model, runtime: Runtime) -> None:
    """Two negations change nothing, and keep a DequantizeLinear from the op behind it."""
    for node in [each for each in model.graph.all_nodes() if each.op_type in runtime.misfused]:
        if (value := node.inputs[0]) is not None and maker(value, "DequantizeLinear"):
            for _ in range(2):
                value, given = ir.Value(name=fresh_name("Neg"), type=value.type, shape=value.shape), value
                node.prepend(ir.node("Neg", [given], outputs=[value], name=value.name))
            node.replace_input_with(0, value)


def check_ops(model: ir.Model, runtime: Runtime) -> None:
    for node in model.graph.all_nodes():
        name, first = source_name(node) or str(node.name), next(iter(node.inputs), None)
        dtype = first.dtype.numpy().name if first is not None and first.dtype is not None else None
        settings = plain_attributes(node) | {
            RANK: None if first is None or first.shape is None else len(first.shape)
        }
        if not node.domain and (fault := runtime.fault(node.op_type, settings, dtype)):
            # Unless the model is given float64, that is the arithmetic of open sizes.
            is_for_sizes = dtype == "float64" and all(
                x.dtype != ir.DataType.DOUBLE for x in model.graph.inputs
            )
            raise UnsupportedError.at(name, fault, FIX_THE_SIZES if is_for_sizes else _ELSEWHERE)


def tried_in(runtime: Runtime, proto: onnx.ModelProto, report: Report) -> Report:
    """No list foresees every fault of a runtime's optimiser, so where it is installed it runs the model."""
    from halfpixel._verify.api import verify

    obstacle: str | None = "it is not installed"
    if is_installed(runtime):
        result = verify(proto, proto, like="onnxruntime", runtime=runtime.name)
        if result.cause:
            raise UnsupportedError(
                f"{runtime.words} would not give this model's results: {result.cause}. {_ELSEWHERE}. "
                "--inline without --runtime writes the model all the same."
            )
        obstacle = result.obstacle
    untried = [f"The model was not shown to be right in {runtime.words}: {obstacle}."] * bool(obstacle)
    return replace(report, notes=(*report.notes, *filter(None, [runtime.advice]), *untried))

"""Gives a converted model the opset, the layouts and the ops that its runtime asks for."""

from dataclasses import replace

import onnx
import onnx_ir as ir
from onnx_ir.passes import common as passes

from halfpixel._convert.runtime_checks import check_ops, prevent_fusions, tried_in
from halfpixel._dialects.onnx.runtimes import ONNXRUNTIME
from halfpixel._formats.options import Options
from halfpixel._formats.source import Source, check_loads
from halfpixel._graph.editing import FIRST_IR_WITH_FUNCTIONS, guard_resizes
from halfpixel._graph.finish import attach_functions
from halfpixel._graph.image.catalog import is_op_body
from halfpixel._graph.layout.transposes import simplify
from halfpixel._graph.naming import settle_names
from halfpixel._graph.nchw import NOTHING_TURNED, NchwNames, put_channels_first
from halfpixel._graph.opsets import OLDEST_OPSET, lower
from halfpixel._graph.respelling import Respelling
from halfpixel._graph.storage import moved_into_proto
from halfpixel._graph.target import DEFAULT_TARGET
from halfpixel._graph.tuning import tune
from halfpixel._graph.upgrading import upgraded
from halfpixel._graph.values import fresh_name
from halfpixel._report import Report
from halfpixel.errors import InvalidInputError, UnsupportedError

_INLINED = "At opset {}, a function cannot hold our ops, so they are inlined."


def check_opset(opset: object) -> None:
    newest = onnx.defs.onnx_opset_version()
    if opset is not None and (type(opset) is not int or not OLDEST_OPSET <= opset <= newest):
        raise InvalidInputError(
            f"the opset must be a whole number from {OLDEST_OPSET} to {newest}, not {opset!r}."
        )


def deployed(source: Source, options: Options, exact: bool) -> tuple[onnx.ModelProto, Report]:
    if options.target == DEFAULT_TARGET and options.as_nchw == NOTHING_TURNED:
        return source.format.to_proto(source, options, exact)
    model, report = source.format.to_onnx(source, options, exact)
    # An older opset may not pass their attributes on, and ONNX's converter drops them.
    passes.InlinePass(lambda function: not is_op_body(function))(model)
    passes.RemoveUnusedFunctionsPass()(model)  # type: ignore[no-untyped-call]
    if any(value.type is None for node in model.graph.all_nodes() for value in node.outputs if value.name):
        passes.ShapeInferencePass(data_prop=False)(model)
    _turn_remaining(model, options.as_nchw)
    if (own := model.opset_imports.get("", 0)) < (opset := options.target.opset or own):
        model = _raised(model, opset)
    elif opset < own:
        model, report = _lowered(model, report, opset, exact)
    prevent_fusions(model, runtime := options.target.runtime)
    settle_names(model.graph)
    tune(model, options.target, exact)
    check_loads(model, report, f"at opset {opset}, the converted model")
    if runtime is ONNXRUNTIME:
        return moved_into_proto(model), report
    check_ops(model, runtime)
    return (proto := moved_into_proto(model)), tried_in(runtime, proto, report)


def _turn_remaining(model: ir.Model, wanted: NchwNames) -> None:
    """In a graph that another exporter wrote, only the Transposes at its very ends cancel."""
    graph = model.graph
    earlier, names = list(graph.outputs), [str(value.name) for value in graph.outputs]
    if not (added := put_channels_first(model, wanted, names)):
        return
    for node in [each for first in added for each in (*first.successors(), first)]:
        simplify(node)
    passes.RemoveUnusedNodesPass()(model)
    # What stood at an output keeps its place, and hands on its name.
    for value, old, name in zip(graph.outputs, earlier, names, strict=True):
        if value is not old and not old.is_graph_input():
            old.name, value.name, value.type = fresh_name(name), name, value.type or old.type
    graph.sort()
    # When onnxruntime moves a Transpose past a Pad, it ignores the Pad's axes.
    for node in [each for each in graph.all_nodes() if each.op_type == "Pad" and any(each.inputs[3:])]:
        Respelling(node, 18, 17, is_whole=True).apply()
        if node.inputs[3:]:
            cause = "beside a Transpose, onnxruntime would pad the wrong axes"
            raise UnsupportedError.at(str(node.name), cause, "Export it with amounts for every axis")
    guard_resizes(model)


def _raised(model: ir.Model, opset: int) -> ir.Model:
    """Our functions are written anew."""
    model.functions.clear()
    raised = upgraded(model, opset)
    attach_functions(raised, opset)
    raised.ir_version = max(raised.ir_version, _least_ir_version(raised, opset))
    return raised


def _lowered(model: ir.Model, report: Report, opset: int, exact: bool) -> tuple[ir.Model, Report]:
    found, own = _tried(model, report, opset, exact), model.opset_imports[""]
    if not isinstance(found, str):
        return found
    check_loads(model, report)
    fitting = (
        each for each in range(opset + 1, own) if not isinstance(_tried(model, report, each, exact), str)
    )
    raise UnsupportedError(
        f"opset {opset} cannot hold this model: {found}. The lowest that would do is {next(fitting, own)}."
    )


def _tried(model: ir.Model, report: Report, opset: int, exact: bool) -> tuple[ir.Model, Report] | str:
    """A copy at that opset, or why there is none."""
    if (lack := _lower(trial := model.clone(), report, opset)) is None:
        return trial, report
    if exact or not model.functions:
        return lack
    ir.passes.Sequential(passes.InlinePass(), passes.ShapeInferencePass(data_prop=False))(
        trial := model.clone()
    )
    ops, notes = tuple(op.inlined() for op in report.ops), (*report.notes, _INLINED.format(opset))
    return _lower(trial, report, opset) or (trial, replace(report, ops=ops, notes=notes))


def _lower(model: ir.Model, report: Report, opset: int) -> str | None:
    """Returns why that fails."""
    if lack := lower(model, opset, is_whole=True):
        return lack.rstrip(".")
    ir.passes.Sequential(passes.RemoveUnusedNodesPass(), passes.RemoveUnusedOpsetsPass())(model)
    model.ir_version = _least_ir_version(model, opset)
    try:
        check_loads(model, report, "it")
    except UnsupportedError as error:
        return str(error).rstrip(".")
    return None


def _least_ir_version(model: ir.Model, opset: int) -> int:
    least = onnx.helper.find_min_ir_version_for([onnx.helper.make_opsetid("", opset)])
    return max(least, FIRST_IR_WITH_FUNCTIONS if model.functions else 0)

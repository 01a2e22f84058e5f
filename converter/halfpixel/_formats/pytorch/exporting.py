"""An ExportedProgram as an ONNX model. The exporter leaves a marker in the place of each image op."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import onnx_ir as ir
from onnx_ir.passes import common as passes

from halfpixel._dialects.onnx.warps import FIRST_OPSET_WITH_VOLUMES
from halfpixel._dialects.pytorch import aten
from halfpixel._dialects.pytorch.aten import AtenCall
from halfpixel._formats.callables import named_results
from halfpixel._formats.onnx.assessments import assess
from halfpixel._formats.onnx.float_sizes import float32_sizes, repair_sizes
from halfpixel._formats.onnx.intents.pytorch import interpolation
from halfpixel._formats.onnx.intents.resizing import LengthRule, sized_rules
from halfpixel._formats.onnx.repairing import left_as_it_was
from halfpixel._formats.onnx.shapes import as_stated, fix_input_shapes
from halfpixel._formats.pytorch.affine_grid import AFFINE_GRID, dynamic_op, write_affine_grid
from halfpixel._formats.pytorch.environment import failing_as, require
from halfpixel._formats.pytorch.live import is_channels_last
from halfpixel._formats.pytorch.programs import TracedProgram
from halfpixel._graph.builder import DEFAULT_OPSET, Builder
from halfpixel._graph.editing import guard_resizes, replace_node
from halfpixel._graph.image.onnx_emitter import emit_op
from halfpixel._graph.target import Target
from halfpixel._graph.values import dtype_of, shape_of
from halfpixel._report import OpReport, Report
from halfpixel.errors import UnsupportedError

_MARKER = "halfpixel.pending"
_DTYPES = ("float32", "float16", "uint8")


def export(given: TracedProgram, exact: bool, target: Target) -> tuple[ir.Model, Report]:
    torch, program, translations = require(), given.exported, _Translations()
    with failing_as("PyTorch's exporter cannot convert the model", UnsupportedError):
        exported = torch.onnx.export(
            program,
            dynamo=True,
            opset_version=FIRST_OPSET_WITH_VOLUMES if _warps_volumes(program) else DEFAULT_OPSET,
            custom_translation_table=translations.table(),
            # Its rewrites take x * 1.000005 and x + 5e-9 for x.
            optimize=False,
            verbose=False,
        )
        model: ir.Model = exported.model
        calls, outputs = translations.marked(model), _output_names(program)
        for value in model.graph.inputs:
            # A length that tracing has fixed is still written as a name.
            value.shape = value.shape and ir.Shape(
                [int(str(x)) if str(x).isdecimal() else x for x in value.shape]
            )
        _tidy(model, outputs)
        repair_sizes(model, [size for size in float32_sizes(model.graph.all_nodes()) if size.fault])
        if given.options.shapes:
            # Only now, or the sizes would have been folded in float32.
            fix_input_shapes(model, given.options)
            _tidy(model, outputs)
    reports, traced = [], _traced_inputs(exported.exported_program)
    for node in [each for each in model.graph.all_nodes() if each in calls]:
        name = str(node.name).removeprefix("node_")
        marker = _Marker(
            name, calls[node], (*node.inputs, None)[:2], name in traced and is_channels_last(traced[name])
        )
        reports += replace_node(
            model, node, marker.write, exact=exact, target=target, operands=marker.operands
        )
    guard_resizes(model)
    given.branches.write_checks(model)
    passes.RemoveUnusedNodesPass()(model)
    passes.RemoveUnusedOpsetsPass()(model)
    model.producer_name, model.producer_version = "halfpixel", None
    return model, Report(
        (*reports, *_left_to_the_exporter(model, exact)), notes=(*given.notes, *given.branches.notes())
    )


class _Translations:
    """The exporter takes only ops that it knows, so a marker is a Resize whose mode numbers its call."""

    def __init__(self) -> None:
        self._calls: list[AtenCall] = []
        self._op = require("onnxscript").opset18

    def table(self) -> dict[Any, Callable[..., Any]]:
        ops = require().ops.aten
        names = (*aten.RESIZES, *aten.WARPS, "grid_sampler_3d", AFFINE_GRID)
        packets = {name: getattr(ops, name) for name in names if hasattr(ops, name)}
        return {dynamic_op(): self._translation(AFFINE_GRID), round: _python_round} | {
            getattr(packet, overload): self._translation(name)
            for name, packet in packets.items()
            for overload in ("default", "vec")
            if overload in packet.overloads()
        }

    def marked(self, model: ir.Model) -> dict[ir.Node, AtenCall]:
        """Each is moved out of ONNX's domain, so that nothing takes it for a Resize."""
        calls = {}
        for node in model.graph.all_nodes():
            if node.op_type == "Resize" and (mode := node.attributes.get_string("mode", "")).startswith(
                _MARKER
            ):
                calls[node], operand = self._calls[int(mode.removeprefix(_MARKER))], node.inputs[3:]
                node.domain = _MARKER
                node.resize_inputs(2)
                node.replace_input_with(1, operand[0] if operand else None)
        model.opset_imports[_MARKER] = 1
        return calls

    def _translation(self, name: str) -> Callable[..., Any]:
        op = self._op

        def translate(image: Any, *arguments: Any, **keywords: Any) -> Any:
            call, operand = AtenCall(name, (*arguments, *keywords.values())), arguments[0]
            if "adaptive" in name and call.is_plain_pool(lengths := list(image.shape)[-len(operand) :]):
                if set(operand) == {1}:
                    return op.ReduceMean(image, list(range(-len(operand), 0)))
                if len(image.shape) == len(operand) + 2:
                    window = [n // m for n, m in zip(lengths, operand, strict=False) if isinstance(n, int)]
                    if len(window) == len(operand):
                        return op.AveragePool(image, kernel_shape=window, strides=window)
            self._calls.append(call)
            if isinstance(operand, list | tuple):
                operand = op.Concat(
                    *(op.Reshape(op.Cast(x, to=ir.DataType.INT64), [1]) for x in operand), axis=0
                )
            return op.Resize(image, None, None, operand, mode=f"{_MARKER}{len(self._calls) - 1}")

        return translate


@dataclass(frozen=True)
class _Marker:
    name: str
    call: AtenCall
    # The image, and its size, its grid or nothing.
    operands: tuple[ir.Value | None, ...]
    is_channels_last: bool

    def write(self, builder: Builder, image: ir.Value, operand: ir.Value) -> ir.Value:
        if self.call.op == AFFINE_GRID:
            return write_affine_grid(builder, image, operand, bool(self.call.arguments[1]))
        if (dtype := dtype_of(image)).name not in _DTYPES:
            cause = (
                f"PyTorch's {self.call.op} is described for {', '.join(_DTYPES)}, and this is {dtype.name}"
            )
            raise UnsupportedError.at(self.name, cause, "Cast to float32 around it")
        if self.call.op in aten.RESIZES:
            return self._resize(builder, image, operand)
        if len(shape_of(image) or ()) == 4:
            return emit_op(builder, self.name, self.call.warp(), image, operand)
        settings = dict(self.call.warp().settings)
        if (settings["mode"], settings["padding_mode"], settings["align_corners"]) == (
            "nearest",
            "reflection",
            False,
        ):
            cause = "onnxruntime reflects a tie the other way, and halfpixel has no warp of three axes"
            raise UnsupportedError.at(self.name, cause, "Use another padding_mode, or align_corners=True")
        settings |= {
            "mode": str(settings["mode"]).removeprefix("bi"),
            "align_corners": int(bool(settings["align_corners"])),
        }
        return builder.op("GridSample", image, operand, **settings)

    def _resize(self, builder: Builder, image: ir.Value, size: ir.Value) -> ir.Value:
        if (call := self.call.interpolate(dtype_of(image))) is None:
            raise UnsupportedError.at(
                self.name, "its scale_factor is computed at run time", "Compute a size instead"
            )
        if fault := call.fault():
            raise UnsupportedError.at(self.name, fault, "Cast to float32 around it")
        # An adaptive pool also takes one image, without a batch.
        rank = len(shape_of(image) or ())
        if rank != call.dimensions + 2:
            batch = self._resize(builder, builder.op("Unsqueeze", image, [0]), size)
            return builder.op("Squeeze", batch, [0])
        places = {axis: axis - 2 for axis in range(2, rank)}
        pixels, given = self.operands
        rules: Sequence[LengthRule] = ()
        if given is not None and pixels is not None:
            offset = len(shape_of(pixels) or ()) - rank
            rules = sized_rules(given, pixels, {axis + offset: place for axis, place in places.items()})
        call = replace(call, channels_last=self.is_channels_last)
        return interpolation(call, places, rules).write(builder, self.name, image, size)


def _python_round(size: Any, digits: int | None = None) -> Any:
    """The exporter lacks it, and many modules compute a size with it."""
    if digits is not None:
        raise NotImplementedError("it has no round of a size to some digits")
    op = require("onnxscript").opset18
    return op.Cast(op.Round(op.Cast(size, to=ir.DataType.FLOAT)), to=ir.DataType.INT64)


def _tidy(model: ir.Model, outputs: Sequence[str]) -> None:
    names = [value.name for value in model.graph.inputs]
    require("onnxscript.optimizer").fold_constants(model, onnx_shape_inference=True)
    for each in (
        passes.RemoveUnusedNodesPass(),
        passes.LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0),
        passes.DeduplicateInitializersPass(),
        passes.OutputFixPass(),
    ):
        each(model)
    # Only now, since an input that is returned as it is was one value with its output.
    for value, name in zip((*model.graph.inputs, *model.graph.outputs), (*names, *outputs), strict=False):
        value.name = name
    passes.NameFixPass()(model)
    # The rest is the user's source code, with its paths.
    for node in model.graph.all_nodes():
        node.metadata_props.pop("pkg.torch.onnx.stack_trace", None)


def _left_to_the_exporter(model: ir.Model, exact: bool) -> list[OpReport]:
    if not any(node.op_type in ("RoiAlign", "GridSample") for node in model.graph.all_nodes()):
        return []
    with as_stated(model):
        assessments = assess(model, "pytorch")
    return [left_as_it_was(each.site, each.meant, exact) for each in assessments if not each.is_ours]


def _nodes(program: Any) -> list[Any]:
    modules = (each for each in program.graph_module.modules() if hasattr(each, "graph"))
    return [node for module in modules for node in module.graph.nodes]


def _traced_inputs(program: Any) -> dict[str, Any]:
    """The fake tensor that each node reads first."""
    return {x.name: x.all_input_nodes[0].meta.get("val") for x in _nodes(program) if x.all_input_nodes}


def _warps_volumes(program: Any) -> bool:
    return any("grid_sampler" in str(node.target) and node.meta["val"].ndim == 5 for node in _nodes(program))


def _output_names(program: Any) -> list[str]:
    """The exporter's own are those of the last ops."""
    outputs, torch = program.graph_signature.user_outputs, require()
    tree = program.call_spec.out_spec.unflatten(
        [torch.zeros(()) if isinstance(x, str) else None for x in outputs]
    )
    names = list(named_results(tree))
    return names if set(names).isdisjoint(program.graph_signature.user_inputs) else []

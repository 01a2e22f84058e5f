"""Rewrites the image ops whose pixels are not the ones meant, and leaves the rest as it was."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import onnx_ir as ir
from onnx_ir.passes import common as passes

from halfpixel._formats.onnx.assessments import Assessment, assess, choose_like, unjudged_gathers
from halfpixel._formats.onnx.float_sizes import repair_sizes, size_arithmetic
from halfpixel._formats.onnx.resizes import plain_attributes
from halfpixel._formats.onnx.runtime_faults import fault_in
from halfpixel._formats.onnx.shapes import as_stated, first_misfit, opset_of
from halfpixel._formats.onnx.sites import Site
from halfpixel._graph.builder import DOMAIN, Builder
from halfpixel._graph.editing import FIRST_IR_WITH_CONSTANT_INITIALIZERS, guard_resizes, replace_node
from halfpixel._graph.finish import reads_files
from halfpixel._graph.image.catalog import FILE_OPS, OWN_OPS, own_op
from halfpixel._graph.image.record import read_record, write_record
from halfpixel._graph.naming import source_name
from halfpixel._graph.opsets import OLDEST_OPSET
from halfpixel._graph.target import Target
from halfpixel._graph.upgrading import OLDEST_SOURCE_OPSET, raise_to_oldest
from halfpixel._graph.values import attributes_of, constant_of, dtype_of, shape_of
from halfpixel._report import OpReport, Report
from halfpixel._sampling.ops import LocatedOp
from halfpixel._sampling.spec import Family
from halfpixel._spelling import first_few
from halfpixel.errors import UnsupportedError

# In a model that was rewritten: whose pixels its image ops were given.
LIKE_KEY = "halfpixel.like"
_FILE_READERS = {f"{DOMAIN}.{name}" for name in FILE_OPS}
_LEFT = "It is left as it was."
_REGIONS_STAY = "It is left as it was: onnxruntime's RoiAlign gives torchvision's bits."


@dataclass(frozen=True)
class Repair:
    report: Report
    is_changed: bool


def repair(model: ir.Model, like: str | None, exact: bool, target: Target) -> Repair:
    """In place. With `exact`, every op that has a kernel of ours moves to it."""
    like, sentence = choose_like(model, like)
    notes, opset, earlier = [sentence], opset_of(model), read_record(model.metadata_props)
    with as_stated(model):
        assessments = [_for_target(each, target) for each in assess(model, like)]
        # Before the repairs, whose own ops are inlined as they are written.
        ours = list(filter(own_op, model.graph.all_nodes())) if target.inline else []
        for changed in (each for each in assessments if each.changes_lengths):
            _check_what_follows(model, changed)
        due = [each for each in assessments if each.fault or (exact and _has_kernel(each))]
        if (due or any(each.sizes for each in assessments)) and opset < OLDEST_OPSET:
            _raise_opset(model, assessments)
            due = list(filter(_has_kernel, assessments))
            notes.append(
                f"The repair cannot be written at opset {opset}, so the model now has {OLDEST_OPSET}."
            )
        notes += _fix_default_sizes(model, [each for each in assessments if each.sizes] + due)
        repair_sizes(model, sizes := [size for each in assessments for size in each.sizes])
        # From the end, so that the values which an op reads are still the model's own.
        written = {each.site.node: _rewritten(model, each, exact, target) for each in reversed(due)}
        for node in reversed(ours):
            _inline(model, node, target)
        if written or ours:
            guard_resizes(model, but={each.site.node for each in assessments})
    if ours:
        passes.RemoveUnusedFunctionsPass()(model)  # type: ignore[no-untyped-call]
        passes.RemoveUnusedNodesPass()(model)
        passes.RemoveUnusedOpsetsPass()(model)
    if written or sizes:
        model.metadata_props[LIKE_KEY] = like
        model.metadata_props.update(
            write_record([*earlier, *(x for each in due for x in written[each.site.node])])
        )
    reports = [
        OpReport.of(at, False, str(at.emitted), {}, None, notes=[_LEFT] * (not ours))
        for at in earlier
        if "." in str(at.emitted)
    ]
    reports = [
        report.inlined() if ours and report.emitted not in _FILE_READERS else report for report in reports
    ]
    for each in assessments:
        for report in written.get(each.site.node) or [left_as_it_was(each.site, each.meant, exact)]:
            reports.append(replace(report, repaired=each.summary, ambiguous=each.doubt))
    notes = [*notes * bool(assessments), *unjudged_gathers(model)]
    return Repair(
        Report(tuple(reports), reads_files(model), notes=tuple(notes), like=like),
        bool(written or sizes or ours),
    )


def left_as_it_was(site: Site, meant: LocatedOp, exact: bool) -> OpReport:
    spec = meant.op.spec
    has_bits = exact and spec is not None and (spec.picks_pixels or meant.family == Family.REGIONS)
    note = _REGIONS_STAY if exact and meant.family == Family.REGIONS else _LEFT
    return OpReport.of(replace(meant, handle=None), has_bits, site.node.op_type, {}, None, notes=[note])


def _for_target(assessment: Assessment, target: Target) -> Assessment:
    """A node that is right in onnxruntime may still be wrong where the model is to run."""
    site = assessment.site
    if assessment.fault or assessment.intent is None or assessment.meant.family == Family.REGIONS:
        return assessment
    for runtime in target.other_runtimes:
        if fault := fault_in(runtime, site) or runtime.fault(site.node.op_type, plain_attributes(site.node)):
            return replace(assessment, fault=fault)
    return assessment


def _inline(model: ir.Model, node: ir.Node, target: Target) -> None:
    """One of our ops, from an earlier conversion."""
    (result,), attributes = node.outputs, attributes_of(node)

    def write(builder: Builder, *operands: ir.Value) -> list[ir.Value]:
        dtype = OWN_OPS[node.op_type].output_dtype or dtype_of(operands[0])
        tables = [x if (held := constant_of(x)) is None else builder.constant(held) for x in operands[1:]]
        with builder.converting(source_name(node)):
            return builder.declared_op(
                node.op_type, [operands[0], *tables], attributes, [(dtype, shape_of(result))], DOMAIN
            )

    replace_node(model, node, write, target=target)


def _has_kernel(assessment: Assessment) -> bool:
    """A nearest Resize that halfpixel wrote has the very bits already."""
    spec = assessment.meant.op.spec
    is_exact = assessment.is_ours and spec is not None and spec.picks_pixels
    return assessment.intent is not None and assessment.meant.family != Family.REGIONS and not is_exact


def _rewritten(model: ir.Model, assessment: Assessment, exact: bool, target: Target) -> list[OpReport]:
    site, intent = assessment.site, assessment.intent
    assert intent is not None

    def write(builder: Builder, *operands: ir.Value) -> ir.Value:
        if operands[0].type is None:
            # Nothing in the file says, and this is what its reading assumed.
            operands[0].type = ir.TensorType(ir.DataType.FLOAT)
        return intent.write(builder, site.located.name, *operands)

    return replace_node(model, site.node, write, exact=exact, target=target, operands=site.operands)


def _fix_default_sizes(model: ir.Model, due: Sequence[Assessment]) -> list[str]:
    """A repair takes an input's default for its value, so a caller must not give another. Returns a note."""
    sizes = [each.site.operands[1] for each in due if each.meant.family in (Family.RESIZE, Family.VOLUME)]
    read = {*sizes, *(value for each in sizes for node in size_arithmetic(each) for value in node.inputs)}
    fixed = [value for value in model.graph.inputs if value in read and value.is_initializer()]
    if not fixed or model.ir_version < FIRST_IR_WITH_CONSTANT_INITIALIZERS:
        return []
    for value in fixed:
        model.graph.inputs.remove(value)
    names = first_few([value.name for value in fixed], 4)
    return [
        f"The repair is for the default of {names}, which is no longer an input. To keep it, give it none."
    ]


def _check_what_follows(model: ir.Model, changed: Assessment) -> None:
    if misfit := first_misfit(model, changed.site.node):
        cause = f"{changed.fault}, but the later node {misfit.name!r} was exported for the wrong length"
        remedy = "Convert the source itself, or export it with dynamic sizes"
        raise UnsupportedError.at(changed.meant.name, cause, remedy)


def _raise_opset(model: ir.Model, assessments: Sequence[Assessment]) -> None:
    remedy = f"Export the model again at opset {OLDEST_OPSET} or later"
    for each in assessments:
        if opset_of(model) < OLDEST_SOURCE_OPSET and each.intent:
            cause = (
                f"halfpixel repairs from opset {OLDEST_SOURCE_OPSET} on, and the model has {opset_of(model)}"
            )
            raise UnsupportedError.at(each.meant.name, cause, remedy)
        if (
            each.intent is None
            and each.site.node.op_type == "Resize"
            and each.meant.op.settings.get("mode") != "linear"
        ):
            cause = (
                f"another node's repair needs opset {OLDEST_OPSET}, where this one would round in another way"
            )
            raise UnsupportedError.at(each.meant.name, cause, remedy)
    raise_to_oldest(model)

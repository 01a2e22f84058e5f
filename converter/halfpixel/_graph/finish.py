"""From a builder's nodes to a whole, checked model."""

import onnx
import onnx_ir as ir
from onnx_ir.passes import common as passes

from halfpixel._graph.builder import DOMAIN, DOMAIN_VERSION, Builder
from halfpixel._graph.image.catalog import own_op
from halfpixel._graph.image.decoding import restore_reports, take_files_as_bytes
from halfpixel._graph.image.inlining import inline_at_fixed_sizes
from halfpixel._graph.image.record import write_record, write_steps
from halfpixel._graph.input_channels import declare_input_channels
from halfpixel._graph.layout import minimize_transposes
from halfpixel._graph.layout.transposes import append
from halfpixel._graph.naming import assign_names
from halfpixel._graph.nchw import NOTHING_TURNED, NchwNames, put_channels_first
from halfpixel._graph.output_ranks import declare_output_ranks
from halfpixel._graph.pool_padding import keep_padding_apart
from halfpixel._graph.resize_layout import keep_resizes_in_layout
from halfpixel._graph.target import DEFAULT_TARGET, Target
from halfpixel._limits import MAX_NODES, check_limit
from halfpixel._report import LOAD_LINE, Report
from halfpixel.errors import InvalidModelError

LIBRARY_METADATA = {"halfpixel.needs_library": "true", "halfpixel.load_library_with": LOAD_LINE}
_DOMAIN_VERSIONS = {DOMAIN: DOMAIN_VERSION, "ai.onnx.ml": 2}
# One source node may become several, and a run-time table a few dozen.
_MAX_EMITTED_NODES = 10 * MAX_NODES


def finish(builder: Builder, *, as_nchw: NchwNames = NOTHING_TURNED) -> ir.Model:
    check_limit("the number of nodes in the converted model", len(builder.nodes), _MAX_EMITTED_NODES)
    if not builder.outputs:
        raise InvalidModelError("the model has no outputs.")
    restore_reports(builder)
    graph = ir.Graph(
        builder.inputs, [value for _, value in builder.outputs], nodes=builder.nodes, name="main"
    )
    graph.opset_imports[""] = builder.opset
    model = ir.Model(
        graph,
        # The lowest that the opset allows, and so within what onnxruntime 1.18 loads.
        ir_version=onnx.helper.find_min_ir_version_for([onnx.helper.make_opsetid("", builder.opset)]),
        producer_name="halfpixel",
        metadata_props=write_record(builder.reports) | write_steps(builder.steps) | builder.metadata,
    )
    names = [name for name, _ in builder.outputs]
    put_channels_first(model, as_nchw, names)
    passes.RemoveUnusedNodesPass()(model)
    if builder.target.inline:
        inline_at_fixed_sizes(graph, builder)
        passes.RemoveUnusedNodesPass()(model)
    for part in (graph, *graph.subgraphs()):
        minimize_transposes(part)
    keep_padding_apart(graph)
    keep_resizes_in_layout(graph)
    take_files_as_bytes(graph)
    declare_input_channels(graph)
    passes.RemoveUnusedNodesPass()(model)
    attach_functions(model, builder.opset, builder.target)
    if builder.target.inline:
        passes.InlinePass()(model)
    _separate_outputs(graph, names)
    # The checker wants the rank of each input too, and there a stated one would shut other ranks out.
    if all(value.shape is not None for value in graph.inputs):
        declare_output_ranks(graph, builder.opset)
    adopt_constants(graph)
    passes.DeduplicateHashedInitializersPass()(model)
    for value, default in builder.defaults.items():
        value.const_value = ir.Tensor(default, name=value.name)
        graph.register_initializer(value)
    passes.RemoveUnusedOpsetsPass()(model)
    assign_names(graph, names)
    _check(model)
    return model


def report_on(model: ir.Model, builder: Builder) -> Report:
    return Report(
        tuple(op.inlined() if builder.target.inline else op for op in builder.reports),
        reads_files=reads_files(model),
        unchecked_ops=tuple(sorted(builder.unchecked_ops)),
        steps=tuple(builder.steps),
        notes=tuple(builder.notes),
    )


def reads_files(model: ir.Model) -> bool:
    return LIBRARY_METADATA.items() <= model.metadata_props.items()


def attach_functions(model: ir.Model, opset: int, target: Target = DEFAULT_TARGET) -> None:
    for node in model.graph.all_nodes():
        if node.domain:
            model.opset_imports.setdefault(node.domain, _DOMAIN_VERSIONS.get(node.domain, 1))
        if (op := own_op(node)) and op.body is None:
            model.metadata_props.update(LIBRARY_METADATA)
        elif op and node.op_identifier() not in model.functions:
            function = op.function(opset, target)
            assign_names(function.graph, ["output"])
            model.functions[function.identifier()] = function


def _separate_outputs(graph: ir.Graph, names: list[str]) -> None:
    """Give each output a value that can carry its name, through no more Identity nodes than that takes."""
    taken: set[ir.Value] = set()
    for index, (value, name) in enumerate(zip(list(graph.outputs), names, strict=True)):
        node = value.producer()
        source = (
            node.inputs[0] if node is not None and node.op_type == "Identity" and not value.uses() else None
        )
        if node is not None and source is not None and source.producer() and not source.is_graph_output():
            source.merge_shapes(value.shape)
            graph.outputs[index] = source
            if not value.is_graph_output():
                graph.remove(node, safe=True)
        elif value in taken or (node is None and not (value.is_graph_input() and value.name == name)):
            graph.outputs[index] = append(graph, "Identity", [value], value)
            graph.outputs[index].shape = value.shape
        taken.add(graph.outputs[index])


def adopt_constants(graph: ir.Graph) -> None:
    for node in graph.all_nodes():
        for value in node.inputs:
            if value is not None and value.const_value is not None and value.producer() is None:  # noqa: SIM102
                if not value.is_initializer():
                    graph.register_initializer(value)


def _check(model: ir.Model) -> None:
    if any(value.shape is None for value in model.graph.inputs):
        return
    try:
        passes.CheckerPass(full_check=True)(model)
    except (ir.passes.PassError, onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        cause = " ".join(str(error.__cause__ or error).split())
        raise InvalidModelError(f"the converted model is not valid ONNX: {cause}") from error

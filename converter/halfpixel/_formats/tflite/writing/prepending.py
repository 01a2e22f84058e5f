"""Writes what a Builder holds as a .tflite file of its own, or in front of one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from halfpixel._formats.tflite.metadata import with_packed_files
from halfpixel._formats.tflite.own_options import CODE_PREFIX
from halfpixel._formats.tflite.writing.editing import GraphEditor, ModelEditor
from halfpixel._formats.tflite.writing.from_onnx import NodeWriter
from halfpixel._formats.tflite.writing.inlining import check_only_builtins, write_inlined
from halfpixel._graph.builder import Builder
from halfpixel._graph.image.decoding import restore_reports
from halfpixel._graph.naming import Namer
from halfpixel._graph.target import Target
from halfpixel._graph.values import dtype_of, shape_of
from halfpixel._report import DELEGATE_LINE, Report
from halfpixel.errors import UnsupportedError

_SIGNATURE = "serving_default"
_METADATA_NOTE = "The file's metadata stays as it was, so it still describes the input behind the pipeline."


def pipeline_builder(target: Target) -> Builder:
    """It writes each image op as one of ours, which is all that can be spelled here."""
    return Builder(exact=True, target=target)


def standalone(builder: Builder) -> tuple[bytes, Report]:
    editor = ModelEditor.empty()
    (graph,) = editor.graphs
    inputs, results = _write(builder, graph)
    graph.inputs[:], graph.outputs[:] = inputs, results
    names = [str(value.name) for value in builder.inputs], [name for name, _ in builder.outputs]
    return editor.finish(_SIGNATURE, *names), _report(builder, editor)


def prepend(builder: Builder, data: bytes, signature: str | None, fed: Sequence[int]) -> tuple[bytes, Report]:
    """The builder's first outputs take the places of the inputs at `fed`, and the rest become outputs."""
    editor = ModelEditor(data)
    graph = editor.graph_of(signature)
    network, replaced = list(graph.take_operators()), [graph.inputs[index] for index in fed]
    further, taken = builder.outputs[len(fed) :], graph.names()
    if clash := taken.intersection(name for name, _ in further):
        raise UnsupportedError(
            f"cannot edit the model: it has a tensor {clash.pop()!r} already. Give that output another name."
        )
    inputs, results = _write(builder, graph)
    for tensor, result in zip(replaced, results, strict=False):
        graph.copy(result, tensor)
    outputs = {name: graph.copy(x) for (name, _), x in zip(further, results[len(fed) :], strict=True)}
    for operator in network:
        graph.keep(operator)
    named = {str(value.name): tensor for value, tensor in zip(builder.inputs, inputs, strict=True)}
    for tensor in replaced:
        if graph.name(tensor) in named:
            graph.rename(tensor, Namer(taken).unique(f"{graph.name(tensor)}/preprocessed"))
    editor.rewire(graph, replaced, named, outputs, _SIGNATURE)
    report = _report(builder, editor)
    notes = (*report.notes, *[_METADATA_NOTE] * editor.has_metadata("TFLITE_METADATA"))
    return with_packed_files(editor.packed(), data), replace(report, notes=notes)


def _write(builder: Builder, graph: GraphEditor) -> tuple[list[int], list[int]]:
    restore_reports(builder)
    tensors = {
        value: graph.new_tensor(np.dtype(dtype_of(value)), shape_of(value)) for value in builder.inputs
    }
    if builder.target.inline:
        return list(tensors.values()), write_inlined(builder, graph, tensors)
    results = NodeWriter(graph, dict(tensors)).write(builder.nodes, [value for _, value in builder.outputs])
    return list(tensors.values()), results


def _report(builder: Builder, editor: ModelEditor) -> Report:
    if is_inlined := builder.target.inline:
        check_only_builtins(editor)
    ops = tuple(op.inlined() if is_inlined else replace(op, needs_library=True) for op in builder.reports)
    needs_delegate = any(code.startswith(CODE_PREFIX) for code in editor.custom_codes())
    return Report(ops, needs_delegate, DELEGATE_LINE, steps=tuple(builder.steps), notes=tuple(builder.notes))

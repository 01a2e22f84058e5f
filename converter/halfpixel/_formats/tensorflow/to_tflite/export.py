"""A frozen TensorFlow function as a .tflite file."""

from dataclasses import replace

from ai_edge_litert.interpreter import Interpreter, OpResolverType, load_delegate

import halfpixel_ops
from halfpixel._formats.options import Options
from halfpixel._formats.quantization import FLOAT16, INT8, METADATA_NAME
from halfpixel._formats.tensorflow.environment import cause_of, tensorflow_at_work
from halfpixel._formats.tensorflow.frozen import Frozen
from halfpixel._formats.tensorflow.to_tflite import quantizing
from halfpixel._formats.tensorflow.to_tflite.network import convert_network
from halfpixel._formats.tensorflow.to_tflite.rewriting import SourceNodes, rewrite_image_ops
from halfpixel._formats.tflite.own_options import CODE_PREFIX
from halfpixel._formats.tflite.writing.editing import ModelEditor
from halfpixel._formats.tflite.writing.inlining import check_only_builtins
from halfpixel._graph.image.catalog import FILE_OPS
from halfpixel._report import DELEGATE_LINE, Report
from halfpixel.errors import MissingDependencyError, UnsupportedError


def export(frozen: Frozen, options: Options, exact: bool) -> tuple[bytes, Report]:
    request, inline, notes = options.quantize, options.target.inline, []
    with tensorflow_at_work():
        draft, source_nodes = convert_network(frozen)
        if request and request.mode == INT8:
            runnable = _finished(frozen, ModelEditor(draft), source_nodes, exact, inline)[0]
            draft, count = quantizing.to_int8(draft, runnable, request)
            origins = f": {'; '.join(request.origins)}" * bool(request.origins)
            notes.append(
                f"It is int8, with the ranges of {count} run{'s' * (count > 1)} on samples{origins}."
            )
        elif request:
            draft = quantizing.with_exact_positions(draft, convert_network(frozen, request.mode)[0])
            notes.append(f"Its weights are {'float16' if request.mode == FLOAT16 else 'int8'}.")
    editor = ModelEditor(draft)
    if request:
        editor.add_metadata(METADATA_NAME, request.mode)
    model, report = _finished(frozen, editor, source_nodes, exact, inline)
    # A dynamic dimension is 1 until the user resizes it, which may be too small for the network.
    if all(each.shape is not None and None not in each.shape for each in frozen.inputs):
        _check_loads(model, report)
    return model, replace(report, notes=tuple(notes))


def _finished(
    frozen: Frozen, editor: ModelEditor, source_nodes: SourceNodes, exact: bool, inline: bool
) -> tuple[bytes, Report]:
    ops = tuple(rewrite_image_ops(editor, source_nodes, exact, inline))
    if inline:
        check_only_builtins(editor)
    report = Report(ops, any(CODE_PREFIX + name in editor.custom_codes() for name in FILE_OPS), DELEGATE_LINE)
    inputs, outputs = ([each.name for each in tensors] for tensors in (frozen.inputs, frozen.outputs))
    return editor.finish(frozen.signature, inputs, outputs), report


def _check_loads(model: bytes, report: Report) -> None:
    """TensorFlow's converter may write an op and type for which LiteRT has no kernel."""
    try:
        Interpreter(
            model_content=model,
            experimental_delegates=[load_delegate(halfpixel_ops.get_delegate_path())]
            if report.needs_library
            else [],
            experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        ).allocate_tensors()
    except FileNotFoundError as error:
        raise MissingDependencyError(f"{error}.") from error
    except (RuntimeError, ValueError) as error:
        raise UnsupportedError(
            f"the converted model would not run in LiteRT: {cause_of(error)}. Convert it to ONNX instead."
        ) from error

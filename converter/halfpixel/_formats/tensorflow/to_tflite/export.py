"""A frozen TensorFlow function as a .tflite file."""

from ai_edge_litert.interpreter import Interpreter, OpResolverType, load_delegate

import halfpixel_ops
from halfpixel._formats.tensorflow.environment import cause_of, tensorflow_at_work
from halfpixel._formats.tensorflow.frozen import Frozen
from halfpixel._formats.tensorflow.to_tflite.network import convert_network
from halfpixel._formats.tensorflow.to_tflite.rewriting import rewrite_image_ops
from halfpixel._formats.tflite.own_options import CODE_PREFIX
from halfpixel._formats.tflite.writing.editing import ModelEditor
from halfpixel._graph.image.catalog import FILE_OPS
from halfpixel._report import DELEGATE_LINE, Report
from halfpixel.errors import MissingDependencyError, UnsupportedError


def export(frozen: Frozen, exact: bool) -> tuple[bytes, Report]:
    with tensorflow_at_work():
        draft, source_nodes = convert_network(frozen)
    editor = ModelEditor(draft)
    ops = tuple(rewrite_image_ops(editor, source_nodes, exact))
    report = Report(ops, any(CODE_PREFIX + name in editor.custom_codes() for name in FILE_OPS), DELEGATE_LINE)
    inputs, outputs = ([each.name for each in tensors] for tensors in (frozen.inputs, frozen.outputs))
    model = editor.finish(frozen.signature, inputs, outputs)
    # A dynamic dimension is 1 until the user resizes it, which may be too small for the network.
    if all(each.shape is not None and None not in each.shape for each in frozen.inputs):
        _check_loads(model, report)
    return model, report


def _check_loads(model: bytes, report: Report) -> None:
    """TensorFlow's converter may write an op and type for which LiteRT has no kernel."""
    try:
        Interpreter(
            model_content=model,
            experimental_delegates=[load_delegate(halfpixel_ops.get_delegate_path())] * report.needs_library,
            experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        ).allocate_tensors()
    except FileNotFoundError as error:
        raise MissingDependencyError(f"{error}.") from error
    except (RuntimeError, ValueError) as error:
        raise UnsupportedError(
            f"the converted model would not run in LiteRT: {cause_of(error)}. Convert it to ONNX instead."
        ) from error

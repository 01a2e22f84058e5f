"""Runs .tflite models in LiteRT with our delegate. Imports no TensorFlow."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, load_delegate

import halfpixel_ops
from halfpixel._formats.tflite.reader import BUILTIN_NAMES
from tests.support.tflite_models import KERNEL_SETS


def interpreter_for(model, kernels="default", threads=1):
    return Interpreter(
        model_content=model,
        experimental_delegates=[load_delegate(halfpixel_ops.get_delegate_path())],
        experimental_op_resolver_type=KERNEL_SETS[kernels],
        num_threads=threads,
    )


def invoke(interpreter, inputs):
    """An image file is bytes, and a batch of them a list."""
    arrays = [np.array(x, object) if isinstance(x, list) else np.asarray(x) for x in inputs]
    indices = [detail["index"] for detail in interpreter.get_input_details()]
    for index, array in zip(indices, arrays, strict=True):
        interpreter.resize_tensor_input(index, array.shape)
    interpreter.allocate_tensors()
    for index, array in zip(indices, arrays, strict=True):
        interpreter.set_tensor(index, array)
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]


def run_tflite(model, inputs, kernels="default", threads=1):
    return invoke(interpreter_for(model, kernels, threads), inputs)


def op_kinds(model):
    """The builtins' names and the custom ops' codes, of every subgraph in turn."""
    parsed = schema.ModelT.InitFromPackedBuf(model, 0)
    codes = [
        (code.customCode or b"").decode() or BUILTIN_NAMES[code.builtinCode] for code in parsed.operatorCodes
    ]
    return [codes[operator.opcodeIndex] for graph in parsed.subgraphs for operator in graph.operators]

"""Convert a .tflite model, and judge the result against live LiteRT."""

from dataclasses import dataclass

import numpy as np
import onnx_ir as ir
import onnxruntime

from halfpixel._formats.options import Options
from halfpixel._formats.tflite.building import build
from halfpixel._graph.builder import Builder
from halfpixel._graph.finish import finish
from tests.support.tflite_models import ModelWriter, run_litert

LEVELS = onnxruntime.GraphOptimizationLevel


def convert(data, exact=False, **options):
    builder = Builder(exact=exact)
    build(data, builder, Options(**options))
    return ir.to_proto(finish(builder))


def run_onnx(model, inputs, optimise=True):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = LEVELS.ORT_ENABLE_ALL if optimise else LEVELS.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(None, {info.name: x for info, x in zip(model.graph.input, inputs, strict=True)})


def assert_close(actual, expected, steps=0, fraction=1e-5):
    """Floats within a fraction of the largest expected value, and integers within some steps."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind == "f":
        largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(actual, expected, rtol=0, atol=fraction * float(largest))
    elif steps:
        np.testing.assert_allclose(actual.astype(int), expected, rtol=0, atol=steps)
    else:
        np.testing.assert_array_equal(actual, expected)


def assert_matches_litert(data, inputs, kernels="reference", steps=0, fraction=1e-5, **options):
    """Check the conversion with onnxruntime's optimiser on and off, and return it."""
    expected = run_litert(data, inputs, kernels)
    model = convert(data, **options)
    for optimise in (True, False):
        for actual, wanted in zip(run_onnx(model, inputs, optimise), expected, strict=True):
            assert_close(actual, wanted, steps, fraction)
    return model


def declared_shape(info):
    return [
        side.dim_value if side.HasField("dim_value") else None for side in info.type.tensor_type.shape.dim
    ]


@dataclass(frozen=True)
class Fed:
    """An op's operand that is an input of the model."""

    array: np.ndarray
    quantization: tuple | None = None


@dataclass(frozen=True)
class Stored:
    """An op's operand that is a quantized constant."""

    array: np.ndarray
    quantization: tuple


@dataclass(frozen=True)
class State:
    """An op's operand that is a variable."""

    shape: tuple
    dtype: str = "float32"
    quantization: tuple | None = None


@dataclass(frozen=True)
class Body:
    """An option that names a subgraph, which joins two scalars by this op, or gives the second."""

    op: str | None
    dtype: str = "float32"

    def written_into(self, model):
        body, index = model.body()
        pair = [body.input([], self.dtype) for _ in range(2)]
        body.output(body.op(self.op, pair) if self.op else pair[1])
        return index


def single_op(op, operands, results, options, dynamic=False):
    """A model of one op, and its inputs. Each result is a (dtype, quantization).

    If `dynamic`, fed tensors of two or more dimensions leave all but the last open.
    """
    model, tensors = ModelWriter(), []
    for operand in operands:
        if isinstance(operand, Fed):
            shape = operand.array.shape
            shape = [None] * (len(shape) - 1) + list(shape[-1:]) if dynamic else shape
            operand = model.input(shape, operand.array.dtype, operand.quantization)
        elif isinstance(operand, Stored):
            operand = model.constant(operand.array, operand.quantization)
        elif isinstance(operand, State):
            operand = model.variable(operand.shape, operand.dtype, operand.quantization)
        tensors.append(operand)
    options = {key: x.written_into(model) if isinstance(x, Body) else x for key, x in options.items()}
    # LiteRT does not work out this op's rank.
    shape = (
        [1] * (len(options["offset_dims"]) + operands[1].array.ndim - 1) if op == "STABLEHLO_GATHER" else ()
    )
    model.output(*model.op(op, tensors, [model.tensor(shape, *result) for result in results], **options))
    return model, [operand.array for operand in operands if isinstance(operand, Fed)]

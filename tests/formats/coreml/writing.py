"""Has coremltools write models, and runs their conversions."""

import io
import logging
import warnings
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import halfpixel
from tests.support.frameworks import ct, torch

# Seeded PyTorch networks as coremltools 9.0 wrote them. Each .npz has the input x and PyTorch's output y.
GOLDEN = Path(__file__).with_name("golden")
ENCODINGS = ("mlprogram", "neuralnetwork")
# Importing coremltools imports both frameworks.
WRITES = [pytest.mark.coreml, pytest.mark.torch, pytest.mark.tensorflow]


class _Builder:
    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(ct.converters.mil.Builder, name)


mb = _Builder()


@contextmanager
def quietly():
    """Also without its collections of garbage, which take most of its time."""
    logging.disable(logging.CRITICAL)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            mock.patch("gc.collect"),
            redirect_stderr(io.StringIO()),
        ):
            yield
    finally:
        logging.disable(logging.NOTSET)


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def written(source, encoding="mlprogram", ios=None, half=False, **options):
    if encoding == "mlprogram":
        options["compute_precision"] = ct.precision.FLOAT16 if half else ct.precision.FLOAT32
        options["minimum_deployment_target"] = ct.target[f"iOS{ios or 15}"]
    with quietly():
        return ct.convert(source, convert_to=encoding, skip_model_load=True, **options)


def program(write, inputs, encoding="mlprogram", ios=None, is_dynamic=False):
    """`write` takes a MIL value for each array. `is_dynamic` opens the first one's last two lengths."""
    mil = ct.converters.mil.mil
    shapes = [list(array.shape) for array in inputs]
    if is_dynamic:
        shapes[0][-2:] = mil.get_new_symbol(), mil.get_new_symbol()
    specs = [
        mb.TensorSpec(tuple(shape), mil.types.numpy_type_to_builtin_type(x.dtype))
        for shape, x in zip(shapes, inputs, strict=True)
    ]
    names = ", ".join("xyzw"[: len(inputs)])
    # The builder names a program's inputs after its function's parameters.
    function = eval(f"lambda {names}: write({names})", {"write": write})
    with quietly():
        made = mb.program(
            specs, opset_version=ct.target[f"iOS{ios or 15}"] if encoding == "mlprogram" else None
        )(function)
    ranges = [ct.RangeDim(1, 4096, default=n) for n in inputs[0].shape[-2:]] if is_dynamic else []
    flexible = {"inputs": [ct.TensorType("x", (*inputs[0].shape[:-2], *ranges))]} if is_dynamic else {}
    return written(made, encoding, ios, pass_pipeline=ct.PassPipeline.EMPTY, **flexible)


def traced(module, example, encoding="mlprogram", inputs=None, **options):
    with quietly():
        script = torch.jit.trace(module.eval(), torch.from_numpy(example), check_trace=False)
    return written(script, encoding, inputs=inputs or [ct.TensorType("x", example.shape)], **options)


def network(write, shapes, outputs=("out",), rank5=False, **options):
    """`write` adds layers to coremltools' NeuralNetworkBuilder. The inputs are x, y and z."""
    inputs = [(name, ct.models.datatypes.Array(*shape)) for name, shape in zip("xyz", shapes, strict=False)]
    builder = ct.models.neural_network.NeuralNetworkBuilder(
        inputs, [(name, None) for name in outputs], disable_rank5_shape_mapping=not rank5, **options
    )
    write(builder)
    return builder.spec


def in_pytorch(function, *arrays):
    with torch.no_grad():
        results = function(*map(torch.from_numpy, arrays))
    return [np.asarray(each) for each in (results if isinstance(results, list | tuple) else [results])]


def outputs_of(model, *inputs, **options):
    return halfpixel.session(halfpixel.convert(model, **options), native=False, threads=1).run(list(inputs))


def assert_close(actual, expected, tolerance=2e-5):
    """As a share of the largest value. A NeuralNetwork has no rank 0."""
    assert [np.atleast_1d(each).shape for each in actual] == [np.atleast_1d(each).shape for each in expected]
    for ours, theirs in zip(actual, expected, strict=True):
        bound = tolerance * np.abs(theirs.astype(float)).max(initial=0)
        np.testing.assert_allclose(
            np.ravel(ours).astype(float), np.ravel(theirs).astype(float), rtol=0, atol=bound
        )


def assert_runs_like(model, inputs, expected, tolerance=2e-5, **options):
    """With the optimiser and without, and with our library if the model has an op of ours."""
    converted = halfpixel.convert(model, **options)
    for optimize, native in [
        (True, False),
        (False, False),
        *[(True, True)] * bool(converted.model.functions),
    ]:
        session = halfpixel.session(converted, native=native, optimize=optimize, threads=1)
        # A NeuralNetwork takes floats for integers.
        feed = [x.astype(info.dtype) for x, info in zip(inputs, session.inputs, strict=True)]
        assert_close(session.run(feed), expected, tolerance)
    return converted

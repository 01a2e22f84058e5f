"""One image op in a source framework, and the runners that must all give that framework's result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

import halfpixel
from tests.support.litert import run_tflite
from tests.support.resizing import (
    TRANSCENDENTAL_TOLERANCE,
    assert_equivalent,
    assert_same_bits,
    assert_within,
    value_range,
)
from tests.support.tflite_models import KERNEL_SETS


@dataclass
class Case:
    """`source` makes what `halfpixel.convert` takes. `live(source, inputs, exact)` runs the real framework.

    The first input is the image. `transcendental` marks a filter built on sin or exp.
    """

    name: str
    source: Callable[[], object]
    inputs: Callable[[], Sequence[np.ndarray]]
    live: Callable[[object, Sequence[np.ndarray], bool], np.ndarray]
    interpolates: bool = True
    transcendental: bool = False

    def __str__(self):
        return self.name


class Trial:
    """A case at one level, converted and run live once for all runners."""

    def __init__(self, case, exact):
        self.case, self.exact = case, exact
        self.source, self.inputs = case.source(), list(case.inputs())
        self.expected = case.live(self.source, self.inputs, exact)

    @cached_property
    def conversion(self):
        return halfpixel.convert(self.source, exact=self.exact)

    def assert_equivalent(self, actual):
        assert_equivalent(actual, self.expected, self.inputs[0], interpolates=self.case.interpolates)

    def assert_promised_level(self, actual):
        if not self.exact:
            self.assert_equivalent(actual)
        elif self.case.transcendental:
            assert_within(actual, self.expected, TRANSCENDENTAL_TOLERANCE * value_range(self.inputs[0]))
        else:
            assert_same_bits(actual, self.expected)


def numpy_reference(trial):
    (op,) = trial.conversion.report.ops
    spec = op.source.spec
    size = tuple(trial.expected.shape[axis] for axis in spec.spatial_axes)
    trial.assert_promised_level(spec.reference(trial.inputs[0], size))


def stock_onnxruntime(trial):
    for optimize in (True, False):
        session = halfpixel.session(trial.conversion, native=False, optimize=optimize, threads=1)
        trial.assert_equivalent(session.run(trial.inputs)[0])


def native_library(trial):
    for optimize in (True, False):
        session = halfpixel.session(trial.conversion, optimize=optimize, threads=1)
        trial.assert_promised_level(session.run(trial.inputs)[0])


def litert_delegate(trial):
    """For a TensorFlow source: its TFLite form in each kernel set, and that converted on to ONNX."""
    model = halfpixel.convert(trial.source, exact=trial.exact, to="tflite").model
    for kernels in KERNEL_SETS:
        trial.assert_promised_level(run_tflite(model, trial.inputs, kernels)[0])
    onward = halfpixel.convert(model, exact=trial.exact)
    trial.assert_promised_level(halfpixel.session(onward, threads=1).run(trial.inputs)[0])


RUNNERS = (numpy_reference, stock_onnxruntime, native_library)


def run_case(case, exact, runners=RUNNERS):
    trial = Trial(case, exact)
    for runner in runners:
        runner(trial)
    return trial

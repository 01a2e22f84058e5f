"""Draws awkward operands for an op, and compares its conversion with live TensorFlow on them."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from unittest.mock import patch

import numpy as np

import halfpixel
from tests.support.frameworks import tf

# static: every shape and setting is known. dynamic: lettered axes are open. fed: settings are inputs too.
MODES = ("static", "dynamic", "fed")
ROUNDS = 8
# Relative and absolute, for ops that round. The others must give equal values.
TOLERANCES = {"float16": 1e-2, "float32": 1e-5, "float64": 1e-12}
_HALVES = [-2.5, -1.5, -1, -0.5, -0.0, 0, 0.5, 1, 1.5, 2.5, 3]
_EDGES = [np.nan, np.inf, -np.inf, 1e-10, -1e-4, 0.1, -0.7, 0.49999997, 6, 7.3, -20, 100, -1000.3, 2**24 + 2]
_LARGE = [2**24 + 1, 2**24, -(2**24) - 1, 2**31, 2**31 + 1, 2**32 - 1, -(2**31) - 1, 2**53, 2**53 + 1, 2**63]


@dataclass(frozen=True)
class Drawn:
    """An input. Its shape has a digit or a letter for each axis: a to g may be 0, and h to z are 5 to 11."""

    shape: str
    values: Callable
    dtype: str | None = None

    def draw(self, rng, sizes, dtype):
        shape = [int(axis) if axis.isdigit() else sizes[axis] for axis in self.shape]
        dtype = np.dtype(self.dtype or dtype)
        with np.errstate(all="ignore"):
            return np.asarray(self.values(rng, shape, dtype)).astype(dtype)


def _tame(rng, shape, dtype):
    if dtype.kind == "f":
        return rng.choice(_HALVES, shape)
    return rng.integers(-4 * (dtype.kind == "i"), 2 if dtype.kind == "b" else 5, shape)


def _wild(rng, shape, dtype):
    if dtype.kind not in "iu":
        return rng.choice(_HALVES + _EDGES, shape) if dtype.kind == "f" else _tame(rng, shape, dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    pool = [x for x in (*range(-3, 4), 7, -7, 100, low + 1, high - 1, high, *_LARGE) if low <= x <= high]
    return rng.choice(np.array(pool, dtype), shape)


def tame(shape, dtype=None):
    """Small numbers of both signs, with many ties and halves."""
    return Drawn(shape, _tame, dtype)


def wild(shape, dtype=None):
    """Also NaN, infinities, and integers that a float cannot hold."""
    return Drawn(shape, _wild, dtype)


def ordered(shape):
    """The wild values but NaN."""
    return Drawn(shape, lambda *how: np.where((x := _wild(*how)) == x, x, np.ones_like(x)))


def nonzero(shape):
    return Drawn(shape, lambda *how: np.where((x := _wild(*how)) == 0, np.ones_like(x), x))


def real(shape, low=-1, high=1, dtype=None):
    return Drawn(shape, lambda rng, shape, _: rng.uniform(low, high, shape), dtype)


def whole(shape, low, high, dtype="int32"):
    return Drawn(shape, lambda rng, shape, _: rng.integers(low, high + 1, shape), dtype)


def rising(shape, high):
    return Drawn(shape, lambda rng, shape, _: np.sort(rng.integers(0, high + 1, shape)), "int32")


@dataclass(frozen=True)
class Setting:
    """An operand that is a constant, or an input in the mode "fed"."""

    drawn: Drawn
    # ONNX needs some settings beforehand.
    may_be_fed: bool = True


def given(value, dtype="int32"):
    """With no dtype, it has the trial's."""
    return Setting(Drawn("".join(map(str, np.shape(value))), lambda *_: value, dtype))


def fixed(value):
    return Setting(given(value).drawn, may_be_fed=False)


@dataclass(frozen=True)
class Case:
    name: str
    # The ops that it is there to check, all of which must reach the converter.
    ops: tuple[str, ...]
    dtypes: tuple[str, ...]
    apply: Callable
    operands: tuple[Drawn | Setting, ...]
    rounds: bool
    # Whether it is built of the first version's Switch and Merge.
    first_version: bool = False
    # Whether it needs XLA, since TensorFlow's own kernels for the CPU refuse its attributes.
    by_xla: bool = False

    @property
    def modes(self):
        return MODES if any(getattr(each, "may_be_fed", False) for each in self.operands) else MODES[:2]


class Trial:
    """A case in one type and mode, with what TensorFlow gives for each draw that it accepts."""

    def __init__(self, case, dtype, mode, seed=0):
        self.case, self.dtype, self.mode = case, dtype, mode
        rng = np.random.default_rng([seed, zlib.crc32(f"{case.name} {dtype} {mode}".encode())])
        is_input = [isinstance(each, Drawn) or (mode == "fed" and each.may_be_fed) for each in case.operands]
        operands = [each if isinstance(each, Drawn) else each.drawn for each in case.operands]
        draws, sizes = [], _sizes(rng, smallest=2)
        for turn in range(2 if case.by_xla else ROUNDS):
            if turn and mode != "static":
                sizes = _sizes(rng, smallest=1) | ({"abc"[turn - 1]: 0} if turn < 4 else {})
            draws.append([each.draw(rng, sizes, dtype) for each in operands])

        def apply(*inputs):
            rest = iter(inputs)
            values = [
                next(rest) if fed else tf.constant(x) for fed, x in zip(is_input, draws[0], strict=True)
            ]
            return tf.nest.flatten(case.apply(*values))

        specs = [self._spec(*each) for *each, fed in zip(operands, draws[0], is_input, strict=True) if fed]
        self.source, run = self._traced(apply, specs)
        self.runs = []
        for draw in draws:
            inputs = [x for x, fed in zip(draw, is_input, strict=True) if fed]
            with suppress(tf.errors.OpError):
                self.runs.append((inputs, [_as_array(result) for result in run(*inputs)]))

    def _spec(self, operand, example):
        shape = [None if axis.isalpha() else int(axis) for axis in operand.shape]
        return tf.TensorSpec(example.shape if self.mode == "static" else shape, example.dtype)

    def _traced(self, apply, specs):
        if not self.case.first_version:
            function = tf.function(apply, input_signature=specs, autograph=False)
            run = tf.function(apply, autograph=False, jit_compile=True) if self.case.by_xla else function
            return function.get_concrete_function(), run
        tf.compat.v1.disable_control_flow_v2()
        try:
            with tf.Graph().as_default() as graph:
                inputs = [tf.compat.v1.placeholder(spec.dtype, spec.shape) for spec in specs]
                outputs = [tf.identity(result) for result in apply(*inputs)]
        finally:
            tf.compat.v1.enable_control_flow_v2()
        self.names = {"inputs": [x.name for x in inputs], "outputs": [x.name for x in outputs]}
        return graph.as_graph_def(), tf.compat.v1.Session(graph=graph).make_callable(outputs, inputs)

    def convert(self, folder):
        """The conversion, whose report names every op as unchecked."""
        with patch("halfpixel._formats.tensorflow.to_onnx.plugin.CHECKED_OPS", frozenset()):
            if not self.case.first_version:
                return halfpixel.convert(self.source)
            (folder / "graph.pb").write_bytes(self.source.SerializeToString())
            return halfpixel.convert(folder / "graph.pb", **self.names)

    def assert_followed_by(self, run):
        for inputs, expected in self.runs:
            try:
                for actual, due in zip(run(inputs), expected, strict=True):
                    self._assert_gives(actual, due)
            except AssertionError as error:
                error.add_note(f"The inputs were {inputs}")
                raise

    def _assert_gives(self, actual, due):
        if self.case.rounds and due.dtype.kind == "f":
            tolerance = TOLERANCES[due.dtype.name]
            np.testing.assert_allclose(actual, due, tolerance, tolerance, strict=True)
        else:
            np.testing.assert_array_equal(actual, due, strict=True)


def _as_array(result):
    """With strings as text, as onnxruntime gives them."""
    array = np.asarray(result)
    return array.astype(str).astype(object) if array.dtype.kind in "OS" else array


def _sizes(rng, smallest):
    small = {axis: int(rng.integers(smallest, 6)) for axis in "abcdefg"}
    return small | {axis: int(rng.integers(5, 12)) for axis in "hijklmnopqrstuvwxyz"}

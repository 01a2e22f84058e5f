"""onnxruntime's optimiser must not change what a converted model computes, whichever ops meet in it."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import halfpixel
from tests.formats.tensorflow.models import traced
from tests.graph.optimiser import tensorflow_chains, tflite_chains
from tests.support.deployments import RELEASES, run_every_way
from tests.support.frameworks import tf
from tests.support.resizing import EQUIVALENT_TOLERANCE, noise, value_range

MODES = ({}, {"exact": True}, {}, {"inline": True}, {"exact": True})
ROUNDING_OPS = {"RESIZE_BILINEAR", "CONV_2D", "DEPTHWISE_CONV_2D", "AVERAGE_POOL_2D", "MEAN"}


@dataclass
class Case:
    model: Path
    expected: np.ndarray
    tolerance: float
    steps: list


def saved_case(path, source, image, expected, steps, **options):
    halfpixel.convert(source, **options).save(path)
    np.savez(path.with_suffix(".npz"), image)
    if image.dtype.kind == "f":
        return Case(path, expected, EQUIVALENT_TOLERANCE * value_range(image), steps)
    return Case(path, expected, sum(step in ROUNDING_OPS for step in steps), steps)


def seeded_case(folder, kind, seed):
    source, *rest = {"tensorflow": tensorflow_chains, "tflite": tflite_chains}[kind].chain(
        np.random.default_rng(seed)
    )
    if isinstance(source, bytes):
        (folder / "source.tflite").write_bytes(source)
        source = folder / "source.tflite"
    return saved_case(folder / f"{kind}-{seed}.onnx", source, *rest, **MODES[seed % len(MODES)])


def faults(release, cases, folder):
    by_name = {case.model.stem: case for case in cases}
    for key, actual in run_every_way(release, [case.model for case in cases], folder).items():
        case = by_name[key.split()[0]]
        if actual.dtype.kind == "U":
            yield f"{key} fails on {case.steps}: {actual}"
        elif (actual.shape, actual.dtype) != (case.expected.shape, case.expected.dtype):
            yield f"{key} gives {actual.dtype}{actual.shape}, not {case.expected.shape}, on {case.steps}"
        elif not (error := np.abs(np.float64(actual) - case.expected).max()) <= case.tolerance:
            yield f"{key} is {error} off on {case.steps}"


def assert_right_everywhere(cases, folder):
    for release in RELEASES:
        found = list(faults(release, cases, folder))
        assert not found, f"in the {release} onnxruntime:\n" + "\n".join(found)


def batches(default, total, size):
    """Seeds. Those past `default` are exhaustive."""
    rest = [range(start, start + size) for start in range(default, total, size)]
    return [range(default), *(pytest.param(seeds, marks=pytest.mark.exhaustive) for seeds in rest)]


@pytest.mark.tensorflow
@pytest.mark.parametrize("seeds", batches(5, 85, 40), ids=str)
def test_seeded_tensorflow_chains(seeds, tmp_path):
    assert_right_everywhere([seeded_case(tmp_path, "tensorflow", seed) for seed in seeds], tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("seeds", batches(10, 160, 75), ids=str)
def test_seeded_tflite_chains(seeds, tmp_path):
    assert_right_everywhere([seeded_case(tmp_path, "tflite", seed) for seed in seeds], tmp_path)


@pytest.mark.tensorflow
def test_chains_that_the_optimiser_could_get_wrong(tmp_path):
    kernel = tensorflow_chains.weights(np.random.default_rng(0), 3, 3, 3, 3)
    steps = {
        "conv": lambda x: tf.nn.conv2d(x, kernel, 1, "VALID"),
        "dilated-point": lambda x: tf.nn.conv2d(x, kernel[:1, :1], 1, "SAME", dilations=2),
        "lanczos": lambda x: tf.image.resize(x, [9, 7], "lanczos3"),
        "linear": lambda x: tf.image.resize(x, [9, 7]),
        "cubic": lambda x: tf.image.resize(x, [7, 4], "bicubic"),
        "first": lambda x: tf.transpose(x, [0, 3, 1, 2]),
        "last": lambda x: tf.transpose(x, [0, 2, 3, 1]),
        "turn": lambda x: tf.transpose(tf.concat([x, -x], 0), [2, 3, 1, 0]),
        "turn-back": lambda x: tf.transpose(x, [3, 2, 0, 1]),
        "drop": lambda x: tf.squeeze(x, 0),
        "roll": lambda x: tf.transpose(x, [2, 0, 1])[None],
        "pad": lambda x: tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]),
        "wide-pad": lambda x: tf.pad(x, [[0, 0], [4, 0], [0, 3], [0, 0]]),
        "late-pad": lambda x: tf.pad(x, [[0, 0], [1, tf.shape(x)[1] % 4], [2, 0], [0, 0]]),
        "reshape": lambda x: tf.reshape(x, x.shape),
        "widen": lambda x: tf.cast(tf.cast(x, tf.float64), tf.float32),
        "max": lambda x: tf.nn.max_pool2d(x, 3, 2, "VALID"),
        "mean": lambda x: tf.nn.avg_pool2d(x, 3, 2, "VALID"),
    }
    fixed = [
        "conv lanczos pad max",
        "pad reshape max",
        "pad widen max",
        "wide-pad mean",
        "wide-pad max",
        "first linear last",
        "first pad linear last",
        "turn cubic turn-back",
        "drop roll linear last",
    ]
    image, cases = noise([1, 20, 21, 3], "float32", between=(-1, 0)), []
    for chain in [*fixed, "lanczos late-pad conv", "conv late-pad lanczos", "dilated-point"]:
        names = chain.split()
        source = traced(
            lambda x, names=names: functools.reduce(lambda x, name: steps[name](x), names, x),
            image if chain in fixed else [1, None, None, 3],
        )
        path = tmp_path / f"{'_'.join(names)}.onnx"
        cases.append(saved_case(path, source, image, source(image).numpy(), names))
    assert cases[0].expected.shape == (1, 5, 4, 3)
    assert_right_everywhere(cases, tmp_path)

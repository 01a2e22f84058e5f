"""Translating there and back gives the same taps."""

import numpy as np
import pytest

import halfpixel
from halfpixel.dialects import catalog
from halfpixel.exporters.calls.registry import TARGETS
from halfpixel.sampling.distance import FLOAT_TOLERANCE, distance
from halfpixel.sampling.grids import Axis
from tests.support.translations import one_call, translated


def resize_of(description):
    (op,) = halfpixel.inspect(description).ops
    located = op.source
    return located.op.spec, list(map(Axis.of, located.input_sides, located.output_sides))


def random_call(framework, rng):
    ops = list(catalog.resizes(framework, np.float32))
    op = ops[rng.integers(len(ops))]
    source, size = (rng.integers(2, 40, 2).tolist() for _ in range(2))
    shape = (1, 2, *source) if TARGETS[framework].layout == "NCHW" else (1, *source, 2)
    keys = {**op.settings, **TARGETS[framework].size_keys(op, shape, size)}
    return one_call(
        framework,
        shape,
        "float32",
        op.op_type,
        **keys,
        **({"layout": "NHWC"} if framework == "mpsgraph" else {}),
    )


@pytest.mark.parametrize("framework", TARGETS)
def test_there_and_back(framework):
    rng, returned = np.random.default_rng(list(framework.encode())), 0
    for target in TARGETS:
        source = random_call(framework, rng)
        there = translated(source, target)
        if not there.equivalent:
            assert there.differing_pixels > 0 or there.verdict != "no equivalent"
            continue
        back = translated(there.description, framework)
        assert back.verdict != "no equivalent", (source, back)
        original, axes = resize_of(source)
        for description in (there.description, back.description):
            assert distance(original, resize_of(description)[0], axes, 0).largest <= FLOAT_TOLERANCE
        returned += 1
    assert returned >= 2

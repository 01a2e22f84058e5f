"""Translating there and back gives the same pixels."""

from functools import partial

import numpy as np
import pytest

from halfpixel._dialects import catalog
from halfpixel._translate.targets import TARGETS
from tests.support.calls import one_call
from tests.support.onnx_models import resize_model, run_onnxruntime
from tests.support.resizing import assert_equivalent, noise
from tests.support.translations import run_code, run_description, translated

PERMS = [(0, 1, 2, 3), (0, 2, 3, 1), (0, 3, 1, 2), (3, 0, 1, 2)]


def run_in_its_layout(run, description, image):
    """A translation is of the resize alone, so it takes the image as an earlier Transpose left it."""
    perm = next(x for x in PERMS if list(image.transpose(x).shape) == description["inputs"][0]["shape"])
    return run(np.ascontiguousarray(image.transpose(perm))).transpose(np.argsort(perm))


@pytest.mark.parametrize("second", TARGETS)
@pytest.mark.parametrize("first", TARGETS)
def test_a_resize_that_all_have_comes_back_to_onnxruntime_through_any_two(first, second):
    image = noise((1, 2, 9, 14), "float32")
    source = model = resize_model(image.shape, sizes=[1, 2, 20, 33], mode="linear")
    for target in (first, second, "onnx"):
        op = translated(source, target)
        assert op.equivalent, op
        source = op.description
    actual = run_in_its_layout(partial(run_code, "onnx", op.code), source, image)
    assert_equivalent(actual, run_onnxruntime(model, image), image)


def random_call(framework, rng):
    ops = list(catalog.resizes(framework, np.float32))
    op = ops[rng.integers(len(ops))]
    source, size = (rng.integers(3, 40, 2).tolist() for _ in range(2))
    shape = (1, 2, *source) if TARGETS[framework].layout == "NCHW" else (1, *source, 2)
    keys = {**op.settings, **TARGETS[framework].size_keys(op, shape, size)}
    top = {key: keys.pop(key) for key in ("version", "backend") if key in keys}
    if framework == "mpsgraph":
        keys["layout"] = "NHWC"
    image = noise(shape, "float32", rng)
    return one_call(framework, op.op_type, {"image": image}, top, **keys), image


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("framework", TARGETS)
def test_any_resize_comes_back_or_differs_as_it_is_said_to(framework, target):
    """tests/formats and tests/dialects hold the conversion of each description to its real framework."""
    source, image = random_call(framework, np.random.default_rng(list(f"{framework} {target}".encode())))
    there, expected = translated(source, target), run_description(source, image)
    actual = run_description(there.description, image)
    if there.verdict == "no equivalent":
        assert 0 < np.abs(actual - expected).max() <= (there.max_error + 1e-5) * 255
    else:
        back = translated(there.description, framework)
        assert back.verdict != "no equivalent", (source, back)
        assert_equivalent(actual, expected, image)
        returned = run_in_its_layout(partial(run_description, back.description), back.description, image)
        assert_equivalent(returned, expected, image)

"""Walks the namespaces of image functions: each matches live TensorFlow, or the manual says why not."""

import fnmatch
import inspect
import re
from pathlib import Path

import pytest

import halfpixel
from tests.formats.tensorflow.image_functions import CALLS, namespace
from tests.formats.tensorflow.op_trials import Trial

pytestmark = pytest.mark.tensorflow
# These take files, and test_decoding.py has them.
DECODERS = ("decode_*", "extract_jpeg_shape", "is_jpeg")
ALWAYS = ("keras.ops.image.affine_transform", "tf.image.extract_patches")


def members(path):
    for name, member in inspect.getmembers(namespace(path)):
        is_layer = inspect.isclass(member) and "preprocessing" in member.__module__
        if not name.startswith("_") and (is_layer if path == "keras.layers" else inspect.isfunction(member)):
            yield name


@pytest.mark.parametrize("path", ["tf.image", "tf.nn", "keras.ops.image", "keras.layers"])
def test_every_function_has_a_call_or_a_reason(path):
    page = (Path(__file__).parents[3] / "docs" / "tensorflow.md").read_text(encoding="utf-8")
    rows = page.split("| not covered | why |")[1].split("\n\n")[0]
    patterns = [*DECODERS, *re.findall(r"`([\w*]+)`", rows)]
    left = [name for name in members(path) if f"{path}.{name}" not in CALLS]
    assert [name for name in left if not any(fnmatch.fnmatchcase(name, each) for each in patterns)] == []


@pytest.mark.parametrize(
    "path", [pytest.param(path, marks=[] if path in ALWAYS else [pytest.mark.exhaustive]) for path in CALLS]
)
def test_a_function_gives_tensorflow_s_values_at_dynamic_sizes(path, tmp_path):
    trial = Trial(CALLS[path], "float32", "dynamic")
    assert trial.runs, "TensorFlow refuses every draw"
    conversion = trial.convert(tmp_path)
    for options in ({"native": False, "optimize": False}, {}):
        trial.assert_followed_by(halfpixel.session(conversion, threads=1, **options).run)

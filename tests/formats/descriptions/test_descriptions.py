"""The format itself: spellings, files as people save them, messages, limits and the Python constructors."""

import codecs
import json
import re
from pathlib import Path

import numpy as np
import pytest

import halfpixel
from halfpixel import mpsgraph
from halfpixel._formats.descriptions import frameworks as registry
from halfpixel._limits import MAX_CALLS, MAX_DESCRIPTION_BYTES
from halfpixel._parameters import parameters_of
from halfpixel.errors import InvalidInputError, InvalidModelError, LimitError, UnsupportedError
from tests.formats.descriptions.mutations import SAMPLES, converts
from tests.support.calls import one_call

ROOT = Path(__file__).parents[3]
EXAMPLE = (ROOT / "models/mpsgraph_resize.json").read_text(encoding="utf-8")
PLAIN = one_call(
    "mpsgraph", "resizeNearest", {"image": ("float32", [1, None, 6, 3])}, size=[4, 5], layout="NHWC"
)


def model_of(source, **options):
    return halfpixel.convert(source, **options).model.SerializeToString()


def changed(**parameters):
    return {**PLAIN, "calls": [{**PLAIN["calls"][0], **parameters}]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_files_as_editors_save_them(tmp_path, encoding):
    path = tmp_path / "my décor.JSON"
    text = EXAMPLE.replace("small", "réduit\u200c")
    path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert model_of(path) == model_of(json.loads(text))


def test_loose_spellings():
    call = {
        "OP": "resize_nearest",
        "input": "image",
        "Output": "result",
        "m_Size": (4.0, np.int32(5)),
        "LAYOUT": "MPSGraphTensorNamedDataLayout.nhwc",
        "nearest_rounding_mode": "MPSGraphResizeNearestRoundingModeRoundToOdd",
        "center_result": 1,
        "alignCorners": None,
    }
    inputs = [{"Name": "image", "DType": "F32", "shape": [1, -1, 6, 3]}]
    loose = {"Framework": "MPSGraph", "INPUTS": inputs, "Calls": [call]}
    assert model_of(loose) == model_of(changed(nearestRoundingMode="roundToOdd", centerResult=True))


@pytest.mark.parametrize(
    ("description", "message"),
    [
        (
            changed(centreResult=True),
            "(resizeNearest) has the unknown key 'centreResult'. Did you mean 'centerResult'? Allowed: op,",
        ),
        (
            changed(nearestRoundingMode="roundEven"),
            "'nearestRoundingMode' cannot be 'roundEven'. Did you mean 'roundToEven'? Allowed: roundPrefer",
        ),
        (
            changed(op="resizeNeerest"),
            "call 1: 'op' cannot be 'resizeNeerest'. Did you mean 'resizeNearest'?",
        ),
        (changed(op="resize"), "call 1 (resize) lacks the key 'mode': give one of nearest, bilinear."),
        (changed(Size=[4, 5]), "gives 'size' twice"),
        (changed(size=[4, 5.5]), "'size'[1] must be a whole number from 1 to 16,777,216, not 5.5."),
        (changed(size=[4, True]), "not true."),
        (changed(size="4x5"), "'size' must be a list"),
        (changed(centerResult="false"), "'centerResult' must be true or false, not 'false'."),
        (
            changed(inputs=["imag"]),
            "'inputs' names 'imag', which is no input and no earlier call's output. Did you mean 'image'?",
        ),
        (changed(inputs=["image", "image"]), "'inputs' must name image,"),
        (changed(output="image"), "is the name of an earlier tensor"),
        (changed(output="a\0"), r"without a NUL, not 'a\x00'"),
        ({**PLAIN, "framework": "mpsgrap"}, "Did you mean 'mpsgraph'?"),
        ({"framwork": "acl"}, "Is 'framwork' meant to be that key?"),
        ({**PLAIN, "version": "1"}, "the description has the unknown key 'version'"),
        ({**PLAIN, "calls": []}, "needs 'calls'"),
        ({**PLAIN, "outputs": ["result", "result"]}, "names a tensor twice"),
        ({**PLAIN, "inputs": PLAIN["inputs"] * 2}, "two inputs are named 'image'"),
        (
            {**PLAIN, "inputs": [{"name": "image", "dtype": "flaot32", "shape": [1]}]},
            "input 1: 'dtype' cannot be 'flaot32'. Did you mean 'float32'?",
        ),
        (
            {**PLAIN, "inputs": [{"name": "image", "dtype": "uint8", "shape": [0]}]},
            "Write null for a dynamic dimension",
        ),
    ],
)
def test_mistakes_are_named(description, message):
    with pytest.raises(InvalidModelError, match=re.escape(message)):
        halfpixel.convert(description)


@pytest.mark.parametrize(
    ("data", "error", "words"),
    [
        (b'{"calls": [], "calls": []}', InvalidModelError, "'calls' twice"),
        (b'{"calls": NaN}', InvalidModelError, "holds NaN"),
        (b'{"calls": [],\n}', InvalidModelError, "line [12], column"),
        (b'{"name": "caf\xe9"}', InvalidModelError, "Save it as UTF-8"),
        (codecs.BOM_UTF8 + b"[1]", InvalidModelError, "is an object with the keys"),
        (b"[" * 100_000, LimitError, "too deeply"),
        (b"1" * 10_000, LimitError, "thousands of digits"),
        (b" " * (MAX_DESCRIPTION_BYTES + 1), LimitError, "size in bytes"),
        (json.dumps(changed(size=[2**24, 2**24])).encode(), LimitError, "size in bytes of tensor 'result'"),
        (json.dumps({**PLAIN, "calls": [0] * (MAX_CALLS + 1)}).encode(), LimitError, "number of calls"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(tmp_path, data, error, words):
    (tmp_path / "calls.json").write_bytes(data)
    with pytest.raises(error, match=words):
        halfpixel.convert(tmp_path / "calls.json")


def test_a_package_is_refused_with_a_pointer(tmp_path):
    with pytest.raises(UnsupportedError, match="call description"):
        halfpixel.convert(tmp_path / "model.mpsgraphpackage")


def test_shapes_fix_open_sides():
    fixed = {**PLAIN, "inputs": [{**PLAIN["inputs"][0], "shape": [1, 9, 6, 3]}]}
    assert model_of(PLAIN, shapes={"image": [1, 9, 6, 3]}) == model_of(fixed)
    with pytest.raises(InvalidInputError, match="has 4 dimensions"):
        halfpixel.convert(PLAIN, shapes={"image": [9, 6]})


def test_constructors_make_the_same_description():
    calls = [
        mpsgraph.sliceTensor("image", "square", dimension=2, start=5, length=20),
        mpsgraph.resizeNearest("square", "small", size=(11, 11), layout="NHWC", centerResult=True),
        mpsgraph.resizeBilinear("square", "large", size=np.array([33, 33]), layout="nhwc", alignCorners=True),
    ]
    description = halfpixel.describe(
        "mpsgraph", {"image": (np.float32, (1, 20, 30, 3))}, calls, ["small", "large"]
    )
    assert json.loads(json.dumps(description)) == description
    assert model_of(description) == model_of(json.loads(EXAMPLE))


def test_constructors_check_at_once():
    with pytest.raises(InvalidModelError, match="Did you mean 'bilinear'"):
        mpsgraph.resize("image", "small", size=(2, 2), mode="bilnear")
    call = mpsgraph.resizeBilinear("image", "small", size=(2, 2))
    with pytest.raises(InvalidModelError, match="another framework"):
        halfpixel.describe("opencv", {"image": ("uint8", [4, 4])}, [call])
    with pytest.raises(InvalidInputError, match="a dtype and a shape"):
        halfpixel.describe("mpsgraph", {"image": [1, 4, 4, 3]}, [call])


@pytest.mark.slow
def test_damaged_descriptions_convert_or_are_refused(tmp_path):
    assert all(halfpixel.convert(sample).model.graph.output for sample in SAMPLES)
    assert 20 < sum(converts(seed, tmp_path) for seed in range(120)) < 100


@pytest.mark.parametrize("name", registry.FRAMEWORKS)
def test_the_manual_lists_every_call_and_key(name):
    sections = re.split(r"^##+ ", (ROOT / "docs/calls.md").read_text(encoding="utf-8"), flags=re.MULTILINE)
    text = "".join(each for each in sections if each.startswith((f"`{name}`", "In every framework")))
    framework = registry.load(name)
    keys = {key for each in (*framework.calls, framework.settings) for key in parameters_of(each)}
    words = {*(call.__name__ for call in framework.calls), *keys} - {"inputs", "output"}
    assert {word for word in words if f"`{word}`" not in text} == set()


def test_one_call_stands_alone():
    whole = one_call(
        "mpsgraph", "resizeBilinear", {"image": ("float32", [None] * 3)}, size=[4, 5], layout="HWC"
    )
    typed = mpsgraph.resizeBilinear("image", "result", size=[4, 5], layout="HWC")
    assert model_of(typed) == model_of({"framework": "mpsgraph", **whole["calls"][0]}) == model_of(whole)
    assert model_of(mpsgraph.sliceTensor("image", "part", dimension=1, start=0, length=2))
    lone = {
        "framework": "acl",
        "version": 20.08,
        "op": "NEScale",
        "policy": "NEAREST",
        "border_mode": "REPLICATE",
    }
    lone |= {"out_height": 4, "out_width": 6, "dtype": "U8", "shape": [1, 1, 2, 3]}
    (op,) = halfpixel.translate(lone, "onnxruntime").ops
    assert op.equivalent and (op.source.input_dtype, op.source.output_shape) == ("uint8", (1, 1, 4, 6))
    with pytest.raises(InvalidModelError, match="several inputs"):
        model_of({**lone, "inputs": ["image", "boxes"]})


def test_the_tables_of_the_scale_kernel_can_only_be_null():
    def scale(**tables):
        keys = {"policy": "BILINEAR", "border_mode": "REPLICATE", "out_height": 4, "out_width": 5, **tables}
        return one_call("acl", "NEScaleKernel", {"image": ("float32", [1, 1, 3, 3])}, version="20.08", **keys)

    assert model_of(scale(dx=None, dy=None, offsets=None)) == model_of(scale())
    with pytest.raises(UnsupportedError, match=r"'offsets'.*derived"):
        model_of(scale(Offsets=[0, 1]))


def test_crop_size_is_x_and_y():
    def crop(**size):
        inputs = {"image": ("uint8", [1, 8, 8, 3]), "boxes": ("float32", [2, 4]), "ind": ("int32", [2])}
        return one_call("acl", "NECropResize", inputs, operands=inputs, version="20.08", **size)

    assert model_of(crop(crop_size={"x": 5, "y": 3})) == model_of(crop(out_height=3, out_width=5))
    for size in ({}, {"out_width": 5}, {"out_width": 5, "crop_size": {"x": 5, "y": 3}}):
        with pytest.raises(InvalidModelError, match="'out_height' and 'out_width', or 'crop_size'"):
            model_of(crop(**size))


@pytest.mark.parametrize(("rows", "new_rows"), [(2**23, 3), (30, 2**23)])
def test_tables_that_are_built_at_run_time_keep_to_the_limit(rows, new_rows):
    image = {"image": ("float32", (1, rows, 1, 1))}
    source = one_call("tensorflow", "ScaleAndTranslate", image, size=[new_rows, 1], kernel_type="lanczos5")
    with pytest.raises(LimitError, match="filter taps"):
        halfpixel.convert(source)

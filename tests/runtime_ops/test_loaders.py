"""LoadImage gives the bits of the live Pillow and OpenCV, and refuses the files that they refuse."""

import struct
from collections import Counter

import numpy as np
import onnx
import pytest

import halfpixel
from halfpixel._formats.tflite.own_options import OwnOptions
from halfpixel.errors import HalfpixelError, RunError
from tests.support import image_files, loader_files, odd_image_files
from tests.support.decoders import BesideTensorFlow
from tests.support.fuzzing import pick
from tests.support.image_files import mutated, picture, saved
from tests.support.litert import interpreter_for, invoke
from tests.support.loader_files import carrying, tiff
from tests.support.loaders import BesideOpenCv, BesidePillow, beside, description
from tests.support.tflite_models import ModelWriter
from tests.support.training_libraries import needs_pillow_13

PILLOW = ("pillow", "pillow turn RGB", "pillow L turn", "pillow turn RGBA")
OPENCV = ("opencv COLOR", "opencv COLOR_RGB|IGNORE_ORIENTATION", "opencv GRAYSCALE", "opencv UNCHANGED")
PICTURE = picture(20, 30)
GOOD = {kind: saved(PICTURE, kind) for kind in ("JPEG", "PNG", "WebP", "BMP", "GIF")}


def each(*loaders):
    cases = [pytest.param(x, marks=[pytest.mark.opencv] * x.startswith("opencv")) for x in loaders]
    return pytest.mark.parametrize("loader", cases)


def assert_agrees(loader, files, least_read):
    outcomes = {name: beside(loader).outcome(file) for name, file in files.items()}
    assert {name: x for name, x in outcomes.items() if x[0] not in ("same", "both refuse")} == {}
    assert sum(x[0] == "same" for x in outcomes.values()) >= least_read * len(files)


@pytest.mark.opencv
@each(*PILLOW, *OPENCV)
def test_every_kind_of_file(loader):
    assert_agrees(loader, image_files.every_file() | loader_files.every_file(), 0.75)


@each(*PILLOW, *OPENCV, "opencv COLOR_RGB")
def test_the_eight_orientations(loader):
    files = {
        f"{name} {order} {orientation}": file
        for orientation in range(1, 9)
        for order in "<>"
        for name, file in carrying(tiff(orientation, order=order)).items()
    }
    assert_agrees(loader, files, 1)


@each("pillow turn", "pillow turn L", "opencv COLOR")
def test_an_image_of_several_strips_is_turned(loader):
    files = {
        (channels, orientation): saved(
            picture(131, 70, channels), "PNG", exif=tiff(orientation), compress_level=0
        )
        for channels in (2, 3, 4)
        for orientation in range(2, 9)
    }
    assert_agrees(loader, files, 1)


@needs_pillow_13
@each("pillow turn RGB", "pillow RGB turn", "opencv COLOR")
def test_odd_and_damaged_orientations(loader):
    assert_agrees(loader, loader_files.odd_orientations(), 0.85)


@each("pillow RGB", "opencv COLOR")
def test_progressive_files_that_lack_scans(loader):
    rng = np.random.default_rng(0)
    assert_agrees(loader, {index: odd_image_files.unfinished_jpeg(rng)[0] for index in range(100)}, 0.25)


@each("pillow RGBA", "opencv GRAYSCALE", "opencv UNCHANGED")
def test_pngs_with_odd_chunks(loader):
    rng = np.random.default_rng(1)
    assert_agrees(loader, {index: odd_image_files.odd_png(rng) for index in range(150)}, 0.4)


@each("pillow RGB", "opencv COLOR")
def test_files_without_their_last_bytes(loader):
    files = {(kind, count): file[:-count] for kind, file in GOOD.items() for count in range(1, 25)}
    # Pillow stops at the last pixel, and so misses a cut in zlib's checksum or the few bits before it.
    cut_streams = [files.pop(("PNG", count)) for count in range(17, 25)]
    assert {beside(loader).outcome(file)[0] for file in cut_streams} <= {"we refuse", "both refuse"}
    assert_agrees(loader, files, 0)


@pytest.mark.opencv
@pytest.mark.parametrize("count", [60, pytest.param(2500, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("kind", ["jpeg", "png", "webp", "bmp", "gif"])
def test_damage_never_gives_other_pixels(kind, count, monkeypatch):
    loaders = [[beside(name) for name in names] for names in (PILLOW, OPENCV)]
    # A damaged header may declare an image that takes long to fill. The gates find those.
    monkeypatch.setenv("HALFPIXEL_MAX_PIXELS", "65536")
    gates = [BesidePillow("RGB"), BesideOpenCv("COLOR")]
    rng, outcomes = np.random.default_rng(count), Counter()
    files = [x for name, x in (image_files.every_file() | loader_files.every_file()).items() if kind in name]
    for _ in range(count):
        file = mutated(pick(rng, *files), rng)
        if not any("too large" in gate.ours(file)[1] for gate in gates):
            outcomes.update(pick(rng, *some).outcome(file)[0] for some in loaders)
    assert outcomes["same"] > 0
    assert outcomes["different"] == outcomes["they refuse"] == 0
    assert outcomes["we refuse"] <= 0.03 * outcomes.total()


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (b"", "file is empty"),
        (b"hello", "unknown image format: this model takes PNG, JPEG, GIF, BMP or WebP"),
        *((file[: len(file) // 2], f"invalid {kind}: the file is truncated") for kind, file in GOOD.items()),
        (saved(PICTURE, "TIFF"), "TIFF images are not supported"),
        (b"\0\0\0\x1cftypavif" + bytes(20), "AVIF images are not supported"),
        (b"\0\0\0\x18ftypheix" + bytes(20), "HEIC images are not supported"),
        (carrying(b"no header")["webp"], "invalid EXIF data"),
        (saved(np.zeros((2, 2), np.uint16), "PNG"), "16-bit gray PNG"),
        (GOOD["BMP"][:18] + struct.pack("<ii", 14_000, 14_000) + GOOD["BMP"][26:], "limit is 178956970"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_error_names_the_cause_and_the_session_goes_on(file, cause, capfd):
    session = beside("pillow turn").session
    with pytest.raises(RunError, match=cause):
        session.run(file)
    np.testing.assert_array_equal(session.run(GOOD["PNG"])[0], PICTURE)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("framework", "op"), [("pillow", "open"), ("opencv", "imdecode")])
@pytest.mark.parametrize("variable", ["HALFPIXEL_MAX_PIXELS", "HALFPIXEL_MAX_DECODED_BYTES"])
def test_the_limits(framework, op, variable, monkeypatch):
    monkeypatch.setenv(variable, "599")
    session = halfpixel.session(halfpixel.convert(description(framework, {"op": op})))
    for file in GOOD.values():
        with pytest.raises(RunError, match=f"too large.*{variable}"):
            session.run(file)


@pytest.mark.parametrize("attributes", [{"loader": "magick"}, {"colors": "bgr"}, {"orientation": "yes"}])
def test_a_bad_attribute_is_refused(attributes):
    model = halfpixel.convert(description("pillow", {"op": "open"})).model
    for attribute in model.graph.node[0].attribute:
        if attribute.name in attributes:
            attribute.CopyFrom(onnx.helper.make_attribute(attribute.name, attributes[attribute.name]))
    with pytest.raises(HalfpixelError, match=next(iter(attributes))):
        halfpixel.session(model)


@pytest.mark.parametrize("is_string", [False, True])
def test_in_litert(is_string):
    model = ModelWriter()
    file, image = model.input([] if is_string else [None], "uint8"), model.tensor([None] * 3, "uint8")
    if is_string:
        model.tensors[file].type = 5
    options = {
        "loader": "pillow",
        "colors": "rgb",
        "orientation": "apply",
        "max_pixels": 999,
        "max_bytes": 9999,
    }
    model.custom("ai.halfpixel.LoadImage", [file], [image], OwnOptions(options).pack())
    model.output(image)
    interpreter = interpreter_for(model.to_bytes())

    def run(data):
        return invoke(interpreter, [data if is_string else np.frombuffer(data, np.uint8)])[0]

    with pytest.raises(RuntimeError, match="invalid WebP"):
        run(GOOD["WebP"][:50])
    for data in (*GOOD.values(), *carrying(tiff(6)).values()):
        np.testing.assert_array_equal(run(data), beside("pillow turn RGB").theirs(data))


@pytest.mark.tensorflow
@pytest.mark.parametrize("channels", [0, 1, 3, 4])
def test_webp_as_tensorflow_decodes_it(channels):
    settings = [("DecodeWebP", {}), ("DecodeImage", {"expand_animations": False})]
    for op_type, more in settings + [("DecodeImage", {})] * (channels != 4):
        both = BesideTensorFlow(op_type, channels=channels, **more)
        read = [both.check(name, file) for name, file in loader_files.webps().items()]
        assert any(read) == (channels != 1)

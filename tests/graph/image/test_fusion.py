"""A fused call gives the live libraries' bits, at any size, and refuses the files that they refuse."""

import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from PIL import Image, ImageOps

import halfpixel
from halfpixel._formats.options import Options
from halfpixel._formats.table import open_source
from halfpixel._graph.image.catalog import is_fused
from halfpixel._runtime.runner import REFERENCE
from halfpixel.errors import RunError
from tests.support import image_files, loader_files
from tests.support.frameworks import cv2, tf
from tests.support.fuzzing import pick
from tests.support.image_files import mutated, picture, saved
from tests.support.loader_files import tiff, with_segments
from tests.support.pipelines import (
    CLASSIFIER,
    MEAN,
    PIPELINES,
    SIZES,
    UNIT,
    calls,
    classifier_input,
    encoded,
    network,
    pixels,
)
from tests.support.resizing import assert_same_bits, noise
from tests.support.systems import linux_only
from tests.support.training_libraries import opencv_resize

OPEN = [{"op": "open"}, {"op": "exif_transpose"}, {"op": "convert", "mode": "RGB"}]
INTERPOLATIONS = ("LINEAR", "NEAREST", "LINEAR_EXACT", "CUBIC", "LANCZOS4")


def kinds(conversion):
    return [node.op_type for node in conversion.model.graph.node]


def seeds(quick, every):
    return pytest.mark.parametrize(
        "seed", [pytest.param(x, marks=[pytest.mark.exhaustive] * (x >= quick)) for x in range(every)]
    )


def random_pipeline(rng):
    """A resize, and then crops, pads, swaps and scales in any order."""

    def number(low, high):
        return int(rng.integers(low, high))

    def later_call():
        left, top = number(-6, 12), number(-6, 12)
        box = [left, top, left + number(1, 30), top + number(1, 30)]
        sides = {side: number(0, 5) for side in ("top", "bottom", "left", "right")}
        return pick(
            rng,
            {"framework": "pillow", "op": "crop", "box": box},
            {"op": "copyMakeBorder", **sides, "borderType": "CONSTANT", "value": [pick(rng, 0, 114)] * 3},
            {"op": "cvtColor", "code": "BGR2RGB"},
        )

    size = [number(1, 40), number(1, 40)]
    resize = pick(
        rng,
        {"framework": "pillow", "op": "resize", "size": size, "resample": number(0, 6)},
        {"op": "resize", "dsize": size, "interpolation": pick(rng, *INTERPOLATIONS)},
        {"op": "letterbox", "size": [side + 30 for side in size]},
    )
    scale = {"op": "Cast", "dtype": "float32", "scale": MEAN, "offset": [-1, 0, 0.5]}
    ending = pick(rng, [], [UNIT], [scale, {"op": "Transpose", "perm": [2, 0, 1]}])
    before = [{"op": "cvtColor", "code": "BGR2RGB"}] * number(0, 2)
    return calls("opencv", *before, resize, *(later_call() for _ in range(number(0, 4))), *ending)


@pytest.mark.opencv
@seeds(12, 150)
def test_random_pipelines(seed):
    pipeline = random_pipeline(np.random.default_rng(seed))
    source = open_source(pipeline, None)
    libraries = source.format.runner(source, Options(), True)
    variant = libraries.describe().variants[0]
    assert variant != REFERENCE
    shapes = {"image": (*SIZES[0], 3)} if seed % 5 == 4 else None
    conversion = halfpixel.convert(pipeline, exact=True, shapes=shapes)
    assert shapes or "FusedUint8" in kinds(conversion)
    session = halfpixel.session(conversion, optimize=bool(seed % 2))
    for size in SIZES[:1] if shapes else [*SIZES, (200, 311), *SIZES[:2]]:
        assert_same_bits(session.run(pixels(*size))[0], libraries.run([pixels(*size)], variant)[0])


@pytest.mark.parametrize(
    ("name", "decode"),
    [*((name, False) for name in PIPELINES), ("letterbox", True), ("sam", True), ("detr", True)],
)
def test_the_kernel_gives_what_the_nodes_do(name, decode, monkeypatch):
    conversion = halfpixel.convert(PIPELINES[name], exact=True, decode=decode)
    assert ("FusedFile" in kinds(conversion)) == decode
    fused = halfpixel.session(conversion)
    monkeypatch.setattr("halfpixel._graph.tuning.fuse_resizes", lambda model: None)
    apart = halfpixel.session(halfpixel.convert(PIPELINES[name], exact=True, decode=decode))
    for size in SIZES:
        image = (
            encoded(pixels(*size), ("JPEG", "PNG")[size[1] % 2], orientation=6) if decode else pixels(*size)
        )
        for actual, expected in zip(fused.run([image]), apart.run([image]), strict=True):
            assert_same_bits(actual, expected)


@pytest.mark.parametrize("decode", [False, True])
@pytest.mark.parametrize("exact", [False, True])
def test_a_classifier_s_pipeline_is_one_node(decode, exact):
    joined = halfpixel.convert(network(), preprocess=CLASSIFIER, decode=decode, exact=exact)
    assert kinds(joined) == ["FusedFile" if decode else "FusedUint8", "Conv"]


def test_it_stays_one_node_when_its_sizes_are_fixed_later():
    joined, image = halfpixel.convert(network(), preprocess=CLASSIFIER), pixels(*SIZES[0])
    fixed = halfpixel.convert(joined, shapes={joined.model.graph.input[0].name: image.shape})
    assert kinds(fixed) == ["FusedUint8", "Conv"]
    assert halfpixel.session(fixed).inputs[0].shape == image.shape
    assert_same_bits(*(halfpixel.session(each).run(image)[0] for each in (fixed, joined)))


@pytest.mark.tensorflow
@pytest.mark.parametrize(
    ("dtype", "method", "antialias"),
    [
        ("float32", "bilinear", False),
        ("uint8", "bilinear", True),
        ("float32", "bicubic", False),
        ("uint8", "nearest", False),
        ("float32", "area", False),
    ],
)
def test_open_sizes_leave_no_node_beside_a_resize(dtype, method, antialias):
    def resize(image):
        return tf.image.resize(image, [13, 22], method, antialias=antialias)[:, 2:-1, 5:]

    source = tf.function(resize, input_signature=[tf.TensorSpec([None, None, None, 3], dtype)])
    conversion = halfpixel.convert(source, exact=True)
    assert kinds(conversion) == [f"Fused{dtype.title()}"]
    session = halfpixel.session(conversion)
    for count, size in enumerate(SIZES):
        image = noise((1 + count % 2, *size, 3), dtype)
        assert_same_bits(session.run(image)[0], resize(image).numpy())


def _counted_size(image):
    height = tf.shape(image)[1]
    return tf.image.resize(image, tf.gather(tf.range(height - 4, height), [1, 3]))


def _one_channel(image):
    return tf.image.resize(tf.gather(tf.transpose(image[0], [2, 0, 1]), 0)[None, :, :, None], [7, 9])


def _no_noise(image):
    return tf.image.resize(image, [7, 9]) + tf.random.normal([1, 7, 9, 3], stddev=0.0)


@pytest.mark.tensorflow
@pytest.mark.parametrize("function", [_counted_size, _one_channel, _no_noise])
def test_a_node_that_no_rule_holds_stays_in_the_graph(function):
    source = tf.function(function, input_signature=[tf.TensorSpec([1, None, None, 3])])
    image = noise((1, 20, 30, 3), "float32")
    (actual,) = halfpixel.session(halfpixel.convert(source, exact=True)).run(image)
    assert_same_bits(actual, function(image).numpy())


def test_threads_share_the_plans_of_more_sizes_than_are_kept():
    session = halfpixel.session(halfpixel.convert(CLASSIFIER), threads=1)
    images = [pixels(20 + at % 13, 40) for at in range(200)]
    with ThreadPoolExecutor(4) as pool:
        for image, (actual,) in zip(images, pool.map(session.run, images), strict=True):
            assert_same_bits(actual, classifier_input(image))


def turned_jpegs():
    """Wide enough for libjpeg to leave columns out, in every subsampling and orientation."""
    files = {}
    for index, sampling in enumerate(("444", "422", "420", "440", "411")):
        for orientation in range(1, 9):
            options = [
                cv2.IMWRITE_JPEG_SAMPLING_FACTOR,
                getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{sampling}"),
            ]
            options += [cv2.IMWRITE_JPEG_PROGRESSIVE, int((index + orientation) % 4 == 0)]
            options += [cv2.IMWRITE_JPEG_RST_INTERVAL, orientation % 3]
            file = cv2.imencode(".jpg", pixels(131 + 7 * orientation, 217 - 5 * index), options)[1].tobytes()
            files[f"{sampling} {orientation}"] = with_segments(file, b"Exif\0\0" + tiff(orientation))
    return files


class Cropped:
    """A window on a resize of a file: ours, and that of Pillow or of OpenCV."""

    def __init__(self, method, size, box):
        self.method, self.size, self.box = method, size, box
        crop = {"framework": "pillow", "op": "crop", "box": box}
        if isinstance(method, int):
            pipeline = calls("pillow", *OPEN, {"op": "resize", "size": size, "resample": method}, crop)
        else:
            pipeline = calls(
                "opencv", {"op": "imdecode"}, {"op": "resize", "dsize": size, "interpolation": method}, crop
            )
        conversion = halfpixel.convert(pipeline, exact=True)
        assert kinds(conversion) == ["FusedFile"]
        self.session = halfpixel.session(conversion, threads=1)

    def ours(self, file):
        try:
            return self.session.run([file])[0]
        except RunError:
            return None

    def theirs(self, file):
        try:
            if isinstance(self.method, int):
                image = (
                    ImageOps.exif_transpose(Image.open(io.BytesIO(file)))
                    .convert("RGB")
                    .resize(self.size, self.method)
                )
            else:
                loaded = cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR)
                image = Image.fromarray(opencv_resize([loaded], self.method, self.size)[0])
        except Exception:  # damage raises whatever it runs into
            return None
        return np.asarray(image.crop(self.box))


@pytest.mark.opencv
@seeds(11, 110)
def test_any_window_on_any_jpeg(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(20, pick(rng, 60, 300), 2)
    corner = rng.integers(-3, size - 1)
    box = [*corner.tolist(), *rng.integers(corner + 1, size + 3).tolist()]
    cropped = Cropped((*range(6), *INTERPOLATIONS)[seed % 11], size.tolist(), box)
    files = turned_jpegs() | image_files.pillow_jpegs() | loader_files.carrying(tiff(6))
    assert [name for name, x in files.items() if not np.array_equal(cropped.ours(x), cropped.theirs(x))] == []


@pytest.mark.opencv
@pytest.mark.parametrize("method", [3, "LINEAR"])
def test_damage_outside_the_window_counts_as_it_does_for_the_whole_image(method):
    """The loaders' own tests hold the whole decode to the libraries."""
    cropped, rng = Cropped(method, [40, 40], [15, 8, 24, 17]), np.random.default_rng(0)
    loader = calls("pillow", *OPEN) if method == 3 else calls("opencv", {"op": "imdecode"})
    whole, refused = halfpixel.session(halfpixel.convert(loader)), 0
    for good in turned_jpegs().values():
        cut = [
            good[:-1],
            good[:-2],
            good[: int(len(good) * 0.9)],
            good[:-2] + b"\xff\xc0\0\2",
            good + b"tail",
        ]
        for file in [*cut, *(mutated(good, rng) for _ in range(12))]:
            try:
                (image,) = whole.run([file])
            except RunError:
                refused += 1
                assert cropped.ours(file) is None
            else:
                lossless = saved(image if method == 3 else image[..., ::-1], "BMP")
                np.testing.assert_array_equal(cropped.ours(file), cropped.theirs(lossless))
    assert refused > 100


_PEAK = """
import re, sys, halfpixel
from pathlib import Path
def peak(): return int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
session, file = halfpixel.session(sys.argv[1]), Path(sys.argv[2]).read_bytes()
Path("/proc/self/clear_refs").write_text("5")
before = peak()
session.run([file])
print(peak() - before)
"""


@pytest.mark.exhaustive
@linux_only
@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize(
    "pipeline", [CLASSIFIER, calls("opencv", {"op": "letterbox", "size": 640, "scale_output": "scale"}, UNIT)]
)
def test_fifty_megapixels_need_under_thirty_megabytes(pipeline, orientation, tmp_path):
    image = np.asarray(Image.fromarray(picture(600, 800)).resize((8160, 6144)))
    (tmp_path / "large.jpg").write_bytes(encoded(image, orientation=orientation))
    halfpixel.convert(pipeline, decode=True).save(tmp_path / "model.onnx")
    command = [sys.executable, "-c", _PEAK, tmp_path / "model.onnx", tmp_path / "large.jpg"]
    assert int(subprocess.run(command, capture_output=True, check=True).stdout) < 30_000


def with_attribute(conversion, name, change):
    model = onnx.ModelProto.FromString(conversion.model.SerializeToString())
    (attribute,) = (
        x for node in model.graph.node if is_fused(node) for x in node.attribute if x.name == name
    )
    attribute.s = change(attribute.s.decode()).encode()
    return model


def test_verify_finds_a_kernel_that_leaves_its_body_by_a_last_bit():
    joined = halfpixel.convert(network(), preprocess=CLASSIFIER, exact=True)
    assert halfpixel.verify(network(), joined, preprocess=CLASSIFIER, exact=True)
    (levels,) = (x for x in joined.model.graph.initializer if x.name == "halfpixel/levels")
    levels.raw_data = np.nextafter(onnx.numpy_helper.to_array(levels), np.float32(9)).tobytes()
    result = halfpixel.verify(network(), joined, preprocess=CLASSIFIER, exact=True)
    assert result.verdict == "differ" and "halfpixel/FusedUint8" in result.cause, str(result)


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("rule", lambda text: "", "gives 0 results"),
        ("rule", lambda text: "add 0 5 5\n" + text, "line 1 of the rule is not valid: there is no value 5"),
        ("rule", lambda text: "constant 2 9 9 1\n" + text, "cannot have 1 values"),
        ("rule", lambda text: text.replace("floor", "flour"), "flour"),
        ("resize", lambda text: "FusedUint8", "resize must name"),
        ("input_axes", lambda text: "WHC", "input_axes must be"),
        ("output_axes", lambda text: "HW", "cannot go from the axes"),
    ],
)
def test_a_damaged_call_is_an_error(name, change, words):
    with pytest.raises(RunError, match=words):
        halfpixel.session(with_attribute(halfpixel.convert(CLASSIFIER), name, change)).run(pixels(20, 30))


def test_a_failed_check_keeps_its_words():
    session = halfpixel.session(halfpixel.convert(calls("opencv", {"op": "letterbox", "size": 8})))
    with pytest.raises(RunError, match="output sizes must be positive"):
        session.run(pixels(1, 100))

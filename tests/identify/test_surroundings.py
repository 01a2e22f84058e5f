"""`identify` finds the steps around a real library's resize, and a description that gives the output."""

import json

import numpy as np
import pytest
from PIL import Image, ImageOps

import halfpixel
from halfpixel._verify.photos import photograph
from tests.support import commands
from tests.support.frameworks import cv2, tf, torch
from tests.support.pipelines import MEAN, STD, encoded, pixels

NOISE = pixels(150, 211)
PHOTO = photograph(150, 211)


def resized(image, size, resample=Image.BICUBIC):
    return np.asarray(Image.fromarray(np.ascontiguousarray(image)).resize(size, resample))


def normalised(image):
    return ((image / np.float32(255) - np.float32(MEAN)) / np.float32(STD)).transpose(2, 0, 1)


def letterboxed(image):
    return cv2.copyMakeBorder(
        cv2.resize(image, (96, 68)), 14, 14, 0, 0, cv2.BORDER_CONSTANT, value=(114,) * 3
    )


def in_pytorch(image):
    planes = torch.from_numpy(normalised(image)[None].copy())
    return torch.nn.functional.interpolate(planes, (72, 101), mode="bilinear").numpy()[..., 4:68, 18:82]


def in_tensorflow(image):
    return tf.compat.v1.image.resize_bilinear(image[None, 9:140, 40:171], (64, 64)).numpy() / 127.5 - 1


def case(name, box, words, *marks):
    return pytest.param(box, words, id=name, marks=marks)


RARE = pytest.mark.exhaustive
BOXES = [
    case(
        "classifier",
        lambda x: normalised(resized(x, (101, 72))[4:68, 18:82])[None],
        ["crops 64x64", "subtracts"],
    ),
    case(
        "yolo",
        lambda x: letterboxed(x)[..., ::-1] / np.float32(255),
        ["swaps", "pads 14", "255"],
        pytest.mark.opencv,
    ),
    case("swapped", lambda x: resized(x[..., ::-1], (70, 50)), ["swaps red and blue"], RARE),
    case(
        "off centre",
        lambda x: resized(x[20:131, 63:200], (48, 56)),
        ["111x137 from row 20 and column 63"],
        RARE,
    ),
    case("square", lambda x: resized(x[:, 30:180], (64, 64), Image.NEAREST), ["150x150 from row 0"], RARE),
    case("crop alone", lambda x: x[11:91, 100:190], ["80x90 from row 11 and column 100"], RARE),
    case("turned", lambda x: resized(np.rot90(x, -1), (50, 70)), ["90 degrees clockwise"], RARE),
    case("selfie", lambda x: resized(x[:, ::-1], (101, 72))[4:68, 18:82], ["mirrors", "crops"], RARE),
    case("signed", lambda x: (resized(x, (70, 50)) - np.int16(128)).astype(np.int8), ["subtracts 128"], RARE),
    case(
        "corner",
        lambda x: np.pad(normalised(resized(x, (64, 45))), [(0, 0), (0, 19), (0, 0)]),
        ["19 bottom", "subtracts"],
        RARE,
    ),
    case("pytorch", in_pytorch, ["crops 64x64", "subtracts"], RARE, pytest.mark.torch),
    case(
        "tensorflow",
        in_tensorflow,
        ["131x131 from row 9 and column 40", "127.5"],
        RARE,
        pytest.mark.tensorflow,
    ),
]


def reproduced(found, given):
    return halfpixel.session(halfpixel.convert(json.loads(json.dumps(found.description)), exact=True)).run(
        given
    )[0]


@pytest.mark.parametrize(
    "image", [pytest.param(NOISE, id="noise", marks=RARE), pytest.param(PHOTO, id="photo")]
)
@pytest.mark.parametrize(("box", "words"), BOXES)
def test_the_description_gives_the_output(box, words, image):
    output = box(image)
    found = halfpixel.identify(image, output)
    assert found.matched and len(found.steps) == len(words), str(found)
    assert all(word in step for word, step in zip(words, found.steps, strict=True)), str(found)
    np.testing.assert_allclose(reproduced(found, image), output.squeeze(), atol=1e-4)


def test_a_library_s_own_rule_is_named_and_holds_at_other_sizes():
    found = halfpixel.identify(NOISE, normalised(resized(NOISE, (101, 72))[4:68, 18:82]))
    assert found.description["calls"][-1] == {"op": "Normalize", "mean": MEAN, "std": STD}
    other = pixels(144, 80)
    np.testing.assert_array_equal(
        reproduced(found, other), normalised(resized(other, (72, 129))[32:96, 4:68])
    )


@pytest.mark.parametrize("applies", [True, False])
def test_a_file_s_orientation(applies, tmp_path):
    (tmp_path / "in.jpg").write_bytes(file := encoded(PHOTO, orientation=6))
    with Image.open(tmp_path / "in.jpg") as image:
        (ImageOps.exif_transpose(image) if applies else image).resize((40, 40)).save(tmp_path / "out.png")
    done = commands.halfpixel("identify", tmp_path / "in.jpg", tmp_path / "out.png")
    assert (
        done.status == 0 and f"{'applies' if applies else 'ignores'} the file's EXIF orientation" in done.out
    )
    description = json.loads(done.out.partition("gives the output exactly:")[2])
    (actual,) = halfpixel.session(halfpixel.convert(description)).run(file)
    np.testing.assert_array_equal(actual, np.asarray(Image.open(tmp_path / "out.png")))


@pytest.mark.parametrize("shape", [(1, 3, 30, 41), (30, 41)], ids=str)
def test_an_input_of_another_type_and_layout_is_declared(shape):
    image = np.random.default_rng(0).random(shape, np.float32)
    output = image[..., ::2, :].repeat(2, -1)
    np.testing.assert_array_equal(reproduced(halfpixel.identify(image, output), image), output, strict=True)

"""identify on outputs of the real libraries, and on outputs that no rule gives."""

import numpy as np
import pytest
from PIL import Image

import halfpixel
from halfpixel.errors import InvalidInputError
from tests.identify.black_boxes import FRAMEWORKS, seeded_case
from tests.support.commands import halfpixel as command
from tests.support.frameworks import cv2, marks_for
from tests.support.resizing import noise
from tests.support.training_libraries import opencv_resize, pillow_resize, pytorch_resize

PIXELS = noise((61, 83, 3), "uint8")


def hamming(pixels, size=(31, 23)):
    return pillow_resize(pixels[None], "HAMMING", size)[0]


def first_group(found):
    assert found.matched
    return [match.label for match in found.groups[0]]


@pytest.mark.parametrize(
    ("seed", "framework"),
    [pytest.param(seed, name, marks=marks_for(name)) for seed, name in enumerate(FRAMEWORKS * 2)],
)
@pytest.mark.slow
def test_the_true_setting_is_in_a_small_first_group(seed, framework):
    case = seeded_case(seed, PIXELS, framework)
    found = halfpixel.identify(case.input, case.output)
    assert found.matched and case.is_in(found.groups[0])
    assert len(found.groups[0]) <= 25 < sum(map(len, found.groups)) / 5


@pytest.mark.parametrize(
    ("before", "after"), [("HW", "HW"), ("CHW", "CHW"), ("HWC", "NCHW"), ("NHWC", "NHWC")]
)
def test_layouts(before, after):
    def arranged(image, layout):
        planes = image[..., 0] if layout == "HW" else image.transpose(2, 0, 1) if "CH" in layout else image
        return planes[None] if "N" in layout else planes

    found = halfpixel.identify(arranged(PIXELS, before), arranged(hamming(PIXELS), after))
    assert first_group(found) == ["pillow resize(resample=HAMMING)"]
    assert (found.to_dict()["input"]["layout"], found.to_dict()["output"]["layout"]) == (before, after)


@pytest.mark.parametrize(("store", "word"), [(np.rint, "rounded"), (np.trunc, "truncated")])
def test_floats_stored_as_bytes(store, word):
    floats = hamming(PIXELS.astype(np.float32))
    ((match,), *_) = halfpixel.identify(PIXELS, store(floats).astype(np.uint8)).groups
    assert (match.framework, match.then, match.max_error) == ("pillow", word, 0)


@pytest.mark.torch
def test_a_scale_factor_is_guessed():
    image = PIXELS[None].astype(np.float32)
    found = halfpixel.identify(image, pytorch_resize(image, scale_factor=0.6, mode="bilinear"))
    assert any("pytorch" in label and "scale_factor=[0.6, 0.6]" in label for label in first_group(found))


@pytest.mark.parametrize("index", [*(pytest.param(x, marks=pytest.mark.exhaustive) for x in range(4)), 4])
def test_outputs_that_no_rule_gives(index):
    true = hamming(PIXELS, (70, 50))
    spotted = true.copy()
    spotted[3, 1, 2] ^= 64
    twice = hamming(hamming(PIXELS, (80, 60)), (70, 50))
    found = halfpixel.identify(PIXELS, (true[..., [1, 2, 0]], twice, np.sqrt(true), spotted, true | 3)[index])
    assert not found.matched and "No known rule" in str(found) and found.description is None


def test_the_command_and_its_probe(tmp_path):
    # Flat areas leave many settings standing.
    flat = np.full_like(PIXELS, 90)
    source, result, probe = (tmp_path / name for name in ("in é.png", "out.npz", "probe.png"))
    Image.fromarray(flat).save(source)
    np.savez(result, input=flat, output=hamming(flat))
    ran = command("identify", source, result, "--probe", probe, "--json")
    assert ran.status == 0 and len(ran.json["groups"][0]) > 100 and "groups" in ran.json["probe"]
    np.savez(result, hamming(np.asarray(Image.open(probe))))
    ran = command("identify", probe, result)
    assert ran.status == 0 and "One setting" in ran.out and "HAMMING" in ran.out
    assert command("identify", source, result).status == 1
    assert command("identify", source, result, "--probe", source).status == 2


@pytest.mark.opencv
def test_a_probe_changes_size_where_only_that_helps(tmp_path):
    def black_box(image):
        return opencv_resize(image[None], "LINEAR", (100, 80))[0]

    image = PIXELS.astype(np.float32)
    before = halfpixel.identify(image, black_box(image), probe=tmp_path / "probe.npy")
    probe = np.load(tmp_path / "probe.npy")
    after = first_group(halfpixel.identify(probe, black_box(probe)))
    assert "opencv resize(interpolation=LINEAR)" in after and len(after) < len(first_group(before))


@pytest.mark.parametrize("mode", ["I;16", "P", "RGBA", "1"])
def test_kinds_of_image_file(tmp_path, mode):
    image = (
        Image.fromarray(noise((9, 15), "uint16")) if mode == "I;16" else Image.fromarray(PIXELS).convert(mode)
    )
    image.save(tmp_path / "in.png")
    image.resize((7, 5), Image.Resampling.NEAREST).save(tmp_path / "out.png")
    assert "pillow resize(resample=NEAREST)" in first_group(
        halfpixel.identify(tmp_path / "in.png", tmp_path / "out.png")
    )


@pytest.mark.parametrize(
    ("output", "words"),
    [
        (np.zeros((5, 5, 2)), "same number of images and channels"),
        (np.full((5, 5, 3), np.nan), "NaN"),
        (np.zeros(5), "rank 1"),
        (np.zeros((0, 5, 3)), "must hold numbers"),
        ([[1], [1, 2]], "neither an array nor a path"),
        (__file__, "not an image"),
        ("missing.png", "cannot read"),
    ],
)
def test_bad_pairs(output, words):
    with pytest.raises(InvalidInputError, match=words):
        halfpixel.identify(PIXELS, output)


def test_a_probe_needs_no_pair(tmp_path):
    probe, result = tmp_path / "probe.png", tmp_path / "out.png"
    ran = command("identify", "--probe", probe, "--json")
    assert ran.status == 0 and "480x640x3" in ran.json["probe"]
    Image.open(probe).resize((224, 224), Image.Resampling.HAMMING).convert("RGBA").save(result)
    assert first_group(halfpixel.identify(probe, result)) == ["pillow resize(resample=HAMMING)"]


def test_a_first_probe_takes_a_shape_or_an_input(tmp_path):
    probe = tmp_path / "probe.npy"
    assert command("identify", "--probe", probe, "--shape", "1x3x20x30").status == 0
    assert np.load(probe).shape == (1, 3, 20, 30)
    halfpixel.identify(np.zeros((9, 7), np.float16), probe=probe)
    assert (np.load(probe).shape, np.load(probe).dtype) == ((9, 7), np.float16) and np.load(probe).std() > 0.2
    command("identify").assert_refused("--probe")
    command("identify", probe).assert_refused("output")
    command("identify", "--probe", probe, "--shape", "?,4").assert_refused("positive dimensions")
    command("identify", "--probe", probe, "--shape", "9000,9000,9000").assert_refused("limit")


@pytest.mark.opencv
@pytest.mark.parametrize("channels", [3, 4])
def test_a_colour_png_keeps_its_16_bits(tmp_path, channels):
    pixels = noise((21, 30, channels), "uint16")
    cv2.imwrite(str(tmp_path / "in.png"), pixels[..., [2, 1, 0, 3][:channels]])
    assert halfpixel.identify(tmp_path / "in.png", pixels[::3, ::3]).groups[0][0].max_error == 0

"""We give TensorFlow's pixels where releases of libpng and libjpeg-turbo do not agree.

.ci/codecs.sh runs these tests with the newest of both.
"""

import struct
import zlib

import numpy as np
import pytest

from halfpixel.errors import RunError
from tests.support import image_files as files
from tests.support import odd_image_files as odd
from tests.support.decoders import BesideTensorFlow, decoder

pytestmark = pytest.mark.tensorflow

GAMMA_1 = files.chunk(b"gAMA", struct.pack(">I", 100_000))
SRGB = files.chunk(b"sRGB", b"\0")
PLAIN, IN_LINEAR_LIGHT = [76, 149, 29], [147, 200, 95]


@pytest.mark.parametrize(
    ("chunks", "grays"),
    [
        pytest.param(odd.iccp(odd.srgb_profile()), IN_LINEAR_LIGHT, id="the sRGB profile"),
        pytest.param(odd.iccp(odd.profile()), PLAIN, id="another profile"),
        pytest.param(files.chunk(b"cICP", bytes([1, 13, 0, 1])), PLAIN, id="cICP"),
        pytest.param(GAMMA_1 + SRGB, IN_LINEAR_LIGHT, id="gAMA, then sRGB"),
        pytest.param(SRGB + GAMMA_1, IN_LINEAR_LIGHT, id="sRGB, then gAMA"),
        pytest.param(odd.iccp(odd.profile(space=b"GRAY")) + SRGB, PLAIN, id="a bad profile, then sRGB"),
    ],
)
def test_the_gray_of_red_green_and_blue(chunks, grays):
    file = files.png(1, 3, zlib.compress(b"\0" + (255 * np.eye(3, dtype=np.uint8)).tobytes()), before=chunks)
    both = BesideTensorFlow("DecodePng", channels=1)
    assert both.check("the primaries", file)
    assert both.ours(file).ravel().tolist() == grays


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize(("channels", "count"), [(1, 1000), (0, 200), (3, 200), (4, 200)])
def test_odd_pngs(channels, count, dtype):
    both = BesideTensorFlow("DecodePng", channels=channels, dtype=dtype)
    decoded = [both.check(f"seed {seed}", odd.odd_png(np.random.default_rng(seed))) for seed in range(count)]
    assert 0.5 < np.mean(decoded) < 1


@pytest.mark.parametrize("ratio", [1, 2, 8])
@pytest.mark.parametrize("fancy", [True, False])
def test_unfinished_progressive_jpegs(fancy, ratio):
    settings = {"ratio": ratio, "fancy_upscaling": fancy, "try_recover_truncated": True}
    whole, cropped = (BesideTensorFlow(op, **settings) for op in ("DecodeJpeg", "DecodeAndCropJpeg"))
    decoded = []
    for seed in range(150):
        rng = np.random.default_rng([seed, ratio])
        file, sides = odd.unfinished_jpeg(rng)
        lengths = -(-np.array(sides) // ratio)
        corner = rng.integers(lengths)
        decoded.append(whole.check(f"seed {seed}", file))
        cropped.check(f"seed {seed}", file, [*corner, *rng.integers(lengths - corner) + 1])
    assert np.mean(decoded) > 0.8


@pytest.mark.parametrize(
    ("offset", "value", "cause"), [(1, 0xC3, "lossless"), (4, 12, "8 bits"), (4, 16, "8 bits")]
)
def test_jpegs_that_only_newer_releases_read_are_refused(offset, value, cause):
    file = odd.with_frame_byte(files.saved(files.picture(9, 9), "JPEG"), offset, value)
    assert not BesideTensorFlow("DecodeJpeg").check(cause, file)
    for op in ("DecodeJpeg", "DecodeImage"):
        with pytest.raises(RunError, match=cause):
            decoder(op).run(file)


@pytest.mark.parametrize("sampling", [0x42, 0x24], ids=hex)
def test_a_window_that_tensorflow_fills_from_stale_memory_is_refused(sampling):
    file = odd.with_frame_byte(files.saved(files.picture(64, 96), "JPEG"), 11, sampling)
    window = [1, 2, 5, 7]
    for ratio in (2, 4):
        with pytest.raises(RunError, match="undefined"):
            decoder("DecodeAndCropJpeg", ratio=ratio).run([file, np.int32(window)])
    for settings in ({"ratio": 1}, {"ratio": 8}, {"ratio": 2, "fancy_upscaling": False}):
        assert BesideTensorFlow("DecodeAndCropJpeg", **settings).check("a rare sampling", file, window)

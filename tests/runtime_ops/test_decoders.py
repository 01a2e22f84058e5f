"""Our decoders give TensorFlow's bits, and refuse what it refuses."""

import itertools
import zlib

import numpy as np
import pytest

from tests.support import image_files as files
from tests.support.decoders import BesideTensorFlow

pytestmark = pytest.mark.tensorflow


CHANNELS = (0, 1, 3, 4)
PNGS, GIFS, BMPS = files.pngs(), files.gifs(), files.bmps()
TRUNCATION_SETTINGS = [
    {},
    {"try_recover_truncated": True},
    {"acceptable_fraction": 0.3},
    {"try_recover_truncated": True, "acceptable_fraction": 0.3},
]


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("channels", CHANNELS)
def test_pngsuite(test_data, channels, dtype):
    both = BesideTensorFlow("DecodePng", channels=channels, dtype=dtype)
    paths = sorted((test_data / "golden" / "pngsuite").glob("*.png"))
    refused = [path.name for path in paths if not both.check(path.name, path.read_bytes())]
    assert refused == [path.name for path in paths if path.name.startswith("x")]
    assert (len(paths) - len(refused), len(refused)) == (161, 14)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize("channels", CHANNELS)
def test_every_kind_of_png(channels, dtype):
    both = BesideTensorFlow(
        "DecodeImage" if dtype == "float32" else "DecodePng", channels=channels, dtype=dtype
    )
    assert all(both.check(name, file) for name, file in PNGS.items())


@pytest.mark.parametrize("color_type", [0, 2, 4, 6])
def test_every_kind_of_deflate_stream(color_type):
    """Long enough to slide the window, with short and far matches, and with rows wider than the window."""
    both = BesideTensorFlow("DecodePng", channels=3 if color_type == 4 else 0)
    ways = [
        (0, 15, zlib.Z_DEFAULT_STRATEGY),
        (6, 15, zlib.Z_DEFAULT_STRATEGY),
        (1, 9, zlib.Z_DEFAULT_STRATEGY),
    ]
    ways += [(1, 15, strategy) for strategy in (zlib.Z_FIXED, zlib.Z_RLE, zlib.Z_HUFFMAN_ONLY)]
    for (height, width, levels), (level, window, strategy) in itertools.product(
        [(330, 401, 9), (2, 50_001, 200), (300, 200, 1)], ways
    ):
        packer = zlib.compressobj(level, zlib.DEFLATED, window, 8, strategy)
        stream = (
            packer.compress(files.filtered_rows(height, width, color_type, levels=levels)) + packer.flush()
        )
        file = files.png(height, width, stream, color_type, split=8191)
        assert both.check(f"{width} wide, {level, window, strategy}", file)


def test_png_damage_that_is_refused_and_that_is_not():
    rows = files.filtered_rows(20, 20)
    stream = zlib.compress(rows)
    good = files.png(20, 20, stream)
    text = files.chunk(b"tEXt", b"key\0value")
    huge = files.chunk(b"prVt", bytes(9_000_000))
    tolerated = {
        "bad CRC in text": files.png(20, 20, stream, before=text[:-1] + b"?", after=text[:-1] + b"?"),
        "text after the data": files.png(20, 20, stream, after=text),
        "bytes after the end": good + b"more",
        "too many rows": files.png(19, 20, stream),
        "bytes after the stream": files.png(20, 20, stream + b"more"),
        "one byte a chunk": files.png(20, 20, stream, split=1),
    }
    refused = {
        "no end": good[:-12],
        "bad CRC in the end": good[:-1] + b"?",
        "bad CRC in the data": good[:-16] + b"????" + good[-12:],
        "bad checksum": files.png(20, 20, stream[:-4] + b"????"),
        "too few rows": files.png(21, 20, stream),
        "unknown filter": files.png(20, 20, zlib.compress(b"\5" + rows[1:])),
        "unknown critical chunk": files.png(20, 20, stream, before=files.chunk(b"ABCD")),
        "too wide": files.png(1, 1_000_001, zlib.compress(bytes(1_000_002)), color_type=0),
    }
    both = BesideTensorFlow("DecodePng")
    assert [name for name, file in (tolerated | refused).items() if both.check(name, file)] == list(tolerated)
    both.check("a huge chunk", files.png(20, 20, stream, before=huge))
    both.check("a late critical chunk", files.png(20, 20, stream, after=files.chunk(b"ABCD")))


@pytest.mark.opencv
@pytest.mark.parametrize("ratio", [1, 2, 4, 8])
@pytest.mark.parametrize("dct_method", ["", "INTEGER_FAST", "INTEGER_ACCURATE"])
def test_every_kind_of_jpeg(dct_method, ratio):
    for channels, fancy in itertools.product(CHANNELS, (True, False)):
        both = BesideTensorFlow(
            "DecodeJpeg", channels=channels, ratio=ratio, fancy_upscaling=fancy, dct_method=dct_method
        )
        for name, file in files.jpegs().items():
            refused = channels == 4 or (channels == 1 and ("cmyk" in name or "ycck" in name))
            assert both.check(name, file) != refused


@pytest.mark.opencv
@pytest.mark.parametrize("settings", TRUNCATION_SETTINGS, ids=str)
def test_truncated_jpegs(settings):
    both = BesideTensorFlow("DecodeJpeg", **settings)
    decoded = 0
    for name, file in files.jpegs().items():
        assert both.check(f"{name} with more bytes", file + b"more")
        for size in (3, 100, len(file) * 2 // 3, len(file) * 9 // 10, len(file) - 2):
            # TensorFlow never returns from recovering a file whose last byte opens a marker.
            cut = file[:size].rstrip(b"\xff")
            decoded += both.check(f"{name} cut to {size}", cut)
            both.check(f"{name} cut to {size} and ended", cut + b"\xff\xd9")
    assert bool(decoded) == bool(settings)


@pytest.mark.opencv
@pytest.mark.parametrize("ratio", [1, 2, 8])
@pytest.mark.parametrize("fancy", [True, False])
def test_jpeg_windows(ratio, fancy):
    rng = np.random.default_rng(ratio)
    both = BesideTensorFlow("DecodeAndCropJpeg", ratio=ratio, fancy_upscaling=fancy)
    whole = BesideTensorFlow("DecodeJpeg", ratio=ratio)
    for name, file in files.jpegs().items():
        height, width, _ = whole.ours(file).shape
        assert both.check(name, file, [0, 0, height, width])
        for _ in range(6):
            top, left = int(rng.integers(height)), int(rng.integers(width))
            size = [int(rng.integers(height - top)) + 1, int(rng.integers(width - left)) + 1]
            assert both.check(name, file, [top, left, *size])
        for outside in ([0, 0, 0, 1], [-1, 0, 1, 1], [0, 1, 1, width], [1, 0, height, 1], [0, 0, 1]):
            assert not both.check(name, file, outside)


@pytest.mark.opencv
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize("expand_animations", [True, False])
def test_decode_image_on_the_other_formats(dtype, expand_animations):
    for channels in CHANNELS:
        both = BesideTensorFlow(
            "DecodeImage", channels=channels, dtype=dtype, expand_animations=expand_animations
        )
        for name, file in (files.jpegs() | GIFS | BMPS).items():
            # TensorFlow aborts the process when it widens a top-down BMP.
            if name != "bmp-top-down" or dtype == "uint8":
                assert both.check(name, file) or channels != 0 or name == "bmp-1"


@pytest.mark.opencv
@pytest.mark.parametrize(
    ("op_type", "accepted"),
    [
        ("DecodePng", ["png-pillow", "jpeg-420", "gif-still"]),
        ("DecodeJpeg", ["png-pillow", "jpeg-420", "gif-still"]),
        ("DecodeAndCropJpeg", ["jpeg-420"]),
        ("DecodeGif", ["png-pillow", "jpeg-420", "gif-still", "gif-animated"]),
        ("DecodeBmp", ["bmp-24"]),
        ("DecodeImage", ["png-pillow", "jpeg-420", "gif-still", "gif-animated", "bmp-24"]),
    ],
)
def test_which_op_takes_which_format(op_type, accepted):
    known = PNGS | files.jpegs() | GIFS | BMPS | {"empty": b"", "text": b"no image"}
    both = BesideTensorFlow(op_type)
    window = [1, 2, 3, 4] if op_type == "DecodeAndCropJpeg" else None
    names = ["png-pillow", "jpeg-420", "gif-still", "gif-animated", "bmp-24", "empty", "text"]
    assert [name for name in names if both.check(name, known[name], window)] == accepted


def test_a_gif_cut_anywhere():
    both, file = BesideTensorFlow("DecodeGif"), GIFS["gif-layers"]
    outcomes = {both.check(f"cut to {size}", file[:size]) for size in range(len(file))}
    assert outcomes == {True, False}


@pytest.mark.opencv
def test_mutated_files():
    rng = np.random.default_rng(1)
    both = BesideTensorFlow("DecodeImage")
    outcomes = set()
    for group in (PNGS, files.jpegs(), GIFS, BMPS):
        for name in rng.choice(list(group), 100):
            outcomes.add(both.check(f"mutated {name}", files.mutated(group[name], rng)))
    assert outcomes == {True, False}

"""Bad files give an error that names the cause, and leave the process as it was."""

import os
import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

from halfpixel.errors import RunError
from tests.support import image_files as files
from tests.support.decoders import decoder, decoder_model
from tests.support.systems import linux_only

PICTURE = files.picture(40, 50)
GOOD = {kind: files.saved(PICTURE, kind) for kind in ("PNG", "JPEG", "GIF", "BMP")}


def declaring(kind, side, progressive=False):
    """A few hundred bytes whose header promises side x side pixels."""
    if kind == "PNG":
        return files.png(side, side, zlib.compress(bytes(100)))
    if kind == "GIF":
        return files.gif(b"," + struct.pack("<4HB", 0, 0, side, side, 0) + files.gif_frame(9, 9)[10:])
    if kind == "BMP":
        return GOOD["BMP"][:18] + struct.pack("<ii", side, side) + GOOD["BMP"][26:200]
    file = files.saved(PICTURE, "JPEG", progressive=progressive)
    at = file.index(b"\xff\xc2" if progressive else b"\xff\xc0") + 5
    return file[:at] + struct.pack(">HH", side, side) + file[at + 4 : 700]


def in_plain_onnxruntime(folder, inputs, code):
    """What `code` prints in a fresh process, where `run(file)` gives a shape or an error."""
    onnx.save(decoder_model(), folder / "model.onnx")
    for index, file in enumerate(inputs):
        (folder / f"{index:02}.image").write_bytes(file)
    start = """
import pathlib, resource, numpy, onnxruntime, halfpixel_ops
options = onnxruntime.SessionOptions()
options.log_severity_level, options.intra_op_num_threads = 4, 1
options.enable_cpu_mem_arena = False  # It would keep what a failed run took.
options.register_custom_ops_library(halfpixel_ops.get_library_path())
session = onnxruntime.InferenceSession("model.onnx", options)
files = [numpy.fromfile(path, numpy.uint8) for path in sorted(pathlib.Path().glob("*.image"))]
def run(file):
    try:
        return session.run(None, {"file": file})[0].shape
    except Exception as error:
        return " ".join(str(error).split())
"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", start + code], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (b"", "file is empty"),
        (b"hello", "unknown image format: this model takes PNG, JPEG, GIF, BMP or WebP"),
        *((file[: len(file) // 2], f"invalid {kind}: the file is truncated") for kind, file in GOOD.items()),
        (GOOD["PNG"][:-13] + b"?" + GOOD["PNG"][-12:], "invalid PNG: IDAT: CRC error"),
        (GOOD["JPEG"].replace(b"\xff\xc0", b"\xff\xc7", 1), "invalid JPEG: Unsupported JPEG process"),
        (GOOD["BMP"] + b"\0\0", "invalid BMP: 2 bytes follow its last row"),
        (files.saved(PICTURE, "WEBP")[:-9], "invalid WebP: the file is truncated"),
        (b"\xff\x0a" + bytes(20), "JPEG XL images are not supported"),
        (b"\0\0\0\x0cJXL \r\n\x87\n", "JPEG XL images are not supported"),
        *((declaring(kind, 60_000), "60000 x 60000 pixels.*HALFPIXEL_MAX_PIXELS") for kind in GOOD),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_error_names_the_cause_and_the_session_goes_on(file, cause, capfd):
    session = decoder()
    with pytest.raises(RunError, match=cause) as caught:
        session.run(file)
    assert "\n" not in str(caught.value)
    np.testing.assert_array_equal(session.run(GOOD["PNG"])[0], PICTURE)
    assert capfd.readouterr() == ("", "")


def test_an_animation_is_refused_where_a_still_is_expected():
    with pytest.raises(RunError, match="animated GIF of 3 frames"):
        decoder("DecodePng").run(files.gifs()["gif-animated"])


def test_recovery_ends_on_a_file_that_stops_inside_a_marker():
    with pytest.raises(RunError, match="truncated"):
        decoder("DecodeJpeg", try_recover_truncated=True).run(GOOD["JPEG"][:20] + b"\xff")


def test_endless_scans_are_refused():
    file = files.saved(PICTURE, "JPEG", progressive=True)
    with pytest.raises(RunError, match="more than 500 scans"):
        decoder().run(file[:-2] + file[file.rindex(b"\xff\xda") : -2] * 500 + file[-2:])


@pytest.mark.parametrize(
    ("attribute", "variable", "needed"),
    [
        ("max_pixels", "HALFPIXEL_MAX_PIXELS", 21 * 17),
        ("max_frames", "HALFPIXEL_MAX_FRAMES", 3),
        ("max_bytes", "HALFPIXEL_MAX_DECODED_BYTES", 3 * 21 * 17 * 3 * 4),
    ],
)
def test_limits_come_from_the_model_or_the_environment(attribute, variable, needed, monkeypatch):
    def run(limit):
        return decoder(overrides={attribute: limit}, dtype="float32").run(files.gifs()["gif-animated"])[0]

    assert run(needed).shape == (3, 21, 17, 3)
    with pytest.raises(RunError, match=f"the limit is {needed - 1}. Set {variable}"):
        run(needed - 1)
    monkeypatch.setenv(variable, str(needed))
    assert run(1).shape == (3, 21, 17, 3)
    monkeypatch.setenv(variable, str(needed - 1))
    with pytest.raises(RunError, match=variable):
        run(needed)
    monkeypatch.setenv(variable, "2e8")
    with pytest.raises(RunError, match=f"{variable} must be a positive whole number"):
        run(needed)


@pytest.mark.parametrize(
    "attribute", [{"channels": 2}, {"formats": "tiff"}, {"frames": "last"}, {"jpeg_shrink": 3}], ids=str
)
def test_a_bad_attribute_is_named_when_the_model_loads(attribute):
    with pytest.raises(RunError, match=f"cannot load.*{next(iter(attribute))} m"):
        decoder(overrides=attribute)


def test_200_megapixels_pass():
    height, width = 12_288, 16_320
    bilevel = files.png(height, width, zlib.compress(bytes(height * (1 + width // 8)), 1), 0, depth=1)
    assert decoder().run(bilevel)[0].shape == (height, width, 1)
    # libjpeg fills in the blocks that an ended file lacks.
    ended = declaring("JPEG", 14_400) + b"\xff\xd9"
    assert decoder("DecodeJpeg", ratio=8).run(ended)[0].shape == (1800, 1800, 3)


@linux_only
def test_huge_headers_under_a_memory_cap(tmp_path):
    cases = {declaring(kind, 16_000): "truncated|ends before" for kind in GOOD}
    cases[declaring("JPEG", 16_000, progressive=True)] = "truncated"
    cases[declaring("JPEG", 16_000, progressive=True) + b"\xff\xd9"] = "memory"
    cases[files.png(16_000, 16_000, bytes(1_000_000), color_type=6)] = "no memory for an image"
    code = "resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))\nfor file in files: print(run(file))"
    *errors, last = in_plain_onnxruntime(tmp_path, [*cases, GOOD["JPEG"]], code)
    for error, causes in zip(errors, cases.values(), strict=True):
        assert any(cause in error for cause in causes.split("|")), error
    assert last == "(40, 50, 3)"


@linux_only
def test_nothing_leaks(tmp_path):
    whole = [*GOOD.values(), files.saved(PICTURE, "JPEG", progressive=True)]
    code = """
for _ in ("warm-up", "measured"):
    for file in files * 400: run(file)
    print(int(pathlib.Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize())
"""
    before, after = in_plain_onnxruntime(tmp_path, whole + [file[:-200] for file in whole], code)
    # Either library's state is over 10 kB, so losing it once a round would be 4 MB.
    assert int(after) - int(before) < 1_000_000


def test_threads_share_a_session():
    session = decoder()
    inputs = [*GOOD.values(), *(file[:-200] for file in GOOD.values())]

    def outcome(file):
        try:
            return session.run(file)[0].tobytes()
        except RunError as error:
            return str(error)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(outcome, inputs * 100)) == [outcome(file) for file in inputs] * 100

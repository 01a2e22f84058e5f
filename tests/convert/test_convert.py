import signal
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

from halfpixel._convert import api as conversion
from tests.support.commands import halfpixel
from tests.support.systems import NO_SUCH_FILE, posix_only
from tests.support.verifying import SEGMENTER, resizer, shifted

EARLIER = b"an earlier model"


@pytest.fixture
def output(tmp_path):
    path = tmp_path / "mon modèle.onnx"
    path.write_bytes(EARLIER)
    return path


def test_converts_checks_and_reports(tmp_path, output):
    source = tmp_path / "à convertir.tflite"
    source.write_bytes(Path(SEGMENTER).read_bytes())
    done = halfpixel("convert", source, "-o", output, "--exact")
    assert done.status == 0 and "Converted in" in done.err and "Checked in" in done.err
    assert "'upsample': tflite RESIZE_BILINEAR" in done.out and "at the exact level" in done.out
    assert onnx.load(output).graph.input[0].name == "image"


@pytest.mark.parametrize("shape", ["image=1,30,40,3", "1x30x40x3", "[1, 30, 40, 3]"])
def test_shapes_as_people_write_them(tmp_path, output, shape):
    (tmp_path / "open.tflite").write_bytes(resizer(shape=(1, None, None, 3)))
    done = halfpixel(
        "convert", tmp_path / "open.tflite", "-o", output, "--shape", shape, "--no-verify", "--json"
    )
    assert done.json["ops"][0]["input"]["shape"] == [1, 30, 40, 3] and done.json["verification"] is None


def test_a_mismatch_writes_nothing_and_exits_1(output, monkeypatch):
    faulty = conversion.convert(SEGMENTER)
    shifted(faulty.model)
    monkeypatch.setattr(conversion, "convert", lambda *args, **options: faulty)
    done = halfpixel("convert", SEGMENTER, "-o", output, "--json")
    assert done.status == 1 and done.json["output"] is None and output.read_bytes() == EARLIER
    assert "half-pixel shift" in done.json["verification"]["cause"]


def test_a_source_that_cannot_be_run_is_written_as_unverified(output, monkeypatch):
    monkeypatch.setenv("HALFPIXEL_TIME_LIMIT", "0.01")
    done = halfpixel("convert", SEGMENTER, "-o", output)
    assert done.status == 0 and "unverified: the source cannot be run: LiteRT took over" in done.out
    halfpixel("verify", SEGMENTER, output).assert_refused("cannot verify")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (Path(SEGMENTER).read_bytes()[:900], "cut short"),
        (b"", "is empty"),
        (b"\x89PNG\r\n\x1a\n", "not a model"),
    ],
    ids=["truncated", "empty", "wrong format"],
)
def test_a_bad_file_is_one_line_and_the_output_stays(tmp_path, output, content, cause):
    (tmp_path / "bad.tflite").write_bytes(content)
    done = halfpixel("convert", tmp_path / "bad.tflite", "-o", output, "--json")
    done.assert_refused(cause)
    assert cause in done.json["error"]["message"] and output.read_bytes() == EARLIER


def test_bad_paths_and_options_are_refused(tmp_path, output):
    halfpixel("convert", SEGMENTER, "-o", tmp_path / "no" / "m.onnx").assert_refused("does not exist")
    halfpixel("convert", SEGMENTER, "-o", tmp_path).assert_refused("is a folder")
    halfpixel("convert", tmp_path / "no.tflite", "-o", output).assert_refused(NO_SUCH_FILE)
    halfpixel("convert", SEGMENTER, "-o", output, "--shape", "1,a").assert_refused("--shape")
    halfpixel("convert", SEGMENTER, "-o", output, "--shape", "other=1,2").assert_refused("no input 'other'")
    assert output.read_bytes() == EARLIER


@posix_only
def test_the_source_is_never_overwritten(tmp_path):
    source = tmp_path / "source.tflite"
    source.write_bytes(resizer())
    (tmp_path / "link.onnx").symlink_to(source)
    for name in ("source.tflite", "link.onnx"):
        halfpixel("convert", source, "-o", tmp_path / name).assert_refused("would overwrite")
    assert source.read_bytes() == resizer()


@posix_only
def test_a_kill_while_writing_leaves_the_earlier_output_whole(output):
    program = (
        "import os, signal, sys; os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)\n"
        "from halfpixel.__main__ import main; main()"
    )
    done = subprocess.run([sys.executable, "-c", program, "convert", SEGMENTER, "-o", output, "--no-verify"])
    assert done.returncode == -signal.SIGKILL and output.read_bytes() == EARLIER

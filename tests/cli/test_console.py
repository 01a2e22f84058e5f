"""What holds for every command."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

from halfpixel._cli import console
from halfpixel._convert import api as conversion
from tests.support.commands import halfpixel
from tests.support.tflite_models import ModelWriter
from tests.support.verifying import SEGMENTER, resizer

MARKUP = "[bold red]<b>\x1b[2J\x9b\r\u202e[/nothing]"


def test_the_version_is_the_package_s():
    version = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
    done = subprocess.run([sys.executable, "-m", "halfpixel", "--version"], capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[:2]) == (
        0,
        [f"halfpixel {version}", "native library: built"],
    )


@pytest.mark.parametrize("command", ["convert", "run", "verify", "inspect", "translate", "identify"])
def test_each_command_s_help_has_an_example(command):
    assert f"\n    halfpixel {command} " in halfpixel(command, "--help").out


def test_forty_image_ops_fit_a_screen(tmp_path):
    model = ModelWriter()
    image = model.input([1, 9, 9, 1])
    for number in range(40):
        kind, side = ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")[number % 2], 10 + number
        image = model.op(kind, [image, np.int32([side, side])], shape=[1, side, side, 1])
    model.output(image)
    (tmp_path / "many.tflite").write_bytes(model.to_bytes())
    arguments = ["convert", tmp_path / "many.tflite", "-o", tmp_path / "many.onnx"]
    summary = halfpixel(*arguments).out
    assert summary.count("\n") < 12 and "20 x tflite RESIZE_BILINEAR as Resize: equivalent" in summary
    assert halfpixel(*arguments, "--details", "--no-verify").out.count("emitted: ") == 40


@pytest.mark.parametrize(
    "arguments", [[], ["--help"], ["convert", "-h"], ["verify", "--help"], ["run", "--help"]]
)
def test_help(arguments):
    done = halfpixel(*arguments)
    assert done.status == 0 and done.out.startswith("Usage: halfpixel")


@pytest.mark.parametrize("arguments", [["nonsense"], ["convert"], ["run", "m.onnx", f"--{MARKUP}"]])
def test_a_usage_error_is_one_line(arguments):
    done = halfpixel(*arguments, "--json")
    done.assert_refused("--help")
    assert done.json["error"]["type"] == "UsageError" and "\x1b" not in done.err


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [
        (KeyboardInterrupt, 130, "interrupted"),
        (MemoryError, 2, "out of memory"),
        (KeyError, 2, "HALFPIXEL_DEBUG"),
    ],
)
def test_no_error_is_a_traceback(tmp_path, monkeypatch, capfd, error, status, words):
    def fail(*arguments, **options):
        print("a framework's chatter")
        os.write(1, b"its native code's")
        raise error

    monkeypatch.setattr(conversion, "convert", fail)
    done = halfpixel("convert", SEGMENTER, "-o", tmp_path / "m.onnx", "--json")
    assert done.status == status and words in done.json["error"]["message"] and done.err.count("\n") == 1
    assert capfd.readouterr().out == ""


def test_a_closed_pipe_is_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    # Typer prints the help itself, and on Windows its error is like any other.
    for option in ("--version", *["--help"] * (os.name == "posix")):
        done = subprocess.run(
            [sys.executable, "-m", "halfpixel", option], stdout=writer, stderr=subprocess.PIPE
        )
        assert (done.returncode, done.stderr) == (0, b"")
    os.close(writer)


def test_names_that_hold_markup_appear_as_text(tmp_path):
    source, model = tmp_path / "source.tflite", tmp_path / "model.onnx"
    source.write_bytes(resizer(names=(f"in{MARKUP}", MARKUP)))
    for arguments in (["convert", source, "-o", model, "--no-verify"], ["verify", source, model]):
        done = halfpixel(*arguments)
        assert done.status == 0 and repr(MARKUP) in done.out and done.out.replace("\n", "").isprintable()


def test_json_holds_no_nan(capsys):
    class Result:
        def to_dict(self):
            return {"values": [float("nan"), float("inf"), 1.5]}

    console.show(Result(), as_json=True)
    assert "".join(capsys.readouterr().out.split()) == '{"values":[null,null,1.5]}'


def test_an_interrupt_during_start_up_is_no_traceback():
    program = (
        "import sys\n"
        "def interrupt(event, arguments):\n"
        "    if event == 'import' and arguments[0] in ('typer', 'numpy', 'onnx'):\n"
        "        raise KeyboardInterrupt\n"
        "sys.addaudithook(interrupt)\n"
        "from halfpixel.__main__ import main\n"
        "main(['--help'])"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "halfpixel: interrupted.\n")

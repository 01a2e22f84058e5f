"""Models in archives, and files that are no models."""

import gc
import io
import shutil
import tarfile
import tempfile
import zipfile
from pathlib import Path

import onnx
import pytest

import halfpixel
from halfpixel.errors import LimitError
from tests.support import commands
from tests.support.frameworks import tf
from tests.support.tflite_models import ModelWriter

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"
PAGE = b"\n\n<!DOCTYPE html>\n<html lang=en><body>Sign in</body></html>"
HEIC = b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(40)


def one_op(op):
    model = ModelWriter()
    model.output(model.op(op, [model.input([1, 8, 8, 3])]))
    return model.to_bytes()


def zipped(files):
    # MediaPipe puts zeros in front, to align the models.
    content = io.BytesIO(b"\0\0")
    with zipfile.ZipFile(content, "a", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


@pytest.fixture
def bundle(tmp_path):
    inner = zipped({"detector.tflite": one_op("ABS")})
    files = {
        "mesh.tflite": one_op("NEG"),
        "hand.task": inner,
        "geometry.binarypb": b"x",
        "__MACOSX/._a.tflite": b"x",
    }
    (tmp_path / "face.task").write_bytes(zipped(files))
    return tmp_path / "face.task"


def test_a_bundle_converts_each_model(bundle, tmp_path):
    done = commands.halfpixel("convert", bundle, "-o", tmp_path / "face.onnx", "--json")
    paths = [Path(each["output"]) for each in done.json["models"]]
    assert [path.name for path in paths] == ["face.hand.detector.onnx", "face.mesh.onnx"]
    assert [onnx.load(path).graph.node[0].op_type for path in paths] == ["Abs", "Neg"]
    assert all(each["verification"]["passed"] for each in done.json["models"])
    (tmp_path / "out").mkdir()
    commands.halfpixel("convert", bundle, "-o", tmp_path / "out", "--no-verify")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["hand.detector.onnx", "mesh.onnx"]


@pytest.mark.parametrize("name", ["hand.task/detector.tflite", "detector.tflite", "detector"])
def test_a_path_through_a_bundle_names_one_model(bundle, name, tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    assert halfpixel.convert(bundle / name).model.graph.node[0].op_type == "Abs"
    gc.collect()
    assert list((tmp_path / "scratch").iterdir()) == []


def test_a_bundle_that_fails_writes_nothing(bundle, tmp_path):
    commands.halfpixel("inspect", bundle / "nose").assert_refused("'mesh.tflite'", "Name one")
    bundle.write_bytes(zipped({"a.tflite": one_op("ABS"), "b.tflite": one_op("SKIP_GRAM")}))
    done = commands.halfpixel("convert", bundle, "-o", tmp_path / "face.onnx", "--no-verify")
    assert done.status == 2 and repr(str(bundle / "b.tflite")) in done.err and "SKIP_GRAM" in done.err
    assert list(tmp_path.iterdir()) == [bundle]


@pytest.mark.tensorflow
@pytest.mark.parametrize(
    ("kind", "folder"), [("zip", "export"), pytest.param("gztar", ".", marks=pytest.mark.exhaustive)]
)
def test_a_saved_model_in_an_archive(tmp_path, kind, folder):
    model = tf.Module()
    model.gain = tf.Variable(3.0)
    serve = tf.function(lambda x: x * model.gain, input_signature=[tf.TensorSpec([2])], autograph=False)
    tf.saved_model.save(model, tmp_path / "root" / folder, signatures=serve)
    archive = shutil.make_archive(tmp_path / "model", kind, tmp_path / "root")
    result = halfpixel.convert(archive)
    assert halfpixel.session(result).run({"x": [1, 2]})[0].tolist() == [3, 6]
    assert halfpixel.convert(tmp_path / "root").model == result.model
    assert kind == "zip" or halfpixel.verify(archive, result).passed


@pytest.mark.parametrize(("name", "link"), [("../escaped.tflite", ""), ("model.tflite", "../escaped.tflite")])
def test_nothing_is_unpacked_outside_its_folder(tmp_path, monkeypatch, name, link):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    entry = tarfile.TarInfo(name)
    entry.type, entry.linkname = tarfile.SYMTYPE if link else tarfile.REGTYPE, link
    with tarfile.open(tmp_path / "model.tar", "w") as archive:
        archive.addfile(entry)
    commands.halfpixel("inspect", tmp_path / "model.tar").assert_refused("cannot unpack", "outside")
    assert not (tmp_path / "escaped.tflite").exists()


def test_an_archive_cannot_grow_without_bound(tmp_path, monkeypatch):
    monkeypatch.setattr("halfpixel._limits._FREE_BYTES", 1000)
    (tmp_path / "model.zip").write_bytes(zipped({"model.tflite": bytes(10**7)}))
    with pytest.raises(LimitError, match="unpacked size"):
        halfpixel.convert(tmp_path / "model.zip")


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        *(
            (f"model.{suffix}", POINTER, "Git LFS pointer")
            for suffix in ("tflite", "onnx", "h5", "pb", "pt", "json")
        ),
        *((f"model.{suffix}", PAGE, "HTML page") for suffix in ("tflite", "keras", "tar.gz")),
        ("export/saved_model.pb", POINTER, "git lfs pull"),
        ("model.ckpt.index", b"\0\0\x06\x08\x01", "checkpoint"),
        ("run/ckpt-3.index", b"\0\0\x06\x08\x01", "checkpoint"),
        ("model.ckpt.data-00000-of-00001", bytes(99), "checkpoint"),
        ("model.safetensors", b"\x02\0\0\0\0\0\0\0{}", "weights without a graph"),
        ("photo.heic", HEIC, "HEIC photograph"),
        ("photos.zip", zipped({"cat.jpg": b"x"}), "no model in it, but 'cat.jpg'"),
        ("cut.tar.gz", b"\x1f\x8b\x08\0" + bytes(9), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_model_is_named(tmp_path, name, content, words):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(content)
    given = tmp_path / name.partition("/")[0].removesuffix(".index")
    commands.halfpixel("convert", given, "-o", tmp_path / "out.onnx").assert_refused(words)


@pytest.mark.parametrize(
    ("content", "words"), [(HEIC, "HEIC photograph"), (POINTER, "Git LFS"), (PAGE, "HTML")]
)
def test_what_is_no_image_or_no_converted_model_is_named(tmp_path, content, words):
    halfpixel.convert(one_op("ABS")).save(tmp_path / "model.onnx")
    (tmp_path / "file.jpg").write_bytes(content)
    commands.halfpixel("run", tmp_path / "model.onnx", tmp_path / "file.jpg").assert_refused(words)
    if content != HEIC:
        commands.halfpixel("run", tmp_path / "file.jpg").assert_refused(words)


def test_models_of_one_name_do_not_overwrite_each_other(tmp_path):
    files = {"a.tflite": one_op("ABS"), "A.tflite": one_op("NEG"), "a.weights.h5": b"x"}
    (tmp_path / "all.zip").write_bytes(zipped(files))
    done = commands.halfpixel(
        "convert", tmp_path / "all.zip", "-o", tmp_path / "m.onnx", "--no-verify", "--json"
    )
    if (tmp_path / "ALL.ZIP").exists():
        done.assert_refused("for one file")
        return
    assert [Path(each["output"]).name for each in done.json["models"]] == ["m.A.1.onnx", "m.a.2.onnx"]


@pytest.mark.parametrize("fields", [{"type": tarfile.LNKTYPE, "linkname": "gone"}, {"mtime": 1e300}])
def test_a_tar_entry_that_cannot_be_made(tmp_path, fields):
    with tarfile.open(tmp_path / "model.tar", "w") as archive:
        entry = tarfile.TarInfo("model.tflite")
        for key, value in fields.items():
            setattr(entry, key, value)
        archive.addfile(entry)
    commands.halfpixel("inspect", tmp_path / "model.tar").assert_refused("cannot unpack")


@pytest.mark.parametrize("kind", [tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.GNUTYPE_LONGNAME])
@pytest.mark.parametrize("entries_before", [0, 1])
def test_a_huge_extended_header_is_not_read(tmp_path, kind, entries_before):
    header = tarfile.TarInfo("header")
    header.type, header.size = kind, 4 << 30
    (tmp_path / "model.tar").write_bytes(tarfile.TarInfo("empty").tobuf() * entries_before + header.tobuf())
    with pytest.raises(LimitError, match="tar header"):
        halfpixel.convert(tmp_path / "model.tar")

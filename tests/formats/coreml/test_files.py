"""Files that coremltools wrote earlier, real ones with their twins, and damaged ones."""

import json
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import halfpixel
from halfpixel._convert import command
from halfpixel._formats.coreml import schema
from halfpixel.errors import InvalidInputError, MissingDependencyError
from tests.formats.coreml.writing import GOLDEN, assert_close, assert_runs_like, outputs_of
from tests.support import commands
from tests.support.tflite_models import run_litert
from tests.support.training_libraries import installed_version
from tests.support.verifying import shifted

pytestmark = pytest.mark.coreml
_INNER = "Data/com.apple.CoreML"


@pytest.fixture
def package(tmp_path):
    return Path(shutil.copytree(GOLDEN / "vit.mlpackage", tmp_path / "my vit.mlpackage"))


def edited(path, change, target=None):
    model = schema.model_class().FromString(path.read_bytes())
    change(model)
    (target or path).write_bytes(model.SerializeToString())
    return target or path


def operations(model):
    (block,) = model.mlProgram.functions["main"].block_specializations.values()
    return block.operations


def first_blob(model):
    values = (op.attributes["val"] for op in operations(model) if op.type == "const")
    return next(value.blobFileValue for value in values if value.HasField("blobFileValue"))


def assert_refused(source, tmp_path, *words):
    commands.halfpixel("convert", source, "-o", tmp_path / "out.onnx").assert_refused(*words)
    assert not (tmp_path / "out.onnx").exists()


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("path", sorted(GOLDEN.glob("*.ml*")), ids=lambda path: path.name)
def test_a_recorded_case(path, exact):
    arrays, tolerance = (
        np.load(path.with_suffix(".npz")),
        1e-3 if path.name == "mobilenet.mlpackage" else 2e-5,
    )
    for suffix in ("", "2")[: len(arrays) // 2]:
        assert_runs_like(path, [arrays[f"x{suffix}"]], [arrays[f"y{suffix}"]], tolerance, exact=exact)


def test_a_recording_judges_a_conversion(tmp_path):
    source, recording, model = GOLDEN / "bilinear.mlmodel", GOLDEN / "bilinear.npz", tmp_path / "model.onnx"
    done = commands.halfpixel("convert", source, "-o", model)
    assert done.status == 0 and "only on a Mac" in done.out and "unverified" in done.out
    assert (
        halfpixel.verify(recording, model)
        and halfpixel.verify(source, model, recording).against == "the recorded outputs"
    )
    assert halfpixel.verify(source, shifted(halfpixel.convert(source).model)).cause


def test_a_large_model_is_not_converted_twice(tmp_path, monkeypatch):
    monkeypatch.setattr(command, "_MANY_WEIGHTS", 100)
    done = commands.halfpixel("convert", GOLDEN / "vit.mlmodel", "-o", tmp_path / "model.onnx")
    assert done.status == 0 and "unverified" in done.out and "a model this large" in done.out


def test_inspect_lists_resizes_and_crops():
    found = commands.halfpixel("inspect", GOLDEN / "unet_flexible.mlmodel", "--json").json
    assert [(op["framework"], op["op"]) for op in found["ops"]] == [
        ("coreml", "Crop"),
        ("coreml", "Upsample"),
    ]
    assert all("No Apple device" in op["notes"][0] for op in found["ops"])
    crop, _ = halfpixel.translate(
        GOLDEN / "unet_flexible.mlmodel", "pytorch", shapes={"x": (1, 3, 24, 32)}
    ).ops
    assert crop.equivalent and "image[:, :, " in crop.code


@pytest.mark.parametrize("decode", [False, True])
def test_a_pipeline_goes_before_an_image_and_before_a_tensor(decode, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (50, 41, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "photo.png")
    given, small = (
        (tmp_path / "photo.png").read_bytes() if decode else pixels,
        np.asarray(Image.fromarray(pixels).resize((32, 24), Image.BILINEAR)),
    )
    resize = {"op": "Resize", "size": [24, 32]}
    for name, calls, direct in (
        ("mobilenet.mlpackage", [resize], small),
        ("vit.mlmodel", [resize, {"op": "ToTensor"}], np.float32(small.transpose(2, 0, 1)[None]) / 255),
    ):
        pipeline = {"framework": "torchvision", "calls": calls, **installed_version("torchvision")}
        keys = {"preprocess": pipeline, "decode": decode}
        converted = halfpixel.convert(GOLDEN / name, **keys)
        assert_close(halfpixel.session(converted).run([given]), outputs_of(GOLDEN / name, direct))
        assert halfpixel.verify(GOLDEN / name, converted, **keys).cause is None
    with pytest.raises(InvalidInputError, match="scales its own pixels"):
        halfpixel.convert(GOLDEN / "mobilenet.mlmodel", **keys)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "twin"),
    [
        ("pose_cpm/model.mlmodel", "model.tflite"),
        ("facemesh/facemesh.mlmodel", "face_mesh.tflite"),
        ("astrapia/short.mlpackage", "short.onnx"),
        ("basic_pitch/nmp.mlpackage", "nmp.onnx"),
    ],
)
def test_a_real_model_matches_its_twin(test_data, model, twin):
    path = test_data / "corpus/coreml" / model
    converted = halfpixel.convert(path)
    assert halfpixel.verify(path.with_name(twin), converted)
    if converted.report.ops:
        assert halfpixel.verify(path.with_name(twin), shifted(converted.model)).cause
        assert halfpixel.verify(path, path.with_name(twin)).cause is None


@pytest.mark.slow
def test_blazeface_and_its_pipeline_decode_their_twins_boxes(test_data):
    folder, pixels = (
        test_data / "corpus/coreml/facemesh",
        np.random.default_rng(0).integers(0, 256, (128, 128, 3), np.uint8),
    )
    sizes, logits = run_litert(
        (folder / "face_detection_front.tflite").read_bytes(), [np.float32(pixels[None] / 127.5 - 1)]
    )
    (rows,) = outputs_of(folder / "blazeface.mlmodel", pixels)
    assert_close([rows[..., 16:]], [1 / (1 + np.exp(-logits))])
    assert_close([rows[..., 2:4]], [sizes[..., 2:4] / 128])
    session = halfpixel.session(halfpixel.convert(folder / "blazeface_pipeline.mlmodel"))
    assert [x.shape for x in session.run(pixels)] == [(0, 1), (0, 4)]
    scores, _ = session.run(
        {
            "input_image": pixels,
            "confidenceThreshold": np.array(0, np.float32),
            "iouThreshold": np.array(1, np.float32),
        }
    )
    assert_close([scores], [-np.sort(-rows[0, :, 16:], 0)])


def test_real_models_without_a_twin(test_data, tmp_path):
    folder, pixels = (
        test_data / "corpus/coreml",
        np.random.default_rng(0).integers(0, 256, (256, 256, 3), np.uint8),
    )
    assert_close(outputs_of(folder / "image2image/Image2Image.mlmodel", pixels), [pixels], 0)
    # It doubles an image, and loses 7 pixels on each side.
    ramp = np.broadcast_to(np.linspace(0.2, 0.8, 156, dtype=np.float32), (3, 156, 156)).copy()
    expected = np.broadcast_to(0.2 + 0.6 * (np.arange(284) / 2 + 6.75) / 155, (3, 284, 284))
    assert_close(outputs_of(folder / "waifu2x/up_anime_scale2x_model.mlmodel", ramp), [expected], 0.01)
    assert_refused(folder / "createml/NSFW.mlmodel", tmp_path, "Create ML", "not in the file")


def test_a_package_as_people_hand_it_on(package, tmp_path):
    expected = halfpixel.convert(package).model
    manifest = package / "Manifest.json"
    manifest.write_text(manifest.read_text(), encoding="utf-8-sig", newline="\r\n")
    zipped = shutil.make_archive(tmp_path / "vit.mlpackage", "zip", tmp_path, package.name)
    renamed = shutil.copytree(package, tmp_path / "download")
    for source in (f"{package}/", zipped, renamed, package / _INNER / "model.mlmodel"):
        assert halfpixel.convert(source).model == expected


def test_a_package_without_its_weights(package, tmp_path):
    weights = package / _INNER / "weights/weight.bin"
    weights.write_text("version https://git-lfs.github.com/spec/v1\n")
    assert_refused(package, tmp_path, "Git LFS")
    shutil.rmtree(weights.parent)
    assert_refused(package, tmp_path, "lacks its weights", "weight.bin")
    (package / "Manifest.json").unlink()
    assert_refused(package, tmp_path, "lacks its Manifest.json")


@pytest.mark.parametrize("way", ["weights", "absolute weights", "link", "manifest", "absolute manifest"])
def test_a_path_that_leaves_the_package(package, tmp_path, way):
    outside = Path(shutil.copytree(package / _INNER, tmp_path / "outside"))
    if way.endswith("weights"):
        name = (
            outside / "weights/weight.bin"
            if "absolute" in way
            else "@model_path/../../../outside/weights/weight.bin"
        )
        edited(
            package / _INNER / "model.mlmodel",
            lambda model: setattr(first_blob(model), "fileName", str(name)),
        )
    elif way == "link":
        shutil.rmtree(package / _INNER / "weights")
        (package / _INNER / "weights").symlink_to(outside / "weights")
    else:
        name = outside / "model.mlmodel" if "absolute" in way else "../../outside/model.mlmodel"
        manifest = {"rootModelIdentifier": "a", "itemInfoEntries": {"a": {"path": str(name)}}}
        (package / "Manifest.json").write_text(json.dumps(manifest))
    assert_refused(package, tmp_path, "outside the package")


@pytest.mark.parametrize("way", ["offset", "huge offset", "data", "cut"])
def test_a_weight_past_the_end(package, tmp_path, way):
    weights = package / _INNER / "weights/weight.bin"
    data = weights.read_bytes()
    if way.endswith("offset"):
        offset = 2**64 - 1 if "huge" in way else len(data) - 8
        edited(package / _INNER / "model.mlmodel", lambda model: setattr(first_blob(model), "offset", offset))
    else:
        weights.write_bytes(data[:-9] if way == "cut" else data[:80] + struct.pack("<Q", 2**63) + data[88:])
    assert_refused(package, tmp_path, "past the end")


@pytest.mark.parametrize(
    "text", ["", "[]", "{}", '{"rootModelIdentifier": "a", "itemInfoEntries": {"a": {"path": 1}}}']
)
def test_a_damaged_manifest(package, tmp_path, text):
    (package / "Manifest.json").write_text(text)
    assert_refused(package, tmp_path, "Manifest.json", "names no model")


def test_what_is_easily_mistyped(package, tmp_path):
    commands.halfpixel("run", package, "photo.png").assert_refused("Convert it first")
    done = commands.halfpixel("inspect", GOLDEN / "mobilenet.mlmodel", "--shape", "1,3,24,32")
    done.assert_refused("H,W,3")
    (package / "Manifest.json").unlink()
    assert_refused(package.rename(tmp_path / "download"), tmp_path, "lacks its Manifest.json")


def test_a_compiled_model(tmp_path):
    (tmp_path / "model.mlmodelc").mkdir()
    (tmp_path / "model.mlmodelc/model.mil").write_text("program(1.0)")
    assert_refused(tmp_path / "model.mlmodelc", tmp_path, "compiled", ".mlpackage or .mlmodel")


def test_every_unsupported_op_is_named_at_once(package, tmp_path):
    def change_layers(model):
        layers = model.neuralNetwork.layers
        layers[0].custom.className = "Swish\n\x1b[31m"
        layers[1].gru.SetInParent()

    def change_ops(model):
        for op, kind in zip(operations(model)[-3:], ("lstm", "while_loop", "custom_layer"), strict=True):
            op.type = kind

    path = edited(GOLDEN / "vit.mlmodel", change_layers, tmp_path / "custom.mlmodel")
    assert_refused(path, tmp_path, "custom layer 'Swish", "gru")
    edited(package / _INNER / "model.mlmodel", change_ops)
    assert_refused(package, tmp_path, "lstm", "while_loop", "custom layer")


def test_an_unknown_parameter_is_not_ignored(package, tmp_path):
    def change(model):
        next(op for op in operations(model) if op.type == "gelu").inputs["temperature"].arguments.add(
            name="x"
        )

    edited(package / _INNER / "model.mlmodel", change)
    assert_refused(package, tmp_path, "gelu", "'temperature'")


def test_without_coremltools(monkeypatch):
    monkeypatch.setattr(schema, "find_spec", lambda name: None)
    schema.model_class.cache_clear()
    with pytest.raises(MissingDependencyError, match=r"halfpixel\[coreml\]"):
        halfpixel.convert(GOLDEN / "vit.mlmodel")


@pytest.mark.slow
def test_reading_imports_no_framework_and_prints_nothing():
    script = (
        "import halfpixel, sys; halfpixel.convert(sys.argv[1]); sys.exit(len({*sys.modules} & {*sys.argv}))"
    )
    command = [sys.executable, "-c", script, GOLDEN / "vit.mlpackage", "coremltools", "tensorflow", "torch"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")

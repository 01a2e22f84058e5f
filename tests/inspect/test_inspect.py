"""inspect names each hazard, and each hazard is real: the runtime in question shows it."""

import json
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import halfpixel
from halfpixel._graph.image.record import KEY
from tests.support import commands
from tests.support.armnn_live import run_armnn, tflite_job
from tests.support.calls import one_call
from tests.support.frameworks import keras, tf
from tests.support.onnx_models import model_of, resize_model, run_onnxruntime
from tests.support.resizing import noise
from tests.support.tflite_models import ModelWriter, run_litert


def warnings(model, **options):
    (op,) = halfpixel.inspect(model, **options).ops
    # Those about other runtimes have tests of their own.
    return {each.kind: each.message for each in op.warnings if each.kind not in ("openvino", "opencv")}


def reference_evaluator(model, image):
    return ReferenceEvaluator(model).run(None, {"x": image})[0]


def test_a_plain_resize_has_a_rule_and_no_warning():
    (op,) = halfpixel.inspect(resize_model([1, 3, 8, 8], scales=[1, 1, 2, 2], mode="linear")).ops
    assert (op.rule, op.warnings, op.source.output_shape) == (
        "linear, edge clamping; half_pixel",
        (),
        (1, 3, 16, 16),
    )


def test_scales_that_lose_a_row():
    model = resize_model([1, 1, 1080, 8], scales=[1, 1, 224 / 1080, 0.5], mode="linear")
    assert "1080 rows into 223, not 224, in every runtime" in warnings(model)["lost-row"]
    assert run_onnxruntime(model, noise((1, 1, 1080, 8), "float32")).shape[2] == 223
    model = resize_model([2, 7], scales=[1, 13 / 7], mode="linear")
    assert "into 12, not 13, in ONNX's" in warnings(model)["lost-row"]
    assert "lost-row" in warnings(resize_model([1, 1, None, None], scales=[1, 1, 0.7, 0.7], mode="linear"))
    assert not warnings(resize_model([1, 1, 9, 9], scales=[1, 1, 1.5, 0.7], mode="linear"))


def test_retired_and_unstated_modes():
    model = resize_model(
        [2, 4], sizes=[2, 8], coordinate_transformation_mode="tf_half_pixel_for_nn", nearest_mode="floor"
    )
    assert set(warnings(model)) == {"retired-mode"}
    with pytest.raises(ValueError, match="tf_half_pixel_for_nn"):
        reference_evaluator(model, noise((2, 4), "float32"))
    assert set(warnings(resize_model([2, 4], scales=[1, 2], op="Upsample", opset=9))) == {"unstated-mode"}


def test_ties():
    image = np.arange(14, dtype=np.float32)
    model = resize_model([14], sizes=[2], coordinate_transformation_mode="asymmetric", nearest_mode="floor")
    assert set(warnings(model)) == {"ties"}
    assert not np.array_equal(run_onnxruntime(model, image), reference_evaluator(model, image))
    call = one_call(
        "tensorflow",
        "ResizeNearestNeighbor",
        {"image": ("float32", (1, 4, 26, 1))},
        size=[8, 11],
        half_pixel_centers=True,
    )
    assert "columns 5 sit on a tie" in warnings(call)["ties"]


def test_a_region_that_onnxruntime_ignores():
    image = noise((2, 2), "float32")
    model = resize_model(
        [2, 2],
        sizes=[2, 2],
        roi=[0, 0, 0.5, 0.5],
        mode="linear",
        coordinate_transformation_mode="tf_crop_and_resize",
    )
    assert set(warnings(model)) == {"runtimes-differ"}
    assert not np.allclose(run_onnxruntime(model, image), reference_evaluator(model, image))


@pytest.mark.parametrize(
    ("sizes", "attributes"), [([1, 3, 5, 5], {"mode": "cubic"}), ([5, 5], {"mode": "linear", "axes": [2, 3]})]
)
def test_what_onnxruntimes_optimiser_breaks(sizes, attributes):
    nodes = [
        helper.make_node("Transpose", ["x"], ["planes"], perm=[0, 3, 1, 2]),
        helper.make_node("Resize", ["planes", "", "", "sizes"], ["resized"], **attributes),
        helper.make_node("Transpose", ["resized"], ["y"], perm=[0, 2, 3, 1]),
    ]
    image = noise((1, 9, 9, 3), "float32")
    model = model_of(nodes, image.shape, constants=[numpy_helper.from_array(np.int64(sizes), "sizes")])
    assert set(warnings(model)) == {"optimiser", "repair"}
    assert run_onnxruntime(model, image, optimize=False).shape == (1, 5, 5, 3)
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        run_onnxruntime(model, image)


@pytest.mark.parametrize(("dtype", "attributes"), [("uint8", {}), ("int8", {"antialias": 1})])
def test_integer_rounding(dtype, attributes):
    image = noise((1, 1, 5, 5), dtype)
    model = resize_model(image.shape, dtype=dtype, sizes=[1, 1, 9, 9], mode="linear", **attributes)
    assert set(warnings(model)) == {"integer-rounding"}
    assert not np.array_equal(run_onnxruntime(model, image), reference_evaluator(model, image))


def tflite_resize(op, image, size, **flags):
    writer = ModelWriter()
    given = writer.input(image.shape, image.dtype.name, None if image.dtype.kind == "f" else (1.0, 0))
    writer.output(writer.op(op, [given, np.int32(size)], shape=[1, *size, 1], **flags))
    return writer.to_bytes()


@pytest.mark.armnn
def test_flags_that_armnns_parser_drops():
    image = noise((1, 4, 4, 1), "float32")
    dropped, kept = (
        tflite_resize("RESIZE_BILINEAR", image, (9, 9), **{flag: True})
        for flag in ("half_pixel_centers", "align_corners")
    )
    assert ("half_pixel_centers" in warnings(dropped)["armnn-parser"], warnings(kept)) == (True, {})
    for model, parsed in zip(
        (dropped, kept), run_armnn([tflite_job(dropped, image), tflite_job(kept, image)]), strict=True
    ):
        assert np.allclose(parsed, run_litert(model, [image])[0], atol=0.01) == (model is kept)


@pytest.mark.parametrize(
    ("op", "dtype", "size"),
    [("RESIZE_BILINEAR", "int8", (22, 301)), ("RESIZE_NEAREST_NEIGHBOR", "uint8", (22, 46))],
)
def test_litert_kernel_sets(op, dtype, size):
    image = noise((1, 26, 14, 1), dtype)
    model = tflite_resize(op, image, size, align_corners=op == "RESIZE_BILINEAR")
    assert "kernel-sets" in warnings(model)
    default, reference = (
        run_litert(model, [image], kernels)[0].astype(int) for kernels in ("default", "reference")
    )
    assert np.abs(default - reference).max() > 1


def test_mediapipe_s_warps_are_listed(test_data):
    result = halfpixel.inspect(test_data / "models/mediapipe/face_landmark_with_attention.tflite")
    assert [op.source.output_sides for op in result.ops] == [(16, 16)] * 3


def test_the_dialects_notes_are_shown():
    call = one_call(
        "mpsgraph",
        "resizeNearest",
        {"image": ("float32", (1, 20, 20, 1))},
        size=[11, 11],
        centerResult=True,
        layout="NHWC",
    )
    assert "note: On a tie" in str(halfpixel.inspect(call))


@pytest.mark.parametrize("inline", [False, True])
def test_a_converted_model_explains_itself(inline):
    source = one_call("tensorflow", "ResizeArea", {"image": ("float32", (1, 23, 31, 3))}, size=[10, 12])
    conversion = halfpixel.convert(source, inline=inline)
    inspection = halfpixel.inspect(conversion.model)
    (op,) = inspection.ops
    assert op.source == halfpixel.inspect(source).ops[0].source
    assert op.emitted == conversion.report.ops[0].emitted
    is_named = [
        "ai.halfpixel" in str(each) for each in (conversion.report, inspection, conversion.model.graph)
    ]
    assert is_named == [not inline] * 3


def test_a_record_that_is_damaged_or_newer():
    model = halfpixel.convert(
        one_call("tensorflow", "ResizeArea", {"image": ("float32", (1, 23, 31, 3))}, size=[10, 12])
    ).model
    (entry,) = (entry for entry in model.metadata_props if entry.key == KEY)
    entry.value = entry.value.replace('"ResizeArea"', '"Resize9"')
    assert "does not have" in str(halfpixel.inspect(model))
    entry.value = entry.value[:-9]
    with pytest.raises(halfpixel.HalfpixelError, match="metadata"):
        halfpixel.inspect(model)


def test_names_appear_as_text(tmp_path):
    onnx.save(resize_model([2, 2], sizes=[4, 4], name="[red]\x1b[2J\nwarning"), tmp_path / "model.onnx")
    assert commands.halfpixel("inspect", tmp_path / "model.onnx").out.startswith(r"'[red]\x1b[2J\nwarning'")


@pytest.fixture(scope="module")
def tensorflow_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tensorflow")
    inner = tf.function(lambda x: tf.image.resize(x, tf.shape(x)[1:3] * 2, "nearest"), autograph=False)

    def pipeline(image, file):
        small = inner(tf.image.resize(image, (10, 12), antialias=True))
        crops = tf.image.crop_and_resize(small, [[0.1, 0.2, 0.7, 0.9]], [0], (5, 6))
        return (
            crops,
            tf.cond(image[0, 0, 0, 0] > 0, lambda: tf.image.resize(crops, (3, 3), "area"), lambda: crops),
            tf.io.decode_png(file, 3),
        )

    module = tf.Module()
    module.serve = tf.function(
        pipeline, [tf.TensorSpec((1, 26, 14, 3), tf.uint8), tf.TensorSpec((), tf.string)], autograph=False
    )
    tf.saved_model.save(module, folder / "saved", module.serve)
    (folder / "graph.pb").write_bytes(
        module.serve.get_concrete_function().graph.as_graph_def().SerializeToString()
    )
    image = keras.Input((26, 14, 3))
    layers = keras.layers.Resizing(10, 12, antialias=True)(image)
    model = keras.Model(image, keras.layers.UpSampling2D()(keras.layers.Conv2D(3, 1)(layers)))
    model.save(folder / "model.keras")
    model.save(folder / "model.h5")
    return folder


FILES = ("saved", "graph.pb", "model.keras", "model.h5")


@pytest.mark.tensorflow
def test_tensorflow_files_are_read_without_tensorflow(tensorflow_files):
    script = (
        "import json, sys, halfpixel\n"
        "print(json.dumps([halfpixel.inspect(path).to_dict()['ops'] for path in sys.argv[1:]]))\n"
        "assert not {'tensorflow', 'keras', 'onnxruntime', 'ai_edge_litert.interpreter'} & set(sys.modules)"
    )
    paths = [*(tensorflow_files / name for name in FILES), "models/tiny_segmenter.tflite"]
    saved, graph, keras_file, hdf5, _ = json.loads(
        subprocess.check_output([sys.executable, "-c", script, *paths])
    )
    for ops in (saved, graph):
        assert {op["op"]: op["output"]["shape"] for op in ops} == {
            "ScaleAndTranslate": [1, 10, 12, 3],
            "ResizeNearestNeighbor": [1, 20, 24, 3],
            "CropAndResize": [1, 5, 6, 3],
            "ResizeArea": [1, 3, 3, 3],
            "DecodePng": [None, None, 3],
        }
        assert [op["settings"]["scale"] for op in ops if "scale" in op["settings"]] == [
            pytest.approx([10 / 26, 12 / 14])
        ]
    for ops in (keras_file, hdf5):
        assert [(op["rule"].split(",")[0], op["output"]["shape"]) for op in ops] == [
            ("antialiased linear", [None, 10, 12, 3]),
            ("nearest", [None, 20, 24, 3]),
        ]


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", ["saved/saved_model.pb", *FILES[1:], "model.onnx"])
def test_damaged_files_give_one_line(name, tensorflow_files, tmp_path):
    model = halfpixel.convert(
        one_call("tensorflow", "ResizeArea", {"image": ("float32", (1, 23, 31, 3))}, size=[10, 12])
    ).model
    model.MergeFrom(resize_model([1, 1, 4, 4], scales=[1, 1, 1.5, 2], mode="cubic"))
    data = model.SerializeToString() if name == "model.onnx" else (tensorflow_files / name).read_bytes()
    path, rng = tmp_path / name.rpartition("/")[2], np.random.default_rng(0)
    path.write_bytes(data[: len(data) // 2 + 1])
    commands.halfpixel("inspect", path).assert_refused("damaged")
    for _ in range(0 if name == "model.h5" else 25):
        damaged = np.frombuffer(data, np.uint8).copy()
        damaged[rng.integers(len(data), size=3)] = rng.integers(128, size=3)
        path.write_bytes(damaged.tobytes())
        try:
            json.dumps(halfpixel.inspect(path).to_dict())
        except halfpixel.HalfpixelError as error:
            assert "\n" not in str(error)

import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import halfpixel
from halfpixel.errors import InvalidInputError, InvalidModelError, LimitError, UnsupportedError
from tests.formats.tensorflow.models import traced
from tests.support.frameworks import keras, tf
from tests.support.resizing import assert_within, noise

pytestmark = pytest.mark.tensorflow

IMAGE = noise([1, 6, 8, 3], "float32")


def edges(result):
    return [[value.name for value in side] for side in (result.model.graph.input, result.model.graph.output)]


def sides(value):
    return [side.dim_value or None for side in value.type.tensor_type.shape.dim]


def refusal(kind, source, **options):
    with pytest.raises(kind) as caught:
        halfpixel.convert(source, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def make_scaler():
    scaler = tf.Module()
    scaler.gain = tf.Variable(2.0)

    def shrink(pixels, bias):
        return {"small": tf.image.resize(pixels * scaler.gain + bias, (3, 5)), "gain": scaler.gain}

    signature = [tf.TensorSpec([1, None, None, 3], name="pixels"), tf.TensorSpec([], name="bias")]
    scaler.shrink = tf.function(shrink, signature, autograph=False)
    scaler.double = tf.function(lambda x: x * scaler.gain, [tf.TensorSpec([2], name="x")], autograph=False)
    return scaler


@pytest.fixture(scope="module")
def saved_model(tmp_path_factory):
    folder, scaler = tmp_path_factory.mktemp("saved") / "modèle 1", make_scaler()
    tf.saved_model.save(scaler, folder, {"serving_default": scaler.shrink, "double": scaler.double})
    return folder


def test_saved_model_keeps_its_signature_s_names(saved_model):
    result = halfpixel.convert(saved_model)
    assert edges(result) == [["bias", "pixels"], ["gain", "small"]]
    gain, small = halfpixel.session(result).run({"pixels": IMAGE, "bias": np.float32(3)})
    assert gain == 2
    assert_within(small, tf.image.resize(IMAGE * 2 + 3, (3, 5)).numpy(), 1e-2)


def test_saved_model_options(saved_model):
    assert edges(halfpixel.convert(saved_model, signature="double")) == [["x"], ["output_0"]]
    result = halfpixel.convert(saved_model / "saved_model.pb", shapes={"pixels": [1, 6, 8, 3]})
    assert result.report.ops[0].input_shape == (1, 6, 8, 3)
    assert "'double', 'serving_default'" in refusal(InvalidInputError, saved_model, signature="other")
    assert "'bias', 'pixels'" in refusal(InvalidInputError, saved_model, shapes={"image": [1]})
    assert "contradicts" in refusal(InvalidInputError, saved_model, shapes={"pixels": [2, 6, 8, 3]})
    assert "only a frozen GraphDef" in refusal(InvalidInputError, saved_model, outputs=["small"])


def test_functions_keep_the_order_of_their_arguments():
    scaler = make_scaler()
    for source in (scaler.shrink, scaler.shrink.get_concrete_function()):
        assert edges(halfpixel.convert(source)) == [["pixels", "bias"], ["gain", "small"]]


def test_a_function_without_a_signature_needs_shapes_or_a_trace():
    function = tf.function(lambda image: tf.image.resize(image, (2, 2)), autograph=False)
    assert "input_signature" in refusal(InvalidInputError, function)
    assert sides(halfpixel.convert(function, shapes={"image": [1, None, 4, 3]}).model.graph.input[0]) == [
        1,
        None,
        4,
        3,
    ]
    assert edges(halfpixel.convert(function)) == [["image"], ["output_0"]]


def test_results_may_be_inputs_constants_or_repeats():
    result = halfpixel.convert(traced(lambda x, unused: (x, tf.constant(4), x, -x), [2], [3]))
    outputs = halfpixel.session(result).run([np.float32([1, 2]), np.zeros(3, np.float32)])
    assert [each.tolist() for each in outputs] == [[1, 2], 4, [1, 2], [-1, -2]]


@pytest.fixture
def frozen_graph(tmp_path):
    with tf.Graph().as_default() as graph:
        image = tf.compat.v1.placeholder(tf.float32, name="image")
        small = tf.raw_ops.ResizeArea(images=image, size=[3, 4], name="small")
        tf.add(small, tf.compat.v1.placeholder(tf.float32, [], name="bias"), name="sum")
        tf.negative(small, name="negative")
    path = tmp_path / "graph.pb"
    path.write_bytes(graph.as_graph_def().SerializeToString())
    return path


def test_graph_def_edges(frozen_graph):
    assert "'sum', 'negative'" in refusal(InvalidInputError, frozen_graph)
    assert edges(halfpixel.convert(frozen_graph, outputs=["sum"])) == [["image:0", "bias:0"], ["sum"]]
    result = halfpixel.convert(frozen_graph, outputs=["negative:0"], shapes={"image": [1, 6, 8, 3]})
    assert_within(
        halfpixel.session(result).run(IMAGE)[0], -tf.image.resize(IMAGE, (3, 4), "area").numpy(), 1e-2
    )
    tail = halfpixel.convert(frozen_graph, inputs=["small"], outputs=["negative"])
    assert (edges(tail), tail.report.ops) == ([["small"], ["negative"]], ())
    assert "'bias:0'" in refusal(InvalidInputError, frozen_graph, inputs=["image"], outputs=["sum"])
    assert "no tensor 'absent'" in refusal(InvalidInputError, frozen_graph, outputs=["absent"])


def test_a_small_file_cannot_declare_a_huge_constant(tmp_path):
    with tf.Graph().as_default() as graph:
        tf.negative(tf.constant(1.0, shape=[2, 2], name="huge"))
    graph_def = graph.as_graph_def()
    for side in graph_def.node[0].attr["value"].tensor.tensor_shape.dim:
        side.size = 1 << 20
    (tmp_path / "huge.pb").write_bytes(graph_def.SerializeToString())
    assert "'huge'" in refusal(LimitError, tmp_path / "huge.pb")


def keras_model(*layers):
    image = keras.Input((6, 8, 3), name="image")
    x = keras.layers.Resizing(4, 5, name="small")(keras.layers.Conv2D(2, 1, activation="relu")(image))
    for layer in layers:
        x = layer(x)
    return keras.Model(image, x)


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_keras_files(tmp_path, suffix):
    model, path = keras_model(), tmp_path / f"model{suffix}"
    model.compile("adam", lambda truth, guess: guess)
    model.save(path)
    result = halfpixel.convert(path)
    assert edges(result) == [["image"], ["small"]]
    assert_within(halfpixel.session(result).run(IMAGE)[0], model(IMAGE).numpy(), 1e-2)


def test_keras_dicts_name_the_edges():
    left, right = keras.Input((2,), name="left"), keras.Input((2,), name="right")
    model = keras.Model({"right": right, "left": left}, {"less": left - right, "both": left + right})
    result = halfpixel.convert(model)
    assert edges(result) == [["left", "right"], ["both", "less"]]
    assert halfpixel.session(result).run([np.float32([[5, 5]]), np.float32([[1, 2]])])[1].tolist() == [[4, 3]]


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_a_lambda_layer_in_a_file_is_refused(tmp_path, suffix):
    model = keras_model(keras.layers.Lambda(lambda x: x + 1, name="plus"))
    model.save(tmp_path / f"model{suffix}")
    assert "Lambda layer 'plus'" in refusal(UnsupportedError, tmp_path / f"model{suffix}")
    assert halfpixel.convert(model).report.ops


@pytest.mark.parametrize(
    "entry",
    [
        {"module": "planted", "class_name": "Layer", "config": {}},
        {"module": "planted", "class_name": "function", "config": "relu"},
        {"module": "keras.utils", "class_name": "function", "config": "set_random_seed"},
    ],
)
def test_a_file_cannot_name_code_to_import(tmp_path, monkeypatch, entry):
    (tmp_path / "planted.py").write_text("relu = Layer = None")
    monkeypatch.syspath_prepend(tmp_path)
    config = keras.saving.serialize_keras_object(keras_model())
    config["config"]["layers"][1]["config"]["activation"] = entry
    with zipfile.ZipFile(tmp_path / "model.keras", "w") as archive:
        archive.writestr("config.json", json.dumps(config))
    assert "runs no code" in refusal(UnsupportedError, tmp_path / "model.keras")
    assert "planted" not in sys.modules


@pytest.mark.parametrize("name", ["model.pb", "model.keras", "model.h5", "saved_model.pb"])
@pytest.mark.parametrize("content", [b"not a model", b"\n\x03\n\x01a"])
def test_damaged_files_get_one_line(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert str(tmp_path) in refusal(InvalidModelError, tmp_path / name)


def test_without_tensorflow_the_error_says_what_to_install(frozen_graph):
    script = "import sys; sys.modules['tensorflow'] = None; import halfpixel; halfpixel.convert(sys.argv[1])"
    error = subprocess.run(
        [sys.executable, "-c", script, frozen_graph], capture_output=True, text=True
    ).stderr
    assert "MissingDependencyError" in error
    assert "pip install 'halfpixel[tensorflow]'" in error

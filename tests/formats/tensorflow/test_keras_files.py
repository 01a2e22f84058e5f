"""Files of Keras 2 and of early Keras 3, and SavedModels without a signature."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import halfpixel
from halfpixel._formats.tensorflow.keras_config import objects_in
from halfpixel.errors import InvalidInputError, InvalidModelError, LimitError, UnsupportedError
from tests.formats.damage import assert_refused_in_little_memory
from tests.formats.tflite.checks import assert_close
from tests.support import commands
from tests.support.frameworks import keras, tf, tf_keras
from tests.support.resizing import noise

pytestmark = pytest.mark.tensorflow
IMAGE = noise([2, 12, 10, 3], "float32", 0, (-1, 1))
EARLY = Path(__file__).parent / "recorded" / "keras_3_0"


def second_version():
    tf_keras.utils.set_random_seed(0)
    layers, image = tf_keras.layers, tf_keras.Input((12, 10, 3), name="image")
    x = layers.DepthwiseConv2D(3, activation="hard_sigmoid")(layers.RandomCrop(8, 8)(image))
    x = layers.Conv2DTranspose(2, 3, 2)(layers.BatchNormalization()(layers.SeparableConv2D(4, 3)(x)))
    x = tf.image.resize(tf.nn.relu6(x * 9)[:, 1:] - 1, (5, 4))
    return tf_keras.Model(image, tf_keras.Sequential([layers.Dense(2)], name="scores")(x))


def edited(path, change):
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    config = json.loads(files["config.json"])
    for entry in objects_in(config):
        change(entry)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (files | {"config.json": json.dumps(config)}).items():
            archive.writestr(name, content)


def as_keras_2_15_wrote_it(entry):
    entry["module"] = entry.get("module") and entry["module"].replace("tf_keras", "keras")


@pytest.mark.parametrize(("name", "kind"), [("a.h5", "h5"), ("a.keras", "keras"), ("a.keras", "h5")])
def test_keras_2_files(tmp_path, name, kind):
    model = second_version()
    model.save(tmp_path / f"saved.{kind}")
    if kind == "keras":
        edited(tmp_path / "saved.keras", as_keras_2_15_wrote_it)
    session = halfpixel.session(halfpixel.convert((tmp_path / f"saved.{kind}").rename(tmp_path / name)))
    assert_close(session.run(["scores"], {"image": IMAGE})[0], model(IMAGE, training=False).numpy())


@pytest.mark.exhaustive
def test_a_keras_2_saved_model_with_optimizer_slots_converts_in_a_fresh_process(tmp_path):
    model = tf_keras.Sequential([tf_keras.Input((12, 10, 3)), tf_keras.layers.Conv2D(2, 3)])
    model.compile(tf_keras.optimizers.legacy.Adam(), "mse")
    model.train_on_batch(IMAGE, IMAGE[:, 2:, 2:, :2])
    model.save(tmp_path / "saved")
    # The check loads it in a process that has not imported tf_keras.
    done = commands.halfpixel(
        "convert", tmp_path / "saved", "-o", tmp_path / "a.onnx", "--shape", "1,12,10,3"
    )
    assert "Verified" in done.out


@pytest.mark.parametrize(
    "function", ["io.write_file", "raw_ops.WriteFile", "py_function", "io.gfile.makedirs"]
)
def test_a_keras_2_file_cannot_call_what_it_likes(tmp_path, function):
    def rename(entry):
        if entry["class_name"] == "TFOpLambda":
            entry["config"]["function"] = function

    image = tf_keras.Input((3,))
    tf_keras.Model(image, tf.abs(image)).save(tmp_path / "a.keras")
    edited(tmp_path / "a.keras", rename)
    with pytest.raises(UnsupportedError, match=f"a call of tf.{function}"):
        halfpixel.convert(tmp_path / "a.keras")


def test_a_keras_2_lambda_gets_a_remedy_that_works(tmp_path):
    tf_keras.Sequential([tf_keras.Input((2,)), tf_keras.layers.Lambda(lambda x: x + 1)]).save(
        tmp_path / "a.h5"
    )
    with pytest.raises(UnsupportedError, match=r"Lambda layer.*tf_keras.models.load_model"):
        halfpixel.convert(tmp_path / "a.h5")
    model = tf_keras.models.load_model(tmp_path / "a.h5", compile=False, safe_mode=False)
    assert halfpixel.session(halfpixel.convert(model)).run(np.float32([[1, 2]]))[0].tolist() == [[2, 3]]


def test_a_file_of_keras_3_0_gives_what_it_gave_there():
    arrays = np.load(EARLY.with_suffix(".npz"))
    session = halfpixel.session(halfpixel.convert(EARLY.with_suffix(".keras")))
    assert_close(session.run(arrays["image"])[0], arrays["result"])


def test_an_unknown_argument_is_named_after_a_long_configuration(tmp_path):
    def add(entry):
        if entry["class_name"] == "Conv2D":
            entry["config"]["curvature"] = 3

    keras.Sequential([keras.Input((4, 4, 3)), keras.layers.Conv2D(2, 3)]).save(tmp_path / "a.keras")
    edited(tmp_path / "a.keras", add)
    with pytest.raises(InvalidModelError, match=r"Conv2D.*curvature"):
        halfpixel.convert(tmp_path / "a.keras")


def test_a_saved_model_without_a_signature(tmp_path):
    model = tf.Module()
    model.gain = tf.Variable(3.0)
    model.__call__ = tf.function(
        lambda x, training=False: x * (0.0 if training else model.gain), autograph=False
    )
    model.negate = tf.function(lambda x: -x, autograph=False)
    for shape in ([2], [1, 2]):
        for training in (True, False):
            model.__call__.get_concrete_function(tf.TensorSpec(shape), training)
    model.negate.get_concrete_function(tf.TensorSpec([None]))
    tf.saved_model.save(model, tmp_path, signatures={})
    with pytest.raises(InvalidInputError, match=r"float32 \(1, 2\).*--shape"):
        halfpixel.convert(tmp_path)
    for options, expected in (({"shapes": {"x": [2]}}, [3, 6]), ({"signature": "negate"}, [-1, -2])):
        assert (
            halfpixel.session(halfpixel.convert(tmp_path, **options)).run({"x": [1, 2]})[0].tolist()
            == expected
        )
    assert "no signature" in str(halfpixel.inspect(tmp_path))


def test_keras_s_own_private_layers_load_and_a_user_s_are_named(tmp_path):
    def saved(layer):
        tf_keras.Sequential([tf_keras.Input((3,)), layer]).save(tmp_path / "a.h5")
        return tmp_path / "a.h5"

    result = halfpixel.convert(saved(tf_keras.src.applications.convnext.LayerScale(0.5, 3)))
    assert halfpixel.session(result).run(np.float32([[2, 4, 6]]))[0].tolist() == [[1, 2, 3]]
    with pytest.raises(UnsupportedError, match="the custom layer 'Mine'"):
        halfpixel.convert(saved(type("Mine", (tf_keras.layers.Layer,), {})()))


def test_an_unzipped_keras_model(tmp_path):
    model = keras.Sequential([keras.Input((12, 10, 3)), keras.layers.Conv2D(2, 3)])
    model.save(tmp_path / "model", zipped=False)
    assert_close(halfpixel.session(halfpixel.convert(tmp_path / "model")).run(IMAGE)[0], model(IMAGE).numpy())


def _dense(package, path):
    package.Sequential([package.Input((4,)), package.layers.Dense(2)]).save(path)
    return path


@pytest.mark.parametrize("package", [keras, tf_keras], ids=["keras", "tf_keras"])
def test_a_small_file_that_declares_huge_weights(tmp_path, package):
    def widen(entry):
        if entry["class_name"] == "Dense":
            entry["config"]["units"] = 1 << 25

    edited(_dense(package, tmp_path / "a.keras"), widen)
    with pytest.raises(LimitError, match="weights"):
        halfpixel.convert(tmp_path / "a.keras")


def test_a_small_file_that_unpacks_to_a_huge_one(tmp_path):
    with zipfile.ZipFile(_dense(keras, tmp_path / "a.keras"), "a") as archive:
        archive.writestr("assets/zeros", b"")
        archive.getinfo("assets/zeros").file_size = 1 << 30
    assert_refused_in_little_memory(tmp_path / "a.keras", "unpacked size")


def test_an_array_that_the_file_does_not_hold(tmp_path):
    import h5py

    with h5py.File(_dense(tf_keras, tmp_path / "a.h5"), "r+") as file:
        (layer,) = file["model_weights"].keys() - {"top_level_model_weights"}
        name = file["model_weights"][layer].attrs["weight_names"][1]
        del file["model_weights"][layer][name]
        file["model_weights"][layer].create_dataset(name, [1 << 27], "float32")
    assert_refused_in_little_memory(tmp_path / "a.h5")


def test_keras_2_layers_in_any_order_load_and_a_cycle_is_refused(tmp_path):
    result = image = tf_keras.Input((3,))
    for index in range(20):
        result = tf_keras.layers.Rescaling(2, name=f"twice_{index}")(result)
    tf_keras.Model(image, result).save(path := tmp_path / "a.keras")
    edited(path, lambda entry: entry["class_name"] == "Functional" and entry["config"]["layers"].reverse())
    assert halfpixel.session(halfpixel.convert(path)).run(np.ones((1, 3), np.float32))[0].max() == 2**20
    edited(
        path,
        lambda entry: (
            entry.get("name") == "twice_0" and entry.update(inbound_nodes=[[["twice_9", 0, 0, {}]]])
        ),
    )
    with pytest.raises(InvalidModelError, match="cycle"):
        halfpixel.convert(path)


def test_a_huge_input_is_refused_before_tensorflow_crashes_on_it(tmp_path):
    layers = [keras.Input((2**31 - 1, 5, 3)), keras.layers.Resizing(4, 7)]
    keras.Sequential(layers).save(tmp_path / "a.keras")
    with pytest.raises(LimitError, match="size in bytes of tensor"):
        halfpixel.convert(tmp_path / "a.keras")

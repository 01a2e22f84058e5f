"""Files that still parse, with one field wrong. Random bytes hardly ever make these."""

import copy
import json
import subprocess
import sys
import zipfile

import pytest

import halfpixel
from tests.formats.tensorflow.models import traced
from tests.formats.tensorflow.mutations import converts
from tests.support.frameworks import tf
from tests.support.fuzzing import with_one_value_wrong

WRONG_VALUES = [None, True, -1, 0, 2**40, 0.5, float("nan"), "", "a\nb", [], [None], [[1, "x"]], {}, {"a": 1}]


def outcome(path):
    """Anything but a listing or a one-line error of ours propagates."""
    try:
        return json.dumps(halfpixel.inspect(path).to_dict())
    except halfpixel.HalfpixelError as error:
        assert "\n" not in str(error)
        return "refused"


def keras_layer(kind, input_shape, **config):
    """As Keras 3 saves a layer, without the keys that do not bear on a resize."""
    return {
        "module": "keras.layers",
        "class_name": kind,
        "config": {"name": kind.lower(), "data_format": "channels_last", **config},
        "build_config": {"input_shape": input_shape},
    }


KERAS_CONFIG = {
    "module": "keras",
    "class_name": "Sequential",
    "config": {
        "name": "model",
        "layers": [
            keras_layer(
                "Resizing", [None, 26, 14, 3], height=10, width=12, interpolation="bilinear", antialias=True
            ),
            keras_layer("UpSampling2D", [None, 10, 12, 3], size=[2, 2], interpolation="nearest"),
        ],
    },
}


def test_a_keras_config_with_any_one_value_wrong(tmp_path):
    def saved(config):
        with zipfile.ZipFile(tmp_path / "model.keras", "w") as archive:
            archive.writestr("config.json", json.dumps(config))
        return tmp_path / "model.keras"

    ops = halfpixel.inspect(saved(KERAS_CONFIG)).to_dict()["ops"]
    assert [op["output"]["shape"] for op in ops] == [[None, 10, 12, 3], [None, 20, 24, 3]]
    assert "refused" in {
        outcome(saved(config)) for config in with_one_value_wrong(KERAS_CONFIG, WRONG_VALUES)
    }


@pytest.mark.exhaustive
@pytest.mark.tensorflow
def test_a_damaged_keras_file_converts_or_is_refused(tmp_path):
    assert {converts(seed, tmp_path) for seed in range(16)} == {False, True}


def with_one_field_wrong(graph):
    value = tf.compat.v1.AttrValue
    tensors = [tf.make_tensor_proto(each) for each in ([], -1, [0, 0], [2**31 - 1] * 2, [[0.5]], "text")]
    values = [value(), value(i=-1), value(s=b"\xff\n"), value(f=float("nan")), value(type=99), value(b=True)]
    for index, node in enumerate(graph.node):
        for key in sorted(node.attr):
            for wrong in values + [value(tensor=each) for each in tensors if key == "value"]:
                changed = copy.deepcopy(graph)
                changed.node[index].attr[key].CopyFrom(wrong)
                yield changed
        for inputs in ([], node.input[:-1], node.input[::-1], [node.name] * 4, ["absent:7"] * 4):
            changed = copy.deepcopy(graph)
            changed.node[index].input[:] = inputs
            yield changed


@pytest.mark.tensorflow
def test_a_graph_def_with_any_one_field_wrong(tmp_path):
    def apply(image):
        small = tf.image.resize(tf.image.resize(image, (10, 12), antialias=True), (5, 7), "nearest")
        return tf.image.crop_and_resize(small, [[0.1, 0.2, 0.7, 0.9]], [0], (5, 6))

    def saved(graph):
        (tmp_path / "graph.pb").write_bytes(graph.SerializeToString())
        return tmp_path / "graph.pb"

    graph = traced(apply, [1, 26, 14, 3]).get_concrete_function().graph.as_graph_def()
    assert len(halfpixel.inspect(saved(graph)).ops) == 3
    assert "refused" in {outcome(saved(changed)) for changed in with_one_field_wrong(graph)}


@pytest.mark.tensorflow
@pytest.mark.exhaustive
def test_an_hdf5_file_from_which_its_library_never_returns(tmp_path, monkeypatch):
    import h5py

    with h5py.File(path := tmp_path / "model.h5", "w") as file:
        file.attrs["model_config"] = "{}"
    # The heap of strings then holds free space of no length, which libhdf5 steps over for ever.
    data = bytearray(path.read_bytes())
    start = data.index(b"GCOL") + 16
    data[start : start + 16] = bytes(16)
    path.write_bytes(data)
    monkeypatch.setenv("HALFPIXEL_TIME_LIMIT", "4")
    done = subprocess.run(
        [sys.executable, "-m", "halfpixel", "inspect", path], capture_output=True, text=True
    )
    assert done.returncode == 2 and "is damaged: the HDF5 library took over 4 s" in done.stderr

import numpy as np
import pytest

import halfpixel
from tests.formats.tensorflow import models
from tests.support.frameworks import keras, tf
from tests.support.resizing import assert_within, noise, op_types

pytestmark = pytest.mark.tensorflow


def assert_close(conversion, inputs, expected):
    for session in models.sessions(conversion):
        for actual, due in zip(session.run(inputs), expected, strict=True):
            assert np.ptp(due) > 0.05
            assert_within(actual, np.asarray(due), 1e-3 * np.ptp(due))


def test_fsrcnn(test_data):
    path = test_data / "models/superres/FSRCNN_x2.pb"
    image = noise([1, 21, 34, 1], "float32") / 255
    with tf.Graph().as_default(), tf.compat.v1.Session() as live:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(path.read_bytes()), name="")
        expected = live.run("NCHW_output:0", {"IteratorGetNext:0": image})
    result = halfpixel.convert(path)
    assert_close(result, [image], [expected])
    # The file leaves its one channel open.
    assert halfpixel.session(result).inputs[0].shape[3] == 1
    assert halfpixel.verify(path, result)


def test_mobilenet_behind_an_antialiased_resize():
    model, photos = models.classifier(), noise([2, 240, 320, 3], "uint8")
    result = halfpixel.convert(model)
    assert_close(result, [photos], [model.predict_on_batch(photos)])
    (resize,) = result.report.ops
    assert (resize.emitted, resize.attributes["antialias"]) == ("Resize", 1)
    assert op_types(result.model).count("Transpose") == 1


@pytest.mark.parametrize("exact", [False, True])
def test_unet_with_open_sizes(exact):
    model = models.unet()
    result = halfpixel.convert(model, exact)
    for shape in ([1, 16, 24, 3], [2, 40, 8, 3]):
        image = noise(shape, "float32") / 32
        assert_close(result, [image], [model(image)])
    assert op_types(result.model).count("Transpose") == 2


def test_two_stage_detector(tmp_path):
    detector, image = models.detector(), noise([1, 50, 67, 3], "float32") / 255
    tf.saved_model.save(detector, tmp_path)
    result = halfpixel.convert(tmp_path)
    assert_close(result, [image], list(detector.detect(image).values()))
    assert [op.emitted for op in result.report.ops] == ["ai.halfpixel.CropAndResizeBilinear"]
    assert "Loop" not in op_types(result.model)


def test_zero_padding_before_a_max_pool_counts_as_zeros():
    model = keras.Sequential(
        [keras.Input((8, 8, 2)), keras.layers.ZeroPadding2D(), keras.layers.MaxPool2D(3, 2)]
    )
    image = -noise([1, 8, 8, 2], "float32")
    assert_close(halfpixel.convert(model), [image], [model(image)])

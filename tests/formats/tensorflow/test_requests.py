"""Serving signatures that unwrap a request, against live TensorFlow."""

import base64

import numpy as np
import onnxruntime
import pytest

import halfpixel
import halfpixel_ops
from halfpixel.errors import RunError
from tests.formats.tensorflow.test_decoding import JPEG, PNG, assert_follows_tensorflow, converted
from tests.support import commands
from tests.support.frameworks import tf

pytestmark = pytest.mark.tensorflow


def example(**lists):
    message = tf.train.Example()
    for key, values in lists.items():
        kind = {bytes: "bytes_list", float: "float_list", int: "int64_list"}[type(values[0])]
        getattr(message.features.feature[key], kind).value.extend(values)
    return message.SerializeToString()


def thumbnail(file):
    return tf.image.resize(tf.io.decode_image(file, 3, expand_animations=False), (9, 7), "nearest")


def thumbnails(files):
    return tf.map_fn(thumbnail, files, fn_output_signature=tf.uint8)


def from_examples(requests):
    fields = {"image": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([2], tf.int64)}
    return thumbnails(tf.io.parse_example(requests, fields)["image"])


def from_one_example(request):
    fields = {"image": tf.io.FixedLenFeature([], tf.string, "")}
    return thumbnail(tf.io.decode_base64(tf.io.parse_single_example(request, fields)["image"]))


TEXTS = [base64.urlsafe_b64encode(PNG), base64.urlsafe_b64encode(JPEG).rstrip(b"=")]
SIGNATURES = {
    "base64": (lambda text: thumbnail(tf.io.decode_base64(text)), (), lambda: TEXTS),
    "base64 batch": (lambda texts: thumbnails(tf.io.decode_base64(texts)), [None], lambda: [TEXTS]),
    "examples": (from_examples, [None], lambda: [[example(image=[x], label=[1, 2]) for x in (PNG, JPEG)]]),
    "base64 in an example": (from_one_example, (), lambda: [example(image=[text]) for text in TEXTS]),
    "examples in a loop": (
        lambda requests: tf.map_fn(from_one_example, requests, fn_output_signature=tf.uint8),
        [None],
        lambda: [[example(image=[text]) for text in TEXTS]],
    ),
}


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_signature_gives_tensorflow_s_bits_and_passes_its_check(name):
    body, shape, requests = SIGNATURES[name]
    function, result = converted(body, shape)
    assert_follows_tensorflow(function, result, requests())
    checked = halfpixel.verify(function, result)
    assert checked.passed, checked
    assert checked.controls["a mirrored input"]


def test_run_wraps_a_photograph_and_passes_a_request_on(tmp_path):
    function, result = converted(from_one_example)
    result.save(tmp_path / "model.onnx")
    request = example(image=[base64.urlsafe_b64encode(JPEG)])
    for name, content in (("photo.jpg", JPEG), ("request.pb", request)):
        (tmp_path / name).write_bytes(content)
        commands.halfpixel("run", tmp_path / "model.onnx", tmp_path / name, "-o", tmp_path / "out.npz")
        np.testing.assert_array_equal(*np.load(tmp_path / "out.npz").values(), function(request))


def test_base64_takes_and_refuses_what_tensorflow_does():
    function, result = converted(lambda text: tf.io.decode_raw(tf.io.decode_base64(text), tf.uint8))
    session, rng = halfpixel.session(result), np.random.default_rng(0)
    refusals = 0
    for text in ("".join(rng.choice(list("QUIRz9-_==+\n"), rng.integers(9))) for _ in range(400)):
        try:
            expected = function(text)
        except tf.errors.InvalidArgumentError:
            refusals += 1
            with pytest.raises(RunError, match="Base64"):
                session.run(text)
        else:
            np.testing.assert_array_equal(session.run(text)[0], expected, strict=True)
    assert 100 < refusals < 350


def test_plain_onnxruntime_takes_a_padded_batch():
    function, result = converted(from_examples, [None])
    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(halfpixel_ops.get_library_path())
    (requests,) = SIGNATURES["examples"][2]()
    batch = np.array(requests, f"V{max(map(len, requests))}")
    (actual,) = onnxruntime.InferenceSession(result.model.SerializeToString(), options).run(
        None, {"file": batch}
    )
    np.testing.assert_array_equal(actual, function(requests))


def every_kind(requests):
    fields = {
        "fixed": tf.io.FixedLenFeature([2, 1], tf.float32, [[7.0], [8.0]]),
        "padded": tf.io.FixedLenSequenceFeature([2], tf.int64, True, -5),
        "sparse": tf.io.VarLenFeature(tf.int64),
        "ragged": tf.io.RaggedFeature(tf.float32),
        "raw": tf.io.FixedLenFeature([], tf.string, b"\xff\0\1\x80"),
    }
    parsed = tf.io.parse_example(requests, fields)
    raw = parsed.pop("raw")
    decoded = [tf.io.decode_raw(raw, *how) for how in ([tf.int8], [tf.int16], [tf.uint16, False], [tf.int32])]
    return [*tf.nest.flatten(parsed, expand_composites=True), *decoded]


@pytest.mark.parametrize("shape", [[None], ()])
def test_every_kind_of_feature(shape):
    full = example(fixed=[1.5, -2.0], padded=[1, -2, 2**40, 4], sparse=[3], ragged=[0.5], raw=[b"ab\0\0"])
    some = example(padded=[5, 6], sparse=[-1, 2, 3], other=[b"x"])
    requests = [full, b"", some, full + some]
    function, result = converted(every_kind, shape)
    assert_follows_tensorflow(function, result, [requests, requests[1:2]] if shape else requests)


def test_the_first_version_s_parsers():
    def parse(request):
        dense = {"dense_defaults": [[1.0]], "dense_shapes": [[1]], "sparse_types": [tf.int64]}
        keys = {"sparse_keys": ["a"], "dense_keys": ["b"]}
        single = tf.raw_ops.ParseSingleExample(serialized=request, num_sparse=1, **keys, **dense)
        return tf.nest.flatten(
            [single, tf.raw_ops.ParseExample(serialized=[request], names=[], **keys, **dense)]
        )

    assert_follows_tensorflow(*converted(parse), [example(a=[4, 5], b=[0.5]), b""])


def test_a_request_that_tensorflow_refuses_fails_with_its_cause():
    function, result = converted(from_examples, [None])
    session = halfpixel.session(result)
    for request, cause in (
        (example(label=[1, 2]), "'image' is absent"),
        (example(image=[PNG, PNG], label=[1, 2]), "another length"),
        (example(image=[1], label=[1, 2]), "holds integers, not bytes"),
        (example(image=[PNG], label=[1, 2])[:-9], "not a serialized tf.Example"),
        (JPEG, "not a serialized tf.Example"),
    ):
        # Its message quotes the request, which need not be text.
        with pytest.raises((tf.errors.InvalidArgumentError, UnicodeDecodeError)):
            function([request])
        with pytest.raises(RunError, match=cause):
            session.run([request])

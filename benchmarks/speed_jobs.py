"""Jobs to time: a source to convert, its inputs, and the peers that give equivalent pixels."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

import halfpixel
from benchmarks import speed_runners as runners
from benchmarks.speed_runners import tf
from halfpixel._verify.photos import photograph
from tests.support.resizing import noise
from tests.support.tflite_models import ModelWriter, smooth_inputs

ORT_FIRST, ORT_LAST, TF, LITERT, OPENCV = PEERS = ["Resize, first", "Resize, last", "TF", "LiteRT", "OpenCV"]
_OPENCV_CHANNELS = 128

# By TensorFlow's method and antialiasing: onnxruntime's attributes and OpenCV's flag, where they have it.
_SAME_PIXELS = {
    ("bilinear", False): ({"mode": "linear"}, cv2.INTER_LINEAR),
    ("bilinear", True): ({"mode": "linear", "antialias": 1, "exclude_outside": 1}, None),
    ("nearest", False): ({"mode": "nearest", "nearest_mode": "round_prefer_ceil"}, cv2.INTER_NEAREST_EXACT),
    ("bicubic", False): ({"mode": "cubic", "cubic_coeff_a": -0.5, "exclude_outside": 1}, None),
    ("area", False): (None, cv2.INTER_AREA),
    ("lanczos3", True): (None, None),
}


@dataclass
class Job:
    convert: Callable  # Takes `exact`, and gives an ONNX model.
    arrays: list
    peers: dict = field(default_factory=dict)
    decodes: bool = False
    has_floor: bool = True  # False if the job skips most of its input, so that reading it all is no bound.


def _image(shape, dtype):
    return runners.aligned(noise(shape, dtype))


def _resize_job(convert, image, size, peers, reads_all=False, array=None):
    has_floor = reads_all or image.shape[1] <= 2 * size[0]
    return Job(convert, [image if array is None else array], peers, has_floor=has_floor)


def _converter(source):
    def convert(exact):
        if not isinstance(source, bytes):
            return halfpixel.convert(source, exact).model
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.tflite")
            path.write_bytes(source)
            return halfpixel.convert(path, exact).model

    return convert


def _traced(function, arrays, open_sides=False):
    shapes = [[len(a), None, None, a.shape[3]] if open_sides else a.shape for a in arrays]
    specs = [tf.TensorSpec(shape, array.dtype) for shape, array in zip(shapes, arrays, strict=True)]
    return _converter(tf.function(function, input_signature=specs))


def _tflite_bilinear(image, size):
    model = ModelWriter()
    source = model.input(image.shape, image.dtype, None if image.dtype.kind == "f" else (0.05, 0))
    shape = [len(image), *size, image.shape[3]]
    model.output(model.op("RESIZE_BILINEAR", [source, np.int32(size)], shape=shape, half_pixel_centers=True))
    return model.to_bytes()


def _resize_peers(image, size, method="bilinear", antialias=False, to_float=False):
    attributes, interpolation = _SAME_PIXELS[method, antialias]
    peers = {}
    if attributes:
        peers[ORT_FIRST] = runners.onnx_resize(image, size, True, to_float, **attributes)
    if attributes and method != "bicubic":  # onnxruntime cannot shrink that way with channels last.
        peers[ORT_LAST] = runners.onnx_resize(image, size, False, to_float, **attributes)
    if (method, antialias, to_float) == ("bilinear", False, False):
        peers[LITERT] = runners.litert(_tflite_bilinear(image, size), image)
    if interpolation is not None and image.shape[3] <= _OPENCV_CHANNELS and image.dtype != np.int8:
        peers[OPENCV] = runners.opencv_resize(list(image), size, interpolation, to_float)
    return peers


def tensorflow_resize(shape, size, method="bilinear", antialias=False, dtype="float32", open_sides=False):
    def resize(image):
        return tf.image.resize(image, size, method, antialias=antialias)

    image = _image(shape, dtype)
    to_float = dtype != "float32" and method != "nearest"
    peers = _resize_peers(image, size, method, antialias, to_float) | {
        TF: runners.tensorflow(resize, [image])
    }
    reads_all = antialias or method == "area"
    return _resize_job(_traced(resize, [image], open_sides), image, size, peers, reads_all)


def channels_first_resize(shape, size, method="bilinear"):
    def resize(planes):
        return tf.transpose(tf.image.resize(tf.transpose(planes, [0, 2, 3, 1]), size, method), [0, 3, 1, 2])

    image, (attributes, interpolation) = _image(shape, "float32"), _SAME_PIXELS[method, False]
    planes = runners.planar(image)
    peers = {
        ORT_FIRST: runners.onnx_resize(image, size, True, **attributes),
        TF: runners.tensorflow(resize, [planes]),
    }
    if interpolation is not None:
        peers[OPENCV] = runners.opencv_resize(list(planes.reshape(-1, *shape[1:3])), size, interpolation)
    return _resize_job(_traced(resize, [planes]), image, size, peers, array=planes)


def tflite_resize(shape, size, dtype="float32"):
    image = _image(shape, dtype)
    return _resize_job(_converter(_tflite_bilinear(image, size)), image, size, _resize_peers(image, size))


def acl_resize(shape, size):
    image = _image(shape, "uint8")
    call = {"op": "NEScale", "inputs": ["image"], "output": "resized", "layout": "NHWC"}
    call |= {"out_height": size[0], "out_width": size[1], "policy": "BILINEAR"}
    call |= {"border_mode": "REPLICATE", "sampling_policy": "CENTER"}
    description = {
        "framework": "acl",
        "version": "20.08",
        "inputs": [{"name": "image", "dtype": "uint8", "shape": list(shape)}],
        "calls": [call],
        "outputs": ["resized"],
    }
    return _resize_job(_converter(description), image, size, _resize_peers(image, size))


def crop_and_resize(shape, count, size):
    def crop(image, boxes, indices):
        return tf.image.crop_and_resize(image, boxes, indices, size)

    boxes = np.sort(np.random.default_rng(0).random((count, 2, 2), np.float32), axis=1).reshape(count, 4)
    arrays = [_image(shape, "float32"), boxes, np.zeros(count, np.int32)]
    return Job(_traced(crop, arrays), arrays, {TF: runners.tensorflow(crop, arrays)})


def decode(extension, size=None):
    """A 1080p photograph's file to pixels, or with `size` to a normalised tensor."""

    def with_tensorflow(file):
        image = (tf.io.decode_png if extension == ".png" else tf.io.decode_jpeg)(file, channels=3)
        return tf.image.resize(image[None], size) / 127.5 - 1 if size else image

    def with_opencv():
        image = cv2.imdecode(file, cv2.IMREAD_COLOR_RGB)
        return cv2.resize(image, size[::-1]).astype(np.float32) / 127.5 - 1 if size else image

    settings = [cv2.IMWRITE_PNG_COMPRESSION, 6] if extension == ".png" else [cv2.IMWRITE_JPEG_QUALITY, 90]
    file = cv2.imencode(extension, photograph()[..., ::-1], settings)[1].ravel()
    source = tf.function(with_tensorflow, input_signature=[tf.TensorSpec([], tf.string)])
    peers = {TF: runners.tensorflow(with_tensorflow, [file.tobytes()]), OPENCV: runners.opencv(with_opencv)}
    return Job(_converter(source), [file], peers, decodes=True, has_floor=False)


def tflite_model(path):
    return Job(_converter(path), smooth_inputs(path.read_bytes()))


def unet(side=256, widths=(16, 32, 64, 128)):
    layers = tf.keras.layers
    tf.keras.utils.set_random_seed(0)
    image = features = tf.keras.Input([side, side, 3], batch_size=1)
    skips = []
    for width in widths[:-1]:
        skips.append(layers.Conv2D(width, 3, padding="same", activation="relu")(features))
        features = layers.MaxPool2D()(skips[-1])
    features = layers.Conv2D(widths[-1], 3, padding="same", activation="relu")(features)
    for skip in reversed(skips):
        joined = layers.Concatenate()([layers.UpSampling2D(interpolation="bilinear")(features), skip])
        features = layers.Conv2D(skip.shape[-1], 3, padding="same", activation="relu")(joined)
    model = tf.keras.Model(image, layers.Conv2D(2, 1)(features))
    return Job(_converter(model), [_image((1, side, side, 3), "float32")])

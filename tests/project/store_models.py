"""Store a converted model of each op, with its input and output, for test_stored_models.py.

python -m tests.project.store_models

Files that exist are never written again: they stand for what users have stored.
"""

import io
import json
from pathlib import Path

import numpy as np
import tensorflow as tf
from PIL import Image, ImageOps

import halfpixel
from halfpixel._formats.descriptions.description import read_mapping
from tests.project.test_stored_models import INSPECTIONS, RECORDS, inspected, with_numbered_record
from tests.support import loaders
from tests.support.frameworks import torch
from tests.support.onnx_models import resize_model
from tests.support.pipelines import calls
from tests.support.pytorch_cases import in_pytorch, module_of, program_of, tied_grid
from tests.support.resizing import assert_equivalent, noise

FOLDER = Path(__file__).parent / "stored"
FLOATS, BYTES = noise([2, 7, 9, 3], "float32"), noise([2, 7, 9, 3], "uint8")
BOXES, BOX_INDICES = np.float32([[0.1, 0.2, 0.9, 0.7], [1.1, 0.8, -0.2, 0.3]]), np.int32([1, 0])


def encoded(image_format, **options):
    file = io.BytesIO()
    Image.fromarray(noise([17, 19, 3], "uint8")).save(file, image_format, **options)
    return file.getvalue()


def crops(method):
    return lambda image, boxes, indices: tf.image.crop_and_resize(image, boxes, indices, [4, 5], method, -1)


def glimpses(image, offsets):
    return tf.image.extract_glimpse(image, [4, 5], offsets, centered=False, normalized=False, noise="zero")


def decoded(dtype):
    return lambda file: tf.io.decode_image(file, 3, dtype, expand_animations=False)


# Op: (function, inputs)
FUNCTIONS = {
    "ResizeNearest": (lambda image: tf.image.resize(image, [11, 4], "nearest"), [BYTES]),
    "ResizeBilinear": (lambda image: tf.image.resize(image, [11, 4]), [BYTES]),
    "ResizeSeparable": (lambda image: tf.image.resize(image, [3, 4], "area"), [FLOATS]),
    "CropAndResizeBilinear": (crops("bilinear"), [FLOATS, BOXES, BOX_INDICES]),
    "CropAndResizeNearest": (crops("nearest"), [FLOATS, BOXES, BOX_INDICES]),
    "CropWindows": (glimpses, [FLOATS, np.float32([[1, 2], [5, -1]])]),
    "DecodeUint8": (decoded(tf.uint8), [encoded("JPEG")]),
    "DecodeUint16": (decoded(tf.uint16), [encoded("PNG")]),
    "DecodeFloat32": (decoded(tf.float32), [encoded("GIF")]),
    "DecodeWindow": (lambda file: tf.io.decode_and_crop_jpeg(file, [2, 3, 9, 8], 3), [encoded("JPEG")]),
    "JpegShape": (tf.io.extract_jpeg_shape, [encoded("JPEG")]),
    "FileHead": (tf.io.is_jpeg, [encoded("JPEG")]),
}


def feature(dtype):
    """Of an Example, with a string as its bytes."""

    def read(request):
        values = tf.io.parse_single_example(request, {dtype: tf.io.FixedLenFeature([2], dtype)})[dtype]
        return tf.io.decode_raw(values, tf.uint8) if dtype == "string" else values

    return read


_EXAMPLE = tf.train.Example()
_EXAMPLE.features.feature["string"].bytes_list.value.extend([b"a\0c", b"\xffyz"])
_EXAMPLE.features.feature["float32"].float_list.value.extend([0.1, -7])
_EXAMPLE.features.feature["int64"].int64_list.value.extend([-3, 2**40])
# These have no .tflite form. Op: (function, request)
REQUESTS = {
    "DecodeBase64": (lambda text: tf.io.decode_raw(tf.io.decode_base64(text), tf.uint8), b"_-8AQUI"),
    "DecodeRaw": (lambda text: tf.io.decode_raw(text, tf.uint8), b"\xff\0ab\0"),
    "ExampleCounts": (feature("int64"), _EXAMPLE.SerializeToString()),
    **{
        f"Example{x.title()}": (feature(x), _EXAMPLE.SerializeToString())
        for x in ("string", "float32", "int64")
    },
}

_SIZE = {"out_height": 4, "out_width": 13}
_SCALE = {"op": "NEScale", "layout": "NHWC", "policy": "BILINEAR", "constant_border_value": 9, **_SIZE}
_AREA = {**_SCALE, "layout": "NCHW", "policy": "AREA", "out_width": 2}
# Op: (framework, call, inputs)
CALLS = {
    "ResizeBilinearBordered": ("acl", {**_SCALE, "border_mode": "CONSTANT"}, [FLOATS]),
    "ResizeBilinearInteger": ("acl", {**_SCALE, "border_mode": "REPLICATE"}, [BYTES]),
    "ResizeBilinearIntegerBordered": ("acl", {**_SCALE, "border_mode": "CONSTANT"}, [BYTES]),
    "ResizeWindowMean": ("acl", {**_AREA, "border_mode": "REPLICATE"}, [BYTES]),
    "SnappedCrop": ("acl", {"op": "NECropKernel", "crop_box_ind": 1}, [BYTES, BOXES, BOX_INDICES]),
    "SnappedCropBilinear": ("acl", {"op": "NECropResize", **_SIZE}, [BYTES, BOXES, BOX_INDICES]),
    "SnappedCropNearest": (
        "acl",
        {"op": "NECropResize", "method": "NEAREST_NEIGHBOR", **_SIZE},
        [BYTES, BOXES, BOX_INDICES],
    ),
    "CastHalfAway": ("armnn", {"op": "ResizeBilinear", "layout": "NHWC", **_SIZE}, [FLOATS.astype("f2")]),
}


_TURNED = Image.Exif()
_TURNED[274] = 6
# Op: (Pillow's calls, file)
LOADS = {"LoadImage": ([{"op": "open"}, *loaders.pillow_calls("turn", "RGB")], encoded("JPEG", exif=_TURNED))}


_SMALL = {"dsize": [13, 4]}
# Op: (framework, call)
BYTE_RESIZES = {
    "ResizeFixedPoint": ("pillow", {"op": "resize", "size": [13, 4]}),
    "ResizeMeanFixedPoint": ("pillow", {"op": "reduce", "factor": 3}),
    "ResizeFixedPointWide": ("opencv", {"op": "resize", **_SMALL}),
    "ResizeSeparableRounded": ("opencv", {"op": "resize", "interpolation": "CUBIC", **_SMALL}),
    "ResizeMeanRounded": ("opencv", {"op": "resize", "interpolation": "AREA", "dsize": [3, 7]}),
}
# An op that only .tflite files hold: (framework, call)
OF_TFLITE = {"Float64": ("pillow", {"op": "resize", "size": [13, 4], "resample": "LANCZOS"})}


_SCALED = {"op": "Cast", "dtype": "float32", "scale": 0.5}
_WINDOW = [{"op": "resize", "size": [13, 6]}, {"op": "crop", "box": [2, -1, 9, 4]}, _SCALED]
_FLOATS = {"op": "ResizeBilinear", "inputs": "image", "size": [9, 7], "half_pixel_centers": True}
# Op: (description, input)
FUSED = {
    "FusedUint8": (calls("pillow", *_WINDOW), BYTES[0]),
    "FusedFile": (
        calls("pillow", *LOADS["LoadImage"][0], *_WINDOW),
        np.frombuffer(LOADS["LoadImage"][1], np.uint8),
    ),
    "FusedFloat32": (
        calls("tensorflow", _FLOATS)
        | {"inputs": [{"name": "image", "dtype": "float32", "shape": [None] * 4}]},
        FLOATS,
    ),
}


def warp(mode, padding):
    return lambda image, grid: torch.nn.functional.grid_sample(image, grid, mode, padding, False)


def volume(mode):
    return lambda image: torch.nn.functional.interpolate(image, (3, 11, 4), mode=mode)


_GRID = tied_grid((2, 4, 5), FLOATS.shape[2:], corners=False)
# Op: (function of PyTorch's, inputs)
MODULES = {
    "WarpNearest": (warp("nearest", "reflection"), [FLOATS, _GRID]),
    "WarpBilinear": (warp("bilinear", "zeros"), [FLOATS, _GRID]),
    "WarpBicubic": (warp("bicubic", "border"), [FLOATS, _GRID]),
    "ResizeVolume": (volume("trilinear"), [FLOATS[None]]),
    "ResizeVolumeNearest": (volume("nearest-exact"), [BYTES[None]]),
}


def _constant_crop():
    function = tf.function(lambda image: crops("bilinear")(image, BOXES[:1], [0]))
    return function.get_concrete_function(tf.TensorSpec(FLOATS[:1].shape, name="image"))


# The keys of the record that no op's model above sets. Key: (makes the source, options, input)
RECORD_KEYS = {
    "kernels": (
        lambda: resize_model(FLOATS.shape, sizes=[2, 7, 4, 5], mode="linear"),
        {"like": "onnx"},
        FLOATS,
    ),
    "factors": (
        lambda: resize_model([2, 7, "h", "w"], scales=[1, 1, 2, 3], mode="linear"),
        {"like": "pytorch"},
        FLOATS,
    ),
    "placement": (_constant_crop, {}, FLOATS[:1]),
}


def store_arrays(op, inputs, output):
    arrays = [np.frombuffer(x, np.uint8) if isinstance(x, bytes) else x for x in inputs]
    np.savez_compressed(FOLDER / f"{op}.npz", *arrays, output=output)


def store_function(op, function, inputs, targets=("onnx", "tflite")):
    specs = [tf.TensorSpec.from_tensor(tf.constant(x), f"input_{i}") for i, x in enumerate(inputs)]
    source = tf.function(lambda *tensors: function(*tensors)).get_concrete_function(*specs)
    for target in targets:
        halfpixel.convert(source, exact=True, to=target).save(FOLDER / f"{op}.{target}")
    store_arrays(op, inputs, function(*map(tf.constant, inputs)).numpy())


def store_request(op, function, request):
    store_function(op, function, [request], ["onnx"])


def store_call(op, framework, call, inputs):
    tensors = [{"name": f"input_{i}", "dtype": x.dtype.name, "shape": x.shape} for i, x in enumerate(inputs)]
    call = {**call, "inputs": [tensor["name"] for tensor in tensors], "output": "result"}
    description = {"framework": framework, "version": "20.08", "inputs": tensors, "calls": [call]}
    (FOLDER / f"{op}.json").write_text(json.dumps(description) + "\n", encoding="utf-8")
    result = halfpixel.convert(FOLDER / f"{op}.json", exact=True)
    result.save(FOLDER / f"{op}.onnx")
    # tests/arm holds these kernels to the libraries' recorded bits.
    store_arrays(op, inputs, halfpixel.session(result).run(inputs)[0])


def store_module(op, function, inputs):
    result = halfpixel.convert(program_of(module_of(function), inputs), exact=True)
    result.save(FOLDER / f"{op}.onnx")
    (output,) = halfpixel.session(result).run(inputs)
    # PyTorch's last bits depend on the processor.
    assert_equivalent(output, in_pytorch(function, *inputs), inputs[0], interpolates="Nearest" not in op)
    store_arrays(op, inputs, output)


def store_load(op, steps, file):
    source = loaders.description("pillow", *steps)
    (FOLDER / f"{op}.json").write_text(json.dumps(source) + "\n", encoding="utf-8")
    halfpixel.convert(source, exact=True).save(FOLDER / f"{op}.onnx")
    store_arrays(op, [file], np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(file))).convert("RGB")))


def store_byte_resize(op, framework, call):
    source, shapes = {"framework": framework, "calls": [call]}, {"image": BYTES[0].shape}
    halfpixel.convert(source, exact=True, to="tflite").save(FOLDER / f"{op}.tflite")
    if op not in OF_TFLITE:
        (FOLDER / f"{op}.json").write_text(json.dumps(source) + "\n", encoding="utf-8")
        halfpixel.convert(source, exact=True, shapes=shapes).save(FOLDER / f"{op}.onnx")
    store_arrays(op, [BYTES[0]], read_mapping(source).entries[0].call.run(BYTES[0]))


def store_fused(op, source, image):
    conversion = halfpixel.convert(source, exact=True)
    assert halfpixel.verify(source, conversion, [image], exact=True)
    (FOLDER / f"{op}.json").write_text(json.dumps(source) + "\n", encoding="utf-8")
    conversion.save(FOLDER / f"{op}.onnx")
    store_arrays(op, [image], halfpixel.session(conversion).run(image)[0])


def store_record(key, make, options, image):
    source = make()
    conversion = halfpixel.convert(source, exact=True, **options)
    assert halfpixel.verify(source, conversion, [image], **options)
    conversion.save(FOLDER / f"{key}.onnx")
    store_arrays(key, [image], halfpixel.session(conversion).run(image)[0])


def store_inspections():
    pins = json.loads(INSPECTIONS.read_text(encoding="utf-8")) if INSPECTIONS.exists() else {}
    pins = {path.stem: inspected(path) for path in with_numbered_record()} | pins
    lines = (f"{json.dumps(name)}: {json.dumps(pin)}" for name, pin in pins.items())
    INSPECTIONS.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    RECORDS.mkdir(parents=True, exist_ok=True)
    for store, table in (
        (store_function, FUNCTIONS),
        (store_request, REQUESTS),
        (store_call, CALLS),
        (store_module, MODULES),
        (store_load, LOADS),
        (store_fused, FUSED),
        (store_byte_resize, BYTE_RESIZES | OF_TFLITE),
        (store_record, {f"{RECORDS.name}/{key}": entry for key, entry in RECORD_KEYS.items()}),
    ):
        for name, entry in table.items():
            if not (FOLDER / f"{name}.npz").exists():
                store(name, *entry)
    store_inspections()

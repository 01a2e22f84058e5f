"""The sources of the models that release_models.py stores. Importing this module imports no framework."""

import io
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from tests.support.tflite_models import ModelWriter

NHWC, NCHW = (1, 7, 10, 2), (1, 2, 7, 10)
ANY_NHWC, ANY_NCHW = (None, None, None, 2), (None, 2, None, None)
SIZE = (11, 6)
BOXES = [np.float32([[0.1, 0.2, 0.9, 0.7], [1.1, 0.8, -0.2, 0.3]]), np.int32([0, 0])]
QUANTIZATION = {"input_scale": 0.1, "input_offset": 3, "output_scale": 0.13, "output_offset": 7}
# The last word of a case's name, where that is an option of `convert`.
MODES = {"exact": {"exact": True}, "inline": {"inline": True}}


@dataclass
class Case:
    """`source` is a call description, the bytes of a .tflite file, or a function of `tf` and the inputs."""

    source: object
    inputs: list
    # The first input's shape in a TensorFlow signature.
    declared: tuple | None = None
    options: dict = field(default_factory=dict)
    # Converted to .tflite first, and that file to ONNX.
    by_way_of_tflite: bool = False

    def traced(self, tf):
        specs = [tf.TensorSpec.from_tensor(tf.constant(x), f"input_{i}") for i, x in enumerate(self.inputs)]
        if self.declared:
            specs[0] = tf.TensorSpec(self.declared, specs[0].dtype, specs[0].name)
        function = tf.function(lambda *inputs: self.source(tf, *inputs), autograph=False)
        return function.get_concrete_function(*specs)


def noise(shape, dtype="float32"):
    """It repeats after 997 values, so that a long image compresses."""
    low, high = (0, 255) if np.dtype(dtype).kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.resize(np.random.default_rng(0).uniform(low, high, 997), shape).astype(dtype)


def image(shape, dtype="float32"):
    """Noise, with a dynamic batch as 1 and any other dynamic dimension as 7 or 10."""
    lengths = iter((7, 10))
    batch = [shape[0] or 1] if len(shape) > 3 else []
    return noise([*batch, *(length or next(lengths) for length in shape[len(batch) :])], dtype)


def call(framework, op, shape=NHWC, dtype="float32", others=(), version=None, **arguments):
    shapes = [shape, *(other.shape for other in others)]
    inputs = [image(shape, dtype), *others]
    tensors = [
        {"name": f"input_{i}", "dtype": inputs[i].dtype.name, "shape": list(each)}
        for i, each in enumerate(shapes)
    ]
    operands = [tensor["name"] for tensor in tensors if tensor["name"] not in arguments.values()]
    calls = [{"op": op, "inputs": operands, "output": "result", **arguments}]
    stated = {"version": version} if version else {}
    return Case({"framework": framework, **stated, "inputs": tensors, "calls": calls}, inputs)


def then(case, op, **arguments):
    case.source["calls"].append({"op": op, "inputs": ["result"], "output": "second", **arguments})
    return case


def _onnx():
    def resize(shape=NCHW, dtype="float32", mode="linear", coordinates="half_pixel", **arguments):
        arguments["coordinate_transformation_mode"] = coordinates
        return call("onnx", "Resize", shape, dtype, mode=mode, **arguments)

    sized, region = {"sizes": SIZE, "axes": [2, 3]}, {"coordinates": "tf_crop_and_resize"}
    region |= {"roi": [0.1, 0.2, 0.8, 0.9], "extrapolation_value": 9.5}
    return {
        "linear": resize(sizes=[1, 2, *SIZE]),
        "nearest-exact": resize(mode="nearest", **sized),
        "nearest-scales-dynamic": resize(ANY_NCHW, mode="nearest", scales=[1, 1, 1.7, 0.6]),
        "retired-mode-exact": resize(
            NCHW, "int32", "nearest", "tf_half_pixel_for_nn", nearest_mode="ceil", **sized
        ),
        "symmetric-scales-exact": resize(NHWC, coordinates="half_pixel_symmetric", scales=[1, 1.5, 0.65, 1]),
        "whole-scales-dynamic-exact": resize(ANY_NCHW, "uint8", scales=[2, 3], axes=[-1, -2]),
        "scales-keep-shape-exact": resize(scales=[1, 1, 1.05, 1.05]),
        "lone-output-exact": resize(coordinates="pytorch_half_pixel", sizes=[1, 2, 1, 6]),
        "cubic-exact": resize(mode="cubic", cubic_coeff_a=-0.5, exclude_outside=1, **sized),
        "antialias-corners-exact": resize(coordinates="align_corners", antialias=1, **sized),
        "antialias-two-passes-exact": resize(NCHW, "uint8", "cubic", antialias=1, **sized),
        "roi-nearest-exact": resize(mode="nearest", **region, **sized),
        "roi-exact": resize(**region, **sized),
        "roi-antialias-dynamic": resize(ANY_NCHW, antialias=1, **region, **sized),
        "not-larger-exact": resize(keep_aspect_ratio_policy="not_larger", **sized),
        "not-smaller-rank-3-exact": resize(
            (7, 10, 2), sizes=[4, 9], axes=[1, 0], keep_aspect_ratio_policy="not_smaller"
        ),
        "rank-2-exact": resize((7, 10), coordinates="asymmetric", scales=[0.6, 1.35]),
        "rank-5-exact": resize((1, 7, 2, 10, 1), scales=[1, 0.6, 1, 1.35, 1]),
    }


def _tensorflow_calls():
    def resize(op, shape=NHWC, dtype="float32", **arguments):
        return call("tensorflow", op, shape, dtype, size=SIZE, **arguments)

    def crop(**arguments):
        return call("tensorflow", "CropAndResize", crop_size=(4, 5), extrapolation_value=-1, **arguments)

    placed, box = {"scale": [1.7, 0.45], "translation": [2.3, -1.1]}, [[0.1, -0.2, 0.9, 0.7]]
    return {
        "bilinear": resize("ResizeBilinear", half_pixel_centers=True),
        "bilinear-uint8-exact": resize("ResizeBilinear", dtype="uint8"),
        "nearest-dynamic": resize("ResizeNearestNeighbor", ANY_NHWC, "int16", align_corners=True),
        "bicubic-inline": resize("ResizeBicubic", align_corners=True),
        "bicubic-dynamic-exact": resize("ResizeBicubic", ANY_NHWC, half_pixel_centers=True),
        "two-ops": then(resize("ResizeArea"), "ResizeBicubic", size=(5, 9)),
        "own-op-then-resize": then(resize("ResizeArea", align_corners=True), "ResizeBilinear", size=(5, 9)),
        "filling-lanczos": resize("ScaleAndTranslate", kernel_type="lanczos5"),
        "filling-box-dynamic": resize("ScaleAndTranslate", ANY_NHWC, kernel_type="box"),
        "placed-gaussian": resize("ScaleAndTranslate", kernel_type="gaussian", **placed),
        "placed-mitchell-dynamic-inline": resize(
            "ScaleAndTranslate", ANY_NHWC, kernel_type="mitchellcubic", antialias=False, **placed
        ),
        "boxes": crop(others=BOXES),
        "boxes-nearest-dynamic-inline": crop(shape=ANY_NHWC, others=BOXES, method="nearest"),
        "constant-box": crop(boxes=box),
        "constant-box-exact": crop(boxes=box),
        "constant-box-nearest-exact": crop(boxes=box, method="nearest"),
    }


def _encoded(image_format):
    file = io.BytesIO()
    Image.fromarray(noise([9, 11, 3], "uint8")).save(file, image_format)
    return file.getvalue()


def _tensorflow_functions():
    def placed(tf, x, scale, translation):
        return tf.raw_ops.ScaleAndTranslate(
            images=x, size=SIZE, scale=scale, translation=translation, kernel_type="keyscubic"
        )

    def glimpse(op, **flags):
        return lambda tf, x, offsets=((0.2, -0.3),): getattr(tf.raw_ops, op)(
            input=x, size=[4, 5], offsets=offsets, noise="zero", uniform_noise=False, **flags
        )

    def nan_fill(tf, x, boxes, indices):
        return tf.image.crop_and_resize(x, boxes, indices, [4, 5], extrapolation_value=np.nan)

    def constant_box(tf, x):
        return tf.image.crop_and_resize(x, [[0.1, -0.2, 0.9, 0.7]], [0], [4, 5], "nearest")

    def antialiased(tf, x, size=SIZE):
        return tf.image.resize(x, size, antialias=True)

    def doubled(tf, x):
        return tf.image.resize(x, tf.shape(x)[1:3] * 2, "bicubic")

    def loop(tf, x):
        return tf.map_fn(lambda one: tf.image.resize(one, SIZE, "area"), x)

    def jpeg_options(tf, file):
        return tf.io.decode_jpeg(file, 1, 2, False, True, 0.5, "INTEGER_ACCURATE")

    def decoded_and_resized(tf, file):
        return tf.image.resize(tf.io.decode_image(file, 3, expand_animations=False), SIZE, "area")

    x, jpeg, png = noise(NHWC), _encoded("JPEG"), _encoded("PNG")
    scale, translation, offsets = np.float32([1.3, 0.37]), np.float32([-1.5, 2.25]), np.float32([[1, 2]])
    corner = glimpse("ExtractGlimpseV2", centered=False, normalized=False)
    onward = {"by_way_of_tflite": True}
    return {
        "run-time-placement": Case(placed, [x, scale, translation]),
        "run-time-translation-exact": Case(lambda tf, x, at: placed(tf, x, scale, at), [x, translation]),
        "antialias-exact": Case(antialiased, [x]),
        "antialias-run-time-size": Case(antialiased, [x, np.int32(SIZE)], ANY_NHWC),
        "doubled-dynamic": Case(doubled, [x], ANY_NHWC),
        "loop": Case(loop, [noise((2, 7, 10, 2))]),
        "nan-fill": Case(nan_fill, [x, *BOXES]),
        "glimpse-corner-dynamic": Case(corner, [x, offsets], ANY_NHWC),
        "glimpse-constant-exact": Case(glimpse("ExtractGlimpseV2"), [x]),
        "glimpse-first-version-inline": Case(glimpse("ExtractGlimpse", normalized=False), [x, offsets]),
        "decode-jpeg": Case(jpeg_options, [jpeg]),
        "decode-png": Case(lambda tf, file: tf.io.decode_png(file, 1, tf.uint16), [png]),
        "decode-gif": Case(lambda tf, file: tf.io.decode_gif(file), [_encoded("GIF")]),
        "decode-bmp": Case(lambda tf, file: tf.io.decode_bmp(file), [_encoded("BMP")]),
        "decode-image": Case(lambda tf, file: tf.io.decode_image(file, dtype=tf.float32), [png]),
        "decode-window": Case(lambda tf, file: tf.io.decode_and_crop_jpeg(file, [2, 3, 5, 6], 3), [jpeg]),
        "decode-then-resize": Case(decoded_and_resized, [jpeg]),
        "jpeg-shape": Case(lambda tf, file: tf.io.extract_jpeg_shape(file), [jpeg]),
        "is-jpeg": Case(lambda tf, file: tf.io.is_jpeg(file), [jpeg]),
        "onward-antialias": Case(antialiased, [x], **onward),
        "onward-doubled-dynamic": Case(doubled, [x], ANY_NHWC, **onward),
        "onward-constant-box-exact": Case(constant_box, [x], **onward),
        "onward-glimpse": Case(corner, [x, offsets], **onward),
        "onward-decode-then-resize": Case(decoded_and_resized, [jpeg], **onward),
    }


def _tflite():
    def file(op, dtype, shape=NHWC, stored=True, scales=(0.5, 0.5), as_armnn=False, **flags):
        before, after = (None if dtype == "float32" or not scale else (scale, 0) for scale in scales)
        model, inputs, size = ModelWriter(), [image(shape, dtype)], np.int32(SIZE)
        pixels = model.input(shape, dtype, before, "image")
        if not stored:
            inputs.append(size)
            size = model.input([2], "int32", name="size")
        resized = [shape[0], *(SIZE if stored else (None, None)), shape[3]]
        flags = {"align_corners": False, **flags}
        model.output(model.op(op, [pixels, size], shape=resized, quantization=after, name="resized", **flags))
        return Case(model.to_bytes(), inputs, options={"as_armnn": True} if as_armnn else {})

    bilinear, nearest = "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"
    centers, corners = {"half_pixel_centers": True}, {"align_corners": True}
    return {
        "float32-exact": file(bilinear, "float32", **centers),
        "uint8-computed-size": file(bilinear, "uint8", stored=False, **centers),
        "int8": file(bilinear, "int8", **centers),
        "int8-exact": file(bilinear, "int8", **centers),
        "int8-dynamic": file(bilinear, "int8", ANY_NHWC, **centers),
        "int8-computed-size": file(bilinear, "int8", stored=False, **centers),
        "int8-requantized": file(bilinear, "int8", scales=(0.5, 0.25), **centers),
        "int8-without-scale-dynamic": file(bilinear, "int8", ANY_NHWC, scales=(None, None)),
        "int8-too-long-for-resize": file(bilinear, "int8", (1, 2, 70001, 1), **centers),
        "int16-dynamic": file(bilinear, "int16", ANY_NHWC, **corners),
        "nearest-uint8-dynamic": file(nearest, "uint8", ANY_NHWC),
        "nearest-uint8-dynamic-exact": file(nearest, "uint8", ANY_NHWC),
        "nearest-int8-computed-size-inline": file(nearest, "int8", stored=False),
        "nearest-both-flags-exact": file(nearest, "int16", **centers, **corners),
        "as-armnn-exact": file(bilinear, "uint8", scales=(0.5, 0.25), as_armnn=True, **centers),
        "as-armnn-nearest-exact": file(nearest, "float32", as_armnn=True, **corners),
        "call-uint8-exact": call("tflite", bilinear, dtype="uint8", size=SIZE, **corners),
        "call-nearest-dynamic": call("tflite", nearest, ANY_NHWC, size=SIZE, **centers),
    }


def _armnn():
    def resize(op, shape=NCHW, dtype="float32", **arguments):
        return call("armnn", op, shape, dtype, out_height=SIZE[0], out_width=SIZE[1], **arguments)

    quantized, last = {"quantization": QUANTIZATION}, {"layout": "NHWC"}
    return {
        "bilinear-quantized": resize("ResizeBilinear", NCHW, "uint8", **quantized),
        "bilinear-int16-exact": resize("ResizeBilinear", NCHW, "int16", align_corners=True, **quantized),
        "float16-exact": resize("ResizeBilinear", NHWC, "float16", **last),
        "float16-later-exact": resize("Resize", NCHW, "float16", version="22.05", method="Bilinear"),
        "nearest-quantized-dynamic": resize("Resize", ANY_NCHW, "int8", half_pixel_centers=True, **quantized),
        "accelerated-exact": resize("ResizeBilinear", NHWC, "uint8", backend="CpuAcc", **last, **quantized),
    }


def _acl():
    def scale(policy, border, shape=NCHW, dtype="uint8", version="20.08", size=SIZE, **arguments):
        arguments |= {"policy": policy, "border_mode": border, "out_height": size[0], "out_width": size[1]}
        return call("acl", "NEScale", shape, dtype, version=version, **arguments)

    def crop(op, dtype="uint8", version="20.08", **arguments):
        return call("acl", op, NHWC, dtype, BOXES, version, extrapolation_value=3, **arguments)

    nine, top_left = {"constant_border_value": 9}, {"sampling_policy": "TOP_LEFT"}
    newest, size = {"version": "24.02.1", "layout": "NHWC"}, {"out_height": 4, "out_width": 9}
    return {
        "bordered": scale("BILINEAR", "CONSTANT", dtype="float32", use_padding=False, **nine),
        "bordered-quantized-dynamic": scale(
            "BILINEAR", "CONSTANT", ANY_NCHW, quantization=QUANTIZATION, **nine
        ),
        "undefined-border-inline": scale("BILINEAR", "UNDEFINED", dtype="int16", version="18.05"),
        "newest-int8-exact": scale("BILINEAR", "REPLICATE", NHWC, "int8", **newest),
        "nearest-quantized-exact": scale(
            "NEAREST_NEIGHBOR", "REPLICATE", quantization=QUANTIZATION, align_corners=True, **top_left
        ),
        "area-shrinks": scale("AREA", "REPLICATE", size=(3, 4), **top_left),
        "area-shrinks-and-grows-exact": scale("AREA", "CONSTANT", **nine),
        "area-grows-exact": scale("AREA", "REPLICATE", size=(9, 13)),
        "area-dynamic-inline": scale("AREA", "UNDEFINED", ANY_NCHW, version="18.05"),
        "area-cannot-shrink-dynamic": scale("AREA", "REPLICATE", ANY_NCHW, version="24.02.1", size=(9, 13)),
        "crop": crop("NECropKernel", crop_box_ind=1),
        "crop-resize-exact": crop("NECropResize", "float32", "24.02.1", **size),
        "crop-resize-nearest": crop("NECropResize", method="NEAREST_NEIGHBOR", **size),
    }


def _mpsgraph():
    def resize(op, shape=NHWC, dtype="float32", layout="NHWC", size=SIZE, **arguments):
        return call("mpsgraph", op, shape, dtype, layout=layout, size=size, **arguments)

    placement = [1.7, 0.6, 0.25, -0.5]
    return {
        "bilinear-exact": resize("resizeBilinear", NCHW, layout="NCHW", centerResult=True),
        "nearest-ties-exact": resize("resizeNearest", nearestRoundingMode="roundToOdd", alignCorners=True),
        "nearest-rank-3-dynamic": resize("resize", (None, None, 2), "uint8", "HWC", mode="nearest"),
        "scale-offset": resize("resizeBilinear", dtype="float16", scaleOffset=placement),
        "run-time-scale-offset": resize(
            "resizeNearest", others=[np.float32(placement)], scaleOffsetTensor="input_1"
        ),
        "run-time-offset": resize(
            "resizeBilinear", others=[np.float32(placement[2:])], scale=placement[:2], offsetTensor="input_1"
        ),
        "rank-5-exact": resize("resizeBilinear", (1, 7, 2, 10, 1), layout=None, size=(1, 11, 2, 6, 1)),
    }


def _pytorch():
    def interpolate(mode, shape=NCHW, dtype="float32", **arguments):
        return call("pytorch", "interpolate", shape, dtype, mode=mode, **arguments)

    factors = {"scale_factor": [1.7, 0.6]}
    return {
        "nearest-small-exact": interpolate("nearest", scale_factor=[2.05, 1.05]),
        "nearest-large-exact": interpolate("nearest", (1, 1, 2, 9), "uint8", scale_factor=[1.3, 14.3]),
        "centered-large-exact": interpolate("nearest-exact", (1, 1, 2, 9), "uint8", size=[2, 141]),
        "centered-under-if": interpolate("nearest-exact", ANY_NCHW, **factors),
        "bilinear-channels-last-exact": interpolate("bilinear", NHWC, layout="NHWC", **factors),
        "recomputed-dynamic-exact": interpolate("bicubic", ANY_NCHW, recompute_scale_factor=True, **factors),
        "antialias-corners": interpolate("bilinear", size=SIZE, antialias=True, align_corners=True),
        "two-passes-exact": interpolate("bicubic", dtype="uint8", **factors),
        "area": interpolate("area", size=SIZE),
    }


def _opencv():
    def resize(interpolation, shape=(7, 10, 2), dtype="uint8", **arguments):
        return call("opencv", "resize", shape, dtype, interpolation=interpolation, **arguments)

    size, dynamic = {"dsize": SIZE[::-1]}, (None, None, 2)
    return {
        "area-shrinks": resize("AREA", dsize=(6, 4)),
        "area-grows": resize("AREA", (7, 10), "float32", **size),
        "area-under-if": resize("AREA", dynamic, **size),
        "factors-keep-size-exact": resize("CUBIC", fx=1.04, fy=0.97),
        "factors-under-if": resize("LINEAR", dynamic, "float32", fx=1.3, fy=0.7),
        "lanczos-channels-first": resize("LANCZOS4", (2, 7, 10), layout="CHW", fx=0.45, fy=1.7),
        "fixed-point-exact": resize("LINEAR_EXACT", **size),
        "centered-nearest-dynamic": resize("NEAREST_EXACT", dynamic, **size),
        "centered-nearest-4-exact": resize("NEAREST_EXACT", version="4", **size),
    }


def _pillow():
    def resize(resample, shape=(7, 10, 3), dtype="uint8", size=(6, 11), **arguments):
        return call("pillow", "resize", shape, dtype, resample=resample, size=size, **arguments)

    return {
        "palette-exact": resize("BICUBIC", (7, 10), mode="P"),
        "box": resize("BOX"),
        "hamming": resize("HAMMING", (7, 10), "float32"),
        "columns-first": resize("LANCZOS"),
        "rows-first-exact": resize("BICUBIC", size=(13, 4)),
        "version-11-exact": resize("BICUBIC", size=(13, 4), version="11"),
        "passes-under-if": resize("LANCZOS", (None, None, 3), version="12"),
    }


CASES = {
    f"{framework}-{name}": case
    for framework, cases in (
        ("onnx", _onnx()),
        ("tensorflow", _tensorflow_calls()),
        ("tensorflow", _tensorflow_functions()),
        ("tflite", _tflite()),
        ("armnn", _armnn()),
        ("acl", _acl()),
        ("mpsgraph", _mpsgraph()),
        ("pytorch", _pytorch()),
        ("opencv", _opencv()),
        ("pillow", _pillow()),
    )
    for name, case in cases.items()
}


def options_of(name):
    return {**MODES.get(name.rpartition("-")[2], {}), **CASES[name].options}

"""Images, small networks and comparisons for the tests of pipelines."""

import io

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

import halfpixel
from tests.support.tflite_models import ModelWriter
from tests.support.training_libraries import installed_version

# Portrait, landscape, square, tiny, and sides whose halves and thirds tie.
SIZES = [(67, 45), (45, 68), (50, 50), (3, 5), (31, 94), (97, 32)]
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
UNIT = {"op": "Cast", "dtype": "float32", "scale": 1 / 255}
CLASSIFIER = {
    "framework": "torchvision",
    **installed_version("torchvision"),
    "calls": [
        {"op": "Resize", "size": 18},
        {"op": "CenterCrop", "size": 16},
        {"op": "ToTensor"},
        {"op": "Normalize", "mean": MEAN, "std": STD},
    ],
}


def calls(framework, *entries):
    return {"framework": framework, "calls": list(entries)}


def processor(name, **keys):
    return {"image_processor_type": name, **keys}


# Between them they have every step and size rule. Other tests hold those to the live libraries.
PIPELINES = {
    "classifier": CLASSIFIER,
    "letterbox": calls(
        "opencv", {"op": "letterbox", "size": 24, "value": [1, 2, 3], "scale_output": "scale"}, UNIT
    ),
    "detr": processor("DetrImageProcessorFast", size=20, max_size=30, pad_size=32),
    "sam": processor("SamImageProcessor", size={"longest_edge": 30}, pad_size=32, resample=1),
    "dpt": processor("DPTImageProcessor", size=42, keep_aspect_ratio=True, ensure_multiple_of=2, resample=0),
    "efficientnet": processor("EfficientNetImageProcessor", size=9, rescale_factor=0.0123),
    "gap": calls(
        "pillow", {"op": "resize", "size": [7, 6], "reducing_gap": 2}, {"op": "convert", "mode": "L"}
    ),
    "box": calls(
        "pillow", {"op": "convert", "mode": "RGBA"}, {"op": "resize", "size": [7, 6], "box": [0.5, 0, 4, 3]}
    ),
    "tensors": calls(
        "torchvision", {"op": "ToImage"}, {"op": "Resize", "size": 9}, {"op": "CenterCrop", "size": 11}
    ),
    "floats": calls("torchvision", {"op": "ToTensor"}, {"op": "Resize", "size": 9}),
    "borders": calls(
        "opencv",
        {"op": "copyMakeBorder", "top": 1, "bottom": 9, "left": 2, "right": 0, "borderType": "REFLECT"},
        {"op": "cvtColor", "code": "BGR2GRAY"},
    ),
    "tensorflow": calls("tensorflow", {"op": "ResizeBilinear", "size": [9, 7], "half_pixel_centers": True}),
    **{
        name: calls("opencv", {"op": "resize", "dsize": [25, 10], "interpolation": name})
        for name in ("NEAREST", "NEAREST_EXACT", "LINEAR_EXACT", "AREA", "CUBIC", "LANCZOS4")
    },
}


def pixels(height, width, channels=3):
    return np.random.default_rng([height, width]).integers(0, 256, (height, width, channels), np.uint8)


def encoded(image, file_format="JPEG", orientation=None):
    file, exif = io.BytesIO(), Image.Exif()
    if orientation:
        exif[0x0112] = orientation
    Image.fromarray(image).save(file, file_format, exif=exif)
    return file.getvalue()


def classifier_input(image):
    """CLASSIFIER, in Pillow and NumPy."""
    short, long = sorted(image.shape[:2])
    size = (18, int(18 * long / short))[:: 1 if image.shape[1] == short else -1]
    resized = np.asarray(Image.fromarray(image).resize(size, Image.BILINEAR))
    top, left = (round((side - 16) / 2) for side in resized.shape[:2])
    unit = resized[top : top + 16, left : left + 16].astype(np.float32) / 255
    return ((unit - np.float32(MEAN)) / np.float32(STD)).transpose(2, 0, 1)


def assert_follows(pipeline, library, sizes=SIZES, channels=3, **options):
    """One exact model gives the bits of `library(image)`, which is an array or a list of them."""
    session = halfpixel.session(halfpixel.convert(pipeline, exact=True, **options), threads=1)
    for size in sizes:
        image = pixels(*size, channels)
        expected = library(image)
        expected = expected if isinstance(expected, list) else [expected]
        for actual, due in zip(session.run(image), expected, strict=True):
            np.testing.assert_array_equal(actual, np.asarray(due), err_msg=str(size), strict=True)


def network(shape=(1, 3, 16, 16), opset=18, dtype=TensorProto.FLOAT, before=(), inputs=(), name="x"):
    """A convolution of `name`, or of what the nodes `before` make of it as "nchw"."""
    weights = np.random.default_rng(0).normal(size=(4, 3, 3, 3)).astype(np.float32)
    nodes = [*before, helper.make_node("Conv", ["nchw" if before else name, "weights"], ["scores"], "conv")]
    graph = helper.make_graph(
        nodes,
        "theirs",
        [*inputs, helper.make_tensor_value_info(name, dtype, shape)],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, [None] * 4)],
        [numpy_helper.from_array(weights, "weights")],
    )
    imports = [helper.make_opsetid("", opset)]
    model = helper.make_model(
        graph, opset_imports=imports, ir_version=helper.find_min_ir_version_for(imports)
    )
    helper.set_model_props(model, {"author": "them"})
    return model


def quantized_tflite(scale, zero_point):
    model = ModelWriter()
    image = model.input([1, 16, 16, 3], "int8", (scale, zero_point))
    model.output(model.op("DEQUANTIZE", [image], shape=[1, 16, 16, 3], dtype="float32", quantization=None))
    return model.to_bytes()

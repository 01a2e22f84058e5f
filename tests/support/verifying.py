"""Small sources, and faults to plant in their conversions."""

import numpy as np
from onnx import helper

from halfpixel._dialects.tflite import BILINEAR
from tests.support.tflite_models import ModelWriter

SEGMENTER = "models/tiny_segmenter.tflite"


def resizer(
    op=BILINEAR, shape=(1, 9, 13, 3), size=(20, 17), dtype="float32", names=("image", "resized"), **flags
):
    """The bytes of a .tflite model that only resizes."""
    model = ModelWriter()
    image = model.input(shape, dtype, None if dtype == "float32" else (0.5, 0), name=names[0])
    model.output(
        model.op(op, [image, np.int32(size)], shape=[shape[0], *size, shape[3]], name=names[1], **flags)
    )
    return model.to_bytes()


def with_resize_attributes(model, index=-1, **attributes):
    """Change one Resize node of the model in place."""
    node = [node for node in model.graph.node if node.op_type == "Resize"][index]
    kept = [attribute for attribute in node.attribute if attribute.name not in attributes]
    del node.attribute[:]
    node.attribute.extend([*kept, *(helper.make_attribute(*item) for item in attributes.items())])
    return model


def shifted(model):
    """With the last Resize half a pixel off."""
    node = [node for node in model.graph.node if node.op_type == "Resize"][-1]
    is_centred = any(attribute.s == b"half_pixel" for attribute in node.attribute)
    return with_resize_attributes(
        model, coordinate_transformation_mode="asymmetric" if is_centred else "half_pixel"
    )

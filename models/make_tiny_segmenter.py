"""Write tiny_segmenter.tflite: a float network that labels each pixel as red, green, blue or background.

Its weights are set here, not trained. It holds a 2x bilinear resize, which ONNX's Resize matches, and a
nearest resize to an awkward size, which Resize does not. It needs no TensorFlow. From the repository's root:

    python -m models.make_tiny_segmenter
"""

from pathlib import Path

import numpy as np

from tests.support.tflite_models import ModelWriter

SIDE, MASK_SIDE = 104, 44


def tiny_segmenter() -> bytes:
    model = ModelWriter()

    def convolve(kind, source, weights, bias, shape, name, stride=1, activation="NONE"):
        return model.op(
            kind,
            [source, np.float32(weights), np.float32(bias)],
            shape=shape,
            name=name,
            padding="SAME",
            stride_h=stride,
            stride_w=stride,
            fused_activation_function=activation,
            **({"depth_multiplier": 1} if kind == "DEPTHWISE_CONV_2D" else {}),
        )

    # Each colour's lead over the other two, smoothed at half the resolution.
    blur = np.outer([1, 2, 1], [1, 2, 1]) / 16
    contrast = np.einsum("oi,hw->ohwi", 1.5 * np.eye(3) - 0.5, blur)
    half = [1, SIDE // 2, SIDE // 2]
    image = model.input([1, SIDE, SIDE, 3], name="image")
    colours = convolve("CONV_2D", image, contrast, np.zeros(3), [*half, 3], "colours", 2, "RELU")
    smooth = convolve(
        "DEPTHWISE_CONV_2D", colours, np.dstack([blur] * 3)[None], np.zeros(3), [*half, 3], "smooth"
    )
    larger = model.op(
        "RESIZE_BILINEAR",
        [smooth, np.int32([SIDE, SIDE])],
        shape=[1, SIDE, SIDE, 3],
        name="upsample",
        half_pixel_centers=True,
    )
    classes = 8 * np.eye(4, 3, k=-1).reshape(4, 1, 1, 3)
    logits = convolve("CONV_2D", larger, classes, [1, 0, 0, 0], [1, SIDE, SIDE, 4], "logits")
    smaller = model.op(
        "RESIZE_NEAREST_NEIGHBOR",
        [logits, np.int32([MASK_SIDE, MASK_SIDE])],
        shape=[1, MASK_SIDE, MASK_SIDE, 4],
        name="shrink",
        half_pixel_centers=True,
    )
    model.output(model.op("SOFTMAX", [smaller], shape=[1, MASK_SIDE, MASK_SIDE, 4], name="mask", beta=1.0))
    return model.to_bytes()


if __name__ == "__main__":
    Path(__file__).with_name("tiny_segmenter.tflite").write_bytes(tiny_segmenter())

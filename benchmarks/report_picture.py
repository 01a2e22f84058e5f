"""Makes docs/report.png: the HTML report on tf2onnx's conversion of an area resize.

Run it from the repository's root, as `python -m benchmarks.report_picture`.
"""

import contextlib
import tempfile
from pathlib import Path

import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
from PIL import Image

import halfpixel
from tests.verify.browser import browse

PICTURE = Path("docs/report.png").resolve()
HEIGHT, WIDTH = 360, 640


def rings() -> Image.Image:
    """Ever finer rings, which an area resize fades to gray and a nearest one turns into false patterns."""
    rows, columns = np.ogrid[:HEIGHT, :WIDTH]
    waves = np.cos(((rows - HEIGHT / 2) ** 2 + (columns - WIDTH / 2) ** 2) * 0.0026)
    return Image.fromarray(np.uint8(127.5 + 127.5 * waves))


def main() -> None:
    signature = [tf.TensorSpec([1, HEIGHT, WIDTH, 3], tf.float32, "image")]
    module = tf.Module()
    module.serve = tf.function(lambda image: tf.image.resize(image, [72, 128], "area"), signature)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        tf.saved_model.save(module, "saved_model", module.serve)
        onnx.save(tf2onnx.convert.from_function(module.serve, signature, opset=18)[0], "tf2onnx.onnx")
        rings().save("rings.png")
        print(halfpixel.verify("saved_model", "tf2onnx.onnx", "rings.png", report="report.html"))
        shot = Path("shot.png").resolve()
        browse(Path("report.html"), f"--screenshot={shot}", "--window-size=1000,950", "--hide-scrollbars")
        Image.open(shot).convert("RGB").quantize().save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()

"""Fail unless the installed halfpixel converts and verifies, and its library decodes every format."""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import load_delegate
from PIL import Image

import halfpixel
import halfpixel_ops

SOURCE = Path(__file__).parents[1] / "models" / "tiny_segmenter.tflite"
PIPELINE = {"framework": "pillow", "calls": [{"op": "resize", "size": [23, 17]}]}

with tempfile.TemporaryDirectory() as folder:
    command = [sys.executable, "-m", "halfpixel", "convert", SOURCE, "--exact", "-o", "model.onnx"]
    subprocess.run(command, cwd=folder, check=True)

load_delegate(halfpixel_ops.get_delegate_path())
session = halfpixel.session(halfpixel.convert(PIPELINE, decode=True, exact=True))
noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (61, 97, 3), np.uint8))
for codec in ("JPEG", "PNG", "WebP", "GIF", "BMP"):
    noise.save(file := io.BytesIO(), codec)
    (pixels,) = session.run(file.getvalue())
    np.testing.assert_array_equal(pixels, Image.open(file).convert("RGB").resize((23, 17)), err_msg=codec)
    print(f"{codec} gives Pillow's bits.")

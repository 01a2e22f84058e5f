"""Conversion time and peak memory at ten times the nodes and the weights. Run from the repository's root.

python -m benchmarks.conversion_scaling
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.support.tflite_models import ModelWriter

# (residual blocks, channels)
SIZES = [(1, 8), (200, 8), (2000, 8), (10, 1024), (100, 1024)]
CONVERT = """
import re, sys, time, halfpixel
convert = halfpixel.convert
start = time.perf_counter()
convert(sys.argv[1]).save(sys.argv[2])
print(time.perf_counter() - start, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def residual_network(blocks, channels):
    rng, model, shape = np.random.default_rng(0), ModelWriter(), [1, 8, 8, channels]
    x = model.input(shape)
    for _ in range(blocks):
        weights = rng.random((channels, 1, 1, channels), np.float32)
        operands = [x, weights, np.zeros(channels, np.float32)]
        y = model.op("CONV_2D", operands, shape=shape, padding="SAME", stride_w=1, stride_h=1)
        x = model.op("RELU", [model.op("ADD", [x, y], shape=shape)], shape=shape)
    model.output(x)
    return model.to_bytes()


def main():
    print("| nodes | file, MB | seconds | peak memory, MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "model.tflite"), Path(folder, "model.onnx")
        for blocks, channels in SIZES:
            size = source.write_bytes(residual_network(blocks, channels))
            printed = subprocess.check_output([sys.executable, "-c", CONVERT, source, target], text=True)
            seconds, kilobytes = map(float, printed.split())
            print(f"| {3 * blocks:,} | {size / 1e6:.1f} | {seconds:.1f} | {kilobytes / 1024:,.0f} |")


if __name__ == "__main__":
    main()

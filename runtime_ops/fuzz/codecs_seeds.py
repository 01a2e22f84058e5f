"""Write the first inputs of codecs_fuzzer.cc into the folder named on the command line."""

import sys
import zlib
from pathlib import Path

import numpy as np

from halfpixel._runtime.envelopes import BASE64, wrapped
from tests.support import image_files, loader_files, odd_image_files

folder = Path(sys.argv[1])
rng = np.random.default_rng(0)
files = image_files.every_file() | loader_files.webps()
files |= {f"png-odd-{index}": odd_image_files.odd_png(rng) for index in range(60)}
files |= {f"jpeg-unfinished-{index}": odd_image_files.unfinished_jpeg(rng)[0] for index in range(30)}
for name, file in files.items():
    (folder / name).write_bytes(file + bytes([8, 0, 3, 4, 5, 6, 0, 0]))
    # Each number of channels takes a PNG another way, and only gray reads its colour space.
    for channels in (1, 2, 3) if name.startswith("png") else ():
        choice = 8 + channels + 16 * rng.integers(3)
        (folder / f"{name}-channels{channels}").write_bytes(file + bytes([choice, 0, 0, 0, 0, 0, 0, 0]))
    (folder / f"{name}-options").write_bytes(file + rng.bytes(2) + bytes([3, 4, 5, 6, 0, 0]))

for name, file in (files | loader_files.every_file() | loader_files.odd_orientations()).items():
    for loader in (0, 1):
        choices = [loader + 2 * rng.integers(4), 1, *rng.bytes(4), 0, 2]
        (folder / f"{name}-load{loader}").write_bytes(file + bytes(choices))
    # To any op, and a JPEG also to FusedFile, which streams it.
    for mode in (4, 6) if file.startswith(b"\xff\xd8") else (4,):
        (folder / f"{name}-op{mode}").write_bytes(file + rng.bytes(7) + bytes([mode]))

for kind in ("string", "float32", "int64"):
    for is_base64, envelope in enumerate([{"b": (kind, 1), "a": (kind, 3)}, BASE64]):
        request = wrapped(kind.encode(), [envelope])
        for op in range(16):
            (folder / f"{kind}-{is_base64}-op{op}").write_bytes(request + bytes([0, 0, 0, 0, 0, 0, op, 4]))

# Skewed bytes give long codes, and repeating them gives enough output to slide the window.
skewed = np.minimum(rng.geometric(0.3, 3000), 255).astype(np.uint8).tobytes() + bytes(range(200))
for strategy in (zlib.Z_DEFAULT_STRATEGY, zlib.Z_FIXED, zlib.Z_RLE, zlib.Z_HUFFMAN_ONLY):
    for level, data in ((0, skewed[:200]), (6, skewed), (9, skewed[:200] * 1000)):
        packer = zlib.compressobj(level, zlib.DEFLATED, -15, 8, strategy)
        stream = packer.compress(data) + packer.flush()
        if len(stream) < 8000:
            (folder / f"deflate-{strategy}-{level}").write_bytes(stream + bytes([100, 0, 0, 0, 0, 0, 0, 1]))

"""Each uint8 resize of Pillow, OpenCV and PyTorch: one model for all sizes, and the live results."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import numpy as np
import onnx_ir as ir
from PIL import Image

from halfpixel._dialects import opencv, pillow, pytorch
from halfpixel._formats.descriptions.call import CallSite
from halfpixel._formats.descriptions.pillow_resizing import PillowResizing
from halfpixel._graph.builder import Builder
from halfpixel._graph.finish import finish
from halfpixel._graph.image.onnx_emitter import emit_resize
from halfpixel._graph.tracing import OnnxTracer
from halfpixel._sampling.arrays import known
from tests.support.resizing import noise
from tests.support.training_libraries import installed_version, opencv_resize, pillow_resize, pytorch_resize

UINT8 = np.dtype(np.uint8)


def lengths(rng, relation):
    """An axis's input and output length."""
    n, m = (int(rng.integers(1, rng.choice([4, 20, 48, 48]) + 1)) for _ in range(2))
    short, factor = min(m, 16), int(rng.integers(2, 6))
    return {
        "any": (n, m),
        "shrinks": (max(n, m), min(n, m)),
        "same": (n, n),
        "half": (2 * short, short),
        "whole": (factor * short, short),
        "grows": (short, factor * short),
        "one": (1, m) if rng.random() < 0.5 else (n, 1),
    }[relation]


def random_sizes(rng):
    """The image's (height, width), and the output's."""
    relations = ["any", "any", "any", "shrinks", "same", "half", "whole", "grows", "one"]
    rows = rng.choice(relations)
    pairs = [lengths(rng, rows), lengths(rng, rows if rng.random() < 0.6 else rng.choice(relations))]
    if rng.random() < 0.04:
        # Long enough for float32 positions to round, and for Pillow 12 to change its order.
        long = int(rng.integers(2))
        pairs[long], pairs[1 - long] = rng.integers(200, 2500, 2).tolist(), rng.integers(1, 4, 2).tolist()
    return tuple(zip(*pairs, strict=True))


def random_image(rng, sides, channels):
    """Noise, or black and white alone, beside which filters overshoot."""
    image = noise((1, *sides, channels), UINT8, rng)
    return image if rng.random() < 0.6 else image // 128 * 255


@dataclass
class ByteResize:
    framework: str
    # From the builder, an NHWC image and its new size.
    emit: Callable
    # From an NHWC image and its new size.
    live: Callable
    channels: tuple = (1, 2, 3, 3, 4, 5)
    # What its box needs.
    least_sides: tuple = (1, 1)

    @cached_property
    def model(self):
        builder = Builder(exact=True)
        image = builder.input("image", UINT8, [None] * 4)
        builder.output("resized", self.emit(builder, image, builder.input("size", np.int64, [2])))
        assert {report.level for report in builder.reports} == {"exact"}
        return ir.to_proto(finish(builder)).SerializeToString()

    def cases(self, count, seed=0):
        rng, found = np.random.default_rng(seed), []
        for _ in range(count):
            sides, size = random_sizes(rng)
            image = random_image(rng, np.add(sides, self.least_sides) - 1, rng.choice(self.channels))
            found.append(({"image": image, "size": np.array(size, np.int64)}, self.live(image, size)))
        return found


def _of_ops(framework, ops, live):
    return ByteResize(
        framework, lambda builder, image, size: emit_resize(builder, "resize", ops, image, (1, 2), size), live
    )


def _pillow(resample, alpha=None, box=None, gap=None):
    def emit(builder, image, size):
        site, version = (
            CallSite(builder, "resize", "resize", None, {}),
            installed_version("pillow")["version"],
        )
        sides = [OnnxTracer(builder).array(size).take(known(index)) for index in range(2)]
        return PillowResizing(site, (1, 2), version, alpha and (3, alpha)).resize(
            image, sides, resample, box, gap
        )

    def live(image, size):
        mode = None if alpha else "CMYK"
        return pillow_resize(image, resample, size[::-1], box=box, reducing_gap=gap, mode=mode)

    least = np.ceil([box[3], box[2]]).astype(int) if box else (1, 1)
    return ByteResize("pillow", emit, live, (alpha,) if alpha else (1, 2, 3, 3, 4), least)


def _opencv(interpolation):
    ops = opencv.resize_ops(interpolation, UINT8)

    def live(image, size):
        # Its fractional AREA takes four channels at most.
        if interpolation == "AREA" and image.shape[3] > 4 and np.any(np.remainder(image.shape[1:3], size)):
            return np.concatenate([live(image[..., :4], size), live(image[..., 4:], size)], axis=3)
        return opencv_resize(image, interpolation, size[::-1])

    return _of_ops("opencv", ops, live)


def _pytorch(mode, antialias, corners=False):
    ops = pytorch.Interpolate(mode, UINT8, corners, antialias).ops()

    def live(image, size):
        # To a width of one, it fails an assertion on three channels and gives wrong pixels on five.
        if (size[1] == 1 or image.shape[1:3] == (1, 1)) and image.shape[3] > 1:
            return live(image.transpose(3, 1, 2, 0), size).transpose(3, 1, 2, 0)
        return pytorch_resize(image, size=size, mode=mode, antialias=antialias, align_corners=corners)

    return _of_ops("pytorch", ops, live)


RESIZES = {
    **{
        f"pillow-{name}": _pillow(name)
        for name in get_args(pillow.Resample)
        if hasattr(Image.Resampling, name)
    },
    "pillow-NEAREST-box": _pillow("NEAREST", box=(1.3, 2, 17.9, 9.1)),
    "pillow-BICUBIC-box": _pillow("BICUBIC", box=(0.1, 3.7, 21.3, 14)),
    "pillow-BILINEAR-gap": _pillow("BILINEAR", gap=1.0),
    "pillow-LANCZOS-box-gap": _pillow("LANCZOS", box=(9.5, 6.2, 43, 35.1), gap=1.5),
    "pillow-BICUBIC-RGBA-gap": _pillow("BICUBIC", alpha=4, gap=2.0),
    "pillow-HAMMING-LA": _pillow("HAMMING", alpha=2),
    **{f"opencv-{name}": _opencv(name) for name in get_args(opencv.Interpolation)},
    "pytorch-lanczos": _pytorch("lanczos", antialias=True),
    **{
        f"pytorch-{mode}" + "-antialias" * antialias + "-corners" * corners: _pytorch(
            mode, antialias, corners
        )
        for mode in ("bilinear", "bicubic")
        for antialias in (False, True)
        for corners in (False, True)
    },
}

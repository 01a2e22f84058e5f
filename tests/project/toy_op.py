"""A new kind of image op, by the recipe in docs/architecture.md: it rolls each row around."""

from dataclasses import dataclass

import numpy as np

from halfpixel._graph.image.catalog import OwnOp
from halfpixel._parameters import Int32
from halfpixel._sampling.arrays import arange
from halfpixel._sampling.ops import ImageOp
from halfpixel._sampling.spec import KernelCall, Spec


@dataclass(frozen=True)
class RollSpec(Spec):
    family, roles, picks_pixels = "roll", (), True

    shift: int

    def describe(self):
        return f"rolls each row by {self.shift}"

    def kernel_call(self, inputs):
        width = inputs.axes[1].source
        columns = arange(width) + width - self.shift
        return KernelCall("ToyRoll", (columns - columns // width * width,))

    def reference(self, image, *operands):
        return np.roll(image, self.shift, axis=2)


def roll_body(body, image, columns):
    return body.op("Gather", image, columns, axis=2)


ROLL = OwnOp("ToyRoll", ("image", "columns"), roll_body, family="roll")

# The dialect.
OPS, SETTINGS = ("Roll",), {"shift": Int32}


def roll_op(shift):
    return ImageOp("toy", "Roll", {"shift": shift}, RollSpec(shift))


def resizes(dtype):
    return []


def restore(at, settings):
    return [roll_op(**settings)]

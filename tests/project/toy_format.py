"""A new format, by the recipe in docs/architecture.md. A .toy file has a step on each line."""

import numpy as np
from PIL import Image, ImageChops

from halfpixel._dialects import pillow
from halfpixel._formats.source import Format
from halfpixel._graph.image.onnx_emitter import emit_op
from halfpixel._runtime.flow import Lineage
from halfpixel._runtime.runner import Runner, SourceInfo
from halfpixel._runtime.tensors import ValueInfo
from halfpixel._sampling.ops import LocatedOp
from tests.project.toy_op import roll_op


def read(source, options):
    """The input's shape, and each step's name, op and operands."""
    steps = []
    for line, (word, *numbers) in enumerate(map(str.split, source.read().decode().splitlines()), 1):
        numbers = list(map(int, numbers))
        if word == "roll":
            steps.append((f"line{line}", roll_op(*numbers), ()))
        else:
            steps.append((f"line{line}", *pillow.resize_ops("NEAREST", np.dtype(np.uint8)), [numbers]))
    return options.input_shapes({"image": (1, None, None, 3)})["image"], steps


class ToyFormat(Format):
    name, suffixes, only_image_ops = "toy model", (".toy",), True

    def build(self, source, builder, options):
        shape, steps = read(source, options)
        image = builder.input("image", np.uint8, shape)
        for name, op, operands in steps:
            image = emit_op(builder, name, op, image, *operands)
        builder.output("result", image)


class LiveToyFormat(ToyFormat):
    def runner(self, source, options, exact):
        return PillowRunner(*read(source, options))


class PillowRunner(Runner):
    def __init__(self, shape, steps):
        self._shape, self._steps = shape, steps

    def describe(self):
        image = ValueInfo("image", np.dtype(np.uint8), self._shape)
        return SourceInfo((image,), (None,), ("result",), (Lineage(),), ("Pillow",), ("Pillow",))

    def run(self, feed, variant):
        return [self.run_op(self.trace(feed, variant)[-1], variant)]

    def trace(self, feed, variant):
        (image,), calls = feed, []
        for name, op, operands in self._steps:
            calls.append(LocatedOp.traced(name, op, (image, *map(np.array, operands)), len(calls)))
            image = self.run_op(calls[-1], variant)
        return calls

    def run_op(self, call, variant):
        picture = Image.fromarray(call.operands[0][0])
        if call.op.op_type == "Roll":
            return np.asarray(ImageChops.offset(picture, call.op.settings["shift"], 0))[None]
        return np.asarray(picture.resize(call.operands[1][::-1].tolist(), Image.Resampling.NEAREST))[None]

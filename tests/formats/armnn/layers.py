"""Small .armnn models of one layer each, with seeded inputs and weights."""

import itertools
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from tests.formats.armnn.models import ModelWriter, constant, descriptor, tensor

LAYOUTS = {"NHWC": 0, "NCHW": 1}
# A scale and an offset for the input, and others for the output.
QUANTIZED = {
    "uint8": ((0.02, 120), (0.05, 100)),
    "int8": ((0.02, -5), (0.05, 10)),
    "int16": ((2e-4, 0), (5e-4, 0)),
}


@dataclass
class LayerCase:
    """The fields are the layer's own, after its base."""

    name: str
    kind: str
    input_shapes: list
    output_shapes: list
    fields: tuple = ()
    dtype: str = "float32"
    output_dtype: str | None = None
    # The output is quantized as the input is.
    keeps_scale: bool = False
    positive: bool = False
    # What the layer computes, where Arm NN 20.08 cannot read it.
    formula: Callable | None = None

    def __str__(self):
        return f"{self.kind}-{self.name}-{self.dtype}"

    def inputs(self):
        rng = np.random.default_rng(zlib.crc32(str(self).encode()))
        if self.dtype in QUANTIZED or self.dtype == "int32":
            limits = np.iinfo(np.int16 if self.dtype == "int32" else self.dtype)
            return [
                rng.integers(limits.min, limits.max, shape).astype(self.dtype) for shape in self.input_shapes
            ]
        return [rng.uniform(0.1 if self.positive else -4, 4, x).astype(self.dtype) for x in self.input_shapes]

    def model(self):
        model, produced = ModelWriter(), self.output_dtype or self.dtype
        given = QUANTIZED.get(self.dtype, [()])[0]
        made = given if self.keeps_scale else QUANTIZED.get(produced, [()])[-1]
        sources = [
            model.input(tensor(x, self.dtype, *given), f"in{i}") for i, x in enumerate(self.input_shapes)
        ]
        index, _ = model.layer(
            self.kind, sources, [tensor(x, produced, *made) for x in self.output_shapes], *self.fields
        )
        for slot in range(len(self.output_shapes)):
            model.output((index, slot), f"out{slot}")
        return model


def image(layout, height, width, channels, count=2):
    return [{"N": count, "H": height, "W": width, "C": channels}[axis] for axis in layout]


def parameters(dtype, shape, outputs, per_axis=False, axis=0):
    """Weights and a bias that suit an input of `dtype`."""
    rng = np.random.default_rng(len(shape) + outputs)
    if dtype not in QUANTIZED:
        return [constant(rng.normal(0, 0.3, each).astype(dtype)) for each in (shape, [outputs])]
    scale = np.float32(rng.uniform(1e-3, 3e-3, outputs) if per_axis else 2e-3)
    stored = "int8" if per_axis else dtype
    offset = 128 if stored == "uint8" else 0
    weights = constant((rng.integers(-127, 127, shape) + offset).astype(stored), scale, offset, axis)
    return [
        weights,
        constant(rng.integers(-9999, 9999, outputs).astype(np.int32), scale * QUANTIZED[dtype][0][0]),
    ]


def _convolutions():
    kinds = [("float32", False), ("float16", False), ("uint8", False), ("int8", False), ("uint8", True)]
    for (layout, number), (dtype, per_axis) in itertools.product(LAYOUTS.items(), kinds):
        name, source = f"{layout}-{per_axis}", [image(layout, 9, 8, 3)]
        fields = descriptor("IIIIIIII?B", 1, 0, 2, 1, 1, 2, 2, 1, True, number)
        target = [image(layout, 5, 7, 6)]
        dense = parameters(dtype, image(layout, 3, 2, 3, count=6), 6, per_axis)
        yield LayerCase(name, "Convolution2d", source, target, (fields, *dense), dtype)
        if not per_axis:
            depthwise = parameters(dtype, [2, 3, 3, 2], 6)
            yield LayerCase(name, "DepthwiseConvolution2d", source, target, (fields, *depthwise), dtype)
        if dtype in ("float32", "uint8"):
            fields = descriptor("IIIIII?B", 1, 0, 1, 2, 2, 3, True, number)
            # With a batch, Arm NN 20.08 miscounts the output's channels.
            shapes = [image(layout, 9, 8, 3, count=1)], [image(layout, 24, 15, 6, count=1)]
            yield LayerCase(name, "TransposeConvolution2d", *shapes, (fields, *dense), dtype)
    for transposed, dtype in itertools.product((False, True), ("float32", "uint8")):
        fields = (
            descriptor("??", True, transposed),
            *parameters(dtype, [5, 24] if transposed else [24, 5], 5),
        )
        yield LayerCase(str(transposed), "FullyConnected", [[2, 2, 3, 4]], [[2, 5]], fields, dtype)


def _pools():
    for kind, rounds_up, excludes in itertools.product((0, 1), repeat=3):
        layout, dtype = (
            list(LAYOUTS)[excludes ^ rounds_up],
            ("float32", "uint8", "int8", "int16")[kind + excludes + rounds_up],
        )
        fields = descriptor(
            "BIIIIIIIIBBB", kind, 1, 0, 1, 1, 3, 4, 2, 3, rounds_up, excludes, LAYOUTS[layout]
        )
        for each in dict.fromkeys(("float32", dtype)):
            shapes = [image(layout, 9, 7, 3)], [image(layout, 3 + rounds_up, 3 + rounds_up, 3)]
            yield LayerCase(f"{kind}{rounds_up}{excludes}", "Pooling2d", *shapes, (fields,), each)
    fields = descriptor("BIIIIIIIIBBB", 1, 0, 0, 0, 0, 7, 9, 0, 0, 0, 0, 0)
    yield LayerCase("global", "Pooling2d", [[2, 9, 7, 3]], [[2, 1, 1, 3]], (fields,))
    fields = descriptor("BIIIIIIIIBBB", 0, 1, 1, 1, 1, 2, 2, 2, 2, 1, 0, 0)
    yield LayerCase("last-window-dropped", "Pooling2d", [[1, 5, 5, 2]], [[1, 3, 3, 2]], (fields,))


def _arithmetic():
    shape = [2, 3, 4, 5]
    for function in (*range(5), *range(6, 12)):
        fields = (descriptor("Bff", function, 1.5, -0.5),)
        yield LayerCase(str(function), "Activation", [shape], [shape], fields, positive=function == 8)
    yield LayerCase("", "Floor", [shape], [shape])
    for kind in ("Addition", "Subtraction", "Multiplication", "Division", "Maximum", "Minimum", "Prelu"):
        yield LayerCase("", kind, [shape, [1, 3, 1, 5]], [shape])
    for dtype in (*QUANTIZED, "float16"):
        yield LayerCase("", "Addition", [shape, shape], [shape], dtype=dtype)
        yield LayerCase("", "Activation", [shape], [shape], (descriptor("Bff", 4, 2, -1),), dtype)
        yield LayerCase("", "Softmax", [[3, 7]], [[3, 7]], (descriptor("f", 0.7),), dtype)
    for dtype in QUANTIZED:
        yield LayerCase(dtype, "Quantize", [shape], [shape], output_dtype=dtype)
        yield LayerCase("", "Dequantize", [shape], [shape], dtype=dtype, output_dtype="float32")
    yield LayerCase("", "Addition", [shape, shape], [shape], dtype="int32")
    yield LayerCase("", "Softmax", [shape], [shape], (descriptor("f", 2),))
    yield LayerCase("", "LogSoftmax", [shape], [shape], (descriptor("fi", 2, 1),))
    yield LayerCase("kept", "Mean", [shape], [[2, 1, 1, 5]], (descriptor("I?", [1, 2], True),))
    yield LayerCase("all", "Mean", [shape], [[1]], (descriptor("I?", [], False),))
    for function in (0, 1):
        yield LayerCase(
            str(function),
            "ArgMinMax",
            [shape],
            [[2, 3, 4]],
            (descriptor("Bi", function, -1),),
            output_dtype="int32",
        )
    for layout, number in LAYOUTS.items():
        statistics = map(constant, np.random.default_rng(0).uniform(0.5, 2, (4, 5)).astype(np.float32))
        shapes = [image(layout, 3, 4, 5)]
        yield LayerCase(
            layout, "BatchNormalization", shapes, shapes, (descriptor("fB", 0.01, number), *statistics)
        )


def _views(*views):
    return [descriptor("I", view) for view in views]


def _movement():
    shape = [2, 3, 4, 5]
    moves = [
        ("", "Reshape", [6, 20], descriptor("I", [6, 20])),
        ("", "Permute", [2, 5, 3, 4], descriptor("I", [0, 2, 3, 1])),
        ("", "Transpose", [2, 4, 5, 3], descriptor("I", [0, 2, 3, 1])),
        ("", "Pad", [2, 6, 5, 5], descriptor("If", [0, 0, 1, 2, 0, 1, 0, 0], 7)),
        ("", "Slice", [1, 2, 2, 5], descriptor("II", [1, 0, 2, 0], [1, 2, 2, 5])),
        (
            "backwards",
            "StridedSlice",
            [2, 3, 2, 2],
            descriptor("iiiii", [0, 0, -1, 1], [0, 0, 0, 99], [1, -1, -2, 2], 3, 3),
        ),
        (
            "shrunk",
            "StridedSlice",
            [2, 3, 5],
            descriptor("iiiiii", [0, 1, 0, 0], [2, 2, -1, 5], [1] * 4, 0, 0, 2),
        ),
    ]
    for dtype in ("float32", "uint8", "int16"):
        for name, kind, target, fields in moves:
            yield LayerCase(name, kind, [shape], [target], (fields,), dtype, keeps_scale=True)
        origins = descriptor("III", 2, 2, 4) | {3: _views([0, 0, 0, 0], [0, 0, 4, 0])}
        yield LayerCase("", "Concat", [shape, [2, 3, 1, 5]], [[2, 3, 5, 5]], (origins,), dtype)
    yield LayerCase("", "Pad", [shape], [moves[3][2]], moves[3][3:], "int8", keeps_scale=True)
    yield LayerCase("rescaled", "Reshape", [shape], [[6, 20]], moves[0][3:], "uint8")
    parts = [[2, 3, 1, 5], [2, 3, 3, 5]]
    origins = descriptor("III", 2, 2, 4) | {3: _views([0, 0, 0, 0], [0, 0, 1, 0])}
    yield LayerCase("", "Splitter", [shape], parts, ({0: origins, 1: _views(*parts)},))
    yield LayerCase("", "Rank", [shape], [[]], output_dtype="int32")
    for layout, number in LAYOUTS.items():
        source = [image(layout, 2, 3, 8)]
        yield LayerCase(
            layout, "DepthToSpace", source, [image(layout, 4, 6, 2)], (descriptor("IB", 2, number),)
        )
        target = [image(layout, 5, 7, 8)]
        for dtype in ("float32", "int8"):
            yield LayerCase(
                layout,
                "Resize",
                source,
                target,
                (descriptor("IIBB??", 5, 7, number, number, False, True),),
                dtype,
            )
        yield LayerCase(
            layout, "ResizeBilinear", source, target, (descriptor("IIB??", 7, 5, number, True, False),)
        )


def _unreadable():
    """Layers and fields that came after 20.08, or that its deserializer overlooks."""
    shape = [2, 3, 4, 5]
    unary = {
        0: np.abs,
        1: lambda x: x**-0.5,
        2: np.sqrt,
        3: np.exp,
        4: np.negative,
        6: np.log,
        7: np.sin,
        8: np.ceil,
    }
    binary = [
        np.add,
        np.divide,
        np.maximum,
        np.minimum,
        np.multiply,
        np.subtract,
        lambda a, b: (a - b) ** 2,
        np.power,
    ]
    for kind, count, formulas in (
        ("ElementwiseUnary", 1, unary.items()),
        ("ElementwiseBinary", 2, enumerate(binary)),
    ):
        for number, formula in formulas:
            fields = (descriptor("B", number),)
            yield LayerCase(
                str(number), kind, [shape] * count, [shape], fields, positive=True, formula=formula
            )
    fields = (descriptor("BIIIIIIIIBBB", 2, 0, 0, 0, 0, 4, 3, 4, 3, 0, 0, 0),)
    yield LayerCase(
        "L2", "Pooling2d", [shape], [[2, 1, 1, 5]], fields, formula=lambda x: np.sqrt((x * x).mean((1, 2)))
    )
    fields = (descriptor("fi", 1, 1),)
    yield LayerCase(
        "axis", "Softmax", [shape], [shape], fields, formula=lambda x: np.exp(x) / np.exp(x).sum(1)[:, None]
    )
    for dtype in ("float32", "int16"):
        for number, mode in ((1, "reflect"), (2, "symmetric")):
            amounts = [(0, 0), (2, 1), (0, 3), (3 + number, 0)]
            fields, formula = (
                (descriptor("IfB", np.ravel(amounts), 0, number),),
                partial(np.pad, pad_width=amounts, mode=mode),
            )
            yield LayerCase(
                mode,
                "Pad",
                [shape],
                [[2, 6, 7, 8 + number]],
                fields,
                dtype,
                keeps_scale=True,
                formula=formula,
            )
        fields, formula = (descriptor("I", [1, 2, 1, 3]),), partial(np.tile, reps=[1, 2, 1, 3])
        yield LayerCase(
            "", "Tile", [shape], [[2, 6, 4, 15]], fields, dtype, keeps_scale=True, formula=formula
        )


CASES = [*_convolutions(), *_pools(), *_arithmetic(), *_movement(), *_unreadable()]

"""PyTorch's image ops as small modules, and their exports through each of its exporters."""

import io
import itertools
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import onnx
import onnx_ir as ir

import halfpixel
from halfpixel._files import silenced
from halfpixel.errors import RunError
from tests.support.frameworks import torch
from tests.support.resizing import assert_equivalent, assert_same_bits, noise


def module_of(function):
    """With as many inputs as the function takes."""

    class Function(torch.nn.Module):
        def forward(self, *inputs):
            return function(*inputs)

    return Function().eval()


def exported(module, inputs, exporter, dynamic=(), **options):
    """`exporter` is "dynamo", or an opset for the TorchScript one. `dynamic` has each input's axes."""
    tensors = tuple(map(torch.from_numpy, inputs))
    dynamic = dynamic or [()] * len(inputs)
    with warnings.catch_warnings(action="ignore"):
        if exporter == "dynamo":
            program = program_of(module, inputs, dynamic)
            return torch.onnx.export(program, dynamo=True, verbose=False, **options).model_proto
        names, file = [f"x{index}" for index in range(len(inputs))], io.BytesIO()
        axes = {
            name: {axis: f"{name}_{axis}" for axis in own} for name, own in zip(names, dynamic, strict=True)
        }
        torch.onnx.export(
            module,
            tensors,
            file,
            dynamo=False,
            opset_version=exporter,
            input_names=names,
            dynamic_axes=axes,
            **options,
        )
        return onnx.load_model_from_string(file.getvalue())


def program_of(module, inputs, dynamic=()):
    tensors, shapes = tuple(map(torch.from_numpy, inputs)), torch.export.ShapesCollection()
    for tensor, axes in zip(tensors, dynamic, strict=False):
        shapes[tensor] = dict.fromkeys(axes, torch.export.Dim.AUTO)
    return torch.export.export(module, tensors, dynamic_shapes=shapes)


def in_pytorch(function, *inputs):
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        return function(*map(torch.from_numpy, inputs)).numpy()


@dataclass(frozen=True)
class Case:
    family: str
    name: str
    function: Callable
    # One list of inputs for each run. With several, the axes after the channels are dynamic.
    runs: tuple
    picks: bool = False

    def __str__(self):
        return self.name

    @property
    def dynamic(self):
        first = self.runs[0]
        return [
            [
                axis
                for axis in range(x.ndim)
                if any(run[index].shape[axis] != x.shape[axis] for run in self.runs)
            ]
            for index, x in enumerate(first)
        ]

    def check(self, actual, inputs):
        """The default level's promise. That for uint8 is the very bits."""
        expected = in_pytorch(self.function, *inputs)
        if self.picks or expected.dtype == np.uint8:
            assert_same_bits(actual, expected)
        else:
            assert_equivalent(actual, expected, inputs[0])

    def is_right(self, model, **options):
        try:
            session = halfpixel.session(model, threads=1, **options)
            for inputs in self.runs:
                self.check(session.run(list(inputs))[0], inputs)
        except (AssertionError, RunError):
            return False
        return True

    def is_right_every_way(self, model):
        ways = itertools.product((True, False), repeat=2)
        return all(self.is_right(model, native=native, optimize=optimize) for native, optimize in ways)


def interpolation(family, sides, dtype="float32", **keywords):
    """`sides` is those of one input, or a list of several."""
    all_sides = sides if isinstance(sides, list) else [sides]
    words = " ".join(f"{key}={value}" for key, value in keywords.items())
    return Case(
        family,
        f"{dtype} {'dynamic' if all_sides[1:] else 'x'.join(map(str, sides))} {words}",
        lambda x: torch.nn.functional.interpolate(x, **keywords),
        tuple([noise((1, 2, *each), dtype)] for each in all_sides),
        keywords["mode"].startswith("nearest"),
    )


_SIZES = [
    ((26, 104), (44, 44)),
    ((31, 17), (12, 40)),
    ((9, 14), (1, 5)),
    ((13, 10), (26, 20)),
    ((14, 58), (46, 131)),
]
_FACTORS = [
    ((31, 26), 0.4),
    ((90, 10), 0.7),
    ((19, 23), 1.7),
    ((13, 10), 2),
    ((21, 27), 1 / 3),
    ((20, 15), (1.01, 2.05)),
]
_DYNAMIC = [(31, 26), (26, 104), (90, 45), (7, 13), (64, 128)]
_BLENDS = [
    {"mode": mode, "align_corners": corners} for mode in ("bilinear", "bicubic") for corners in (False, True)
]
_FILTERS = [{"mode": mode, "antialias": True} for mode in ("bilinear", "bicubic")]
_MODES = {
    "nearest": [{"mode": "nearest"}],
    "nearest-exact": [{"mode": "nearest-exact"}],
    "bilinear, bicubic": _BLENDS,
    "antialias": [*_FILTERS, {"mode": "bilinear", "antialias": True, "align_corners": True}],
    "area": [{"mode": "area"}],
}


def _planes():
    for family, modes in _MODES.items():
        for mode in modes:
            yield from (interpolation(family, sides, size=size, **mode) for sides, size in _SIZES)
            yield from (
                interpolation(family, sides, scale_factor=factor, **mode) for sides, factor in _FACTORS
            )
            yield interpolation(family, (90, 26), scale_factor=0.7, recompute_scale_factor=True, **mode)
    yield interpolation("antialias", (31, 26), size=(12, 40), mode="lanczos", antialias=True)
    yield interpolation("nearest", (26, 104), "float16", size=(44, 44), mode="nearest")
    yield interpolation("bilinear, bicubic", (31, 26), "float16", scale_factor=0.7, mode="bilinear")


def _dynamic():
    modes = [
        {"mode": "nearest"},
        {"mode": "nearest-exact"},
        {"mode": "area"},
        *_BLENDS[::2],
        _BLENDS[1],
        _FILTERS[0],
    ]
    sizes = [{"size": (44, 44)}, {"scale_factor": 2}, {"scale_factor": 0.7}]
    sizes.append({"scale_factor": 0.7, "recompute_scale_factor": True})
    return (interpolation("dynamic sizes", _DYNAMIC, **size, **mode) for mode in modes for size in sizes)


def _bytes():
    for mode in ({"mode": "nearest"}, {"mode": "nearest-exact"}, *_BLENDS[::2], *_FILTERS):
        yield interpolation("uint8", (26, 104), "uint8", size=(44, 44), **mode)
        yield interpolation("uint8", (31, 26), "uint8", scale_factor=0.4, **mode)


def _other_ranks():
    for family, linear, sizes, factors in (
        ("one dimension", "linear", [((26,), 44), ((14,), 46), ((9,), 1)], [((90,), 0.7), ((20,), 2.05)]),
        (
            "three dimensions",
            "trilinear",
            [((26, 5, 14), (44, 3, 46)), ((4, 6, 5), (8, 12, 10)), ((7, 9, 4), (1, 9, 6))],
            [((10, 9, 90), 0.7), ((5, 20, 7), (1.7, 1.01, 2))],
        ),
    ):
        modes = [{"mode": mode} for mode in ("nearest", "nearest-exact", "area", linear)]
        for mode in (*modes, {"mode": linear, "align_corners": True}):
            yield from (interpolation(family, sides, size=size, **mode) for sides, size in sizes)
            yield from (
                interpolation(family, sides, scale_factor=factor, **mode) for sides, factor in factors
            )
        for mode in modes[::3]:
            yield interpolation(family, [sizes[0][0], factors[0][0], factors[1][0]], size=sizes[0][1], **mode)


def tied_grid(shape, sides, corners):
    """Half of its positions lie right between two pixels, and many outside the image."""
    lengths, positions = (
        np.array(sides[::-1]),
        np.random.default_rng(0).integers(-40, 60, (*shape, len(sides))) / 2,
    )
    positions[0] = noise(positions[0].shape, "float32", between=(-8, 24))
    return (positions * 2 / (lengths - 1) - 1 if corners else (2 * positions + 1) / lengths - 1).astype(
        np.float32
    )


def _warps():
    paddings = ("zeros", "border", "reflection")
    for mode, padding, corners in itertools.product(
        ("bilinear", "nearest", "bicubic"), paddings, (False, True)
    ):
        keywords = {"mode": mode, "padding_mode": padding, "align_corners": corners}
        yield Case(
            "grid_sample",
            f"grid_sample {mode} {padding} {corners}",
            lambda x, grid, keywords=keywords: torch.nn.functional.grid_sample(x, grid, **keywords),
            ([noise((2, 3, 13, 17), "float32"), tied_grid((2, 19, 21), (13, 17), corners)],),
            mode == "nearest",
        )
    for corners in (False, True):

        def transformed(x, theta, corners=corners):
            grid = torch.nn.functional.affine_grid(theta, (*x.shape[:2], 11, x.shape[3]), corners)
            return torch.nn.functional.grid_sample(x, grid, align_corners=corners)

        inputs = [noise((2, 3, 13, 17), "float32"), noise((2, 2, 3), "float32", between=(-1, 1))]
        yield Case("grid_sample", f"affine_grid {corners}", transformed, (inputs,))


def _pools():
    for sides, size in (([(31, 26)], (7, 5)), ([(5, 4)], (6, 6)), ([(12, 18)], (3, 6)), (_DYNAMIC, (6, 3))):
        yield Case(
            "area",
            f"adaptive_avg_pool2d {sides[0]} {size} {len(sides)}",
            lambda x, size=size: torch.nn.functional.adaptive_avg_pool2d(x, size),
            tuple([noise((1, 2, *each), "float32")] for each in sides),
        )


CASES = [*_planes(), *_dynamic(), *_bytes(), *_other_ranks(), *_warps(), *_pools()]


def together(cases):
    """One module for them all, its inputs, and their dynamic axes: each export costs a second."""

    def function(*inputs):
        given = iter(inputs)
        return tuple(case.function(*itertools.islice(given, len(case.runs[0]))) for case in cases)

    inputs = [x.copy() for case in cases for x in case.runs[0]]
    return module_of(function), inputs, [axes for case in cases for axes in case.dynamic]


def apart(model, cases):
    """A model of `together`, cut into one for each case."""
    graph = ir.from_proto(model).graph
    inputs = iter(graph.inputs)
    for case, output in zip(cases, graph.outputs, strict=True):
        part = onnx.ModelProto()
        part.CopyFrom(model)
        own = list(itertools.islice(inputs, len(case.runs[0])))
        part.graph.CopyFrom(ir.to_proto(ir.convenience.extract(graph, own, [output])))
        yield part


# The TorchScript exporter at the first opset that halfpixel repairs, and at the first with GridSample.
EXPORTERS = ("dynamo", 16, 9)
_NOT_FOR_DYNAMO = re.compile(r"lanczos|float32 \d+x\d+x\d+ .*area")


def exports(cases, exporter):
    """Each case with its model, if the exporter takes it."""
    if exporter == "dynamo":
        cases = [case for case in cases if not _NOT_FOR_DYNAMO.search(case.name)]
        module, inputs, dynamic = together(cases)
        yield from zip(cases, apart(exported(module, inputs, exporter, dynamic), cases), strict=True)
        return
    for case in cases:
        try:
            # It prints its whole graph when it fails.
            with silenced(1):
                model = exported(module_of(case.function), case.runs[0], exporter, case.dynamic)
        except (torch.onnx.errors.OnnxExporterError, TypeError):
            continue
        yield case, model


def converted_directly(cases, exact=False):
    conversion = halfpixel.convert(program_of(*together(cases)), exact=exact)
    return zip(cases, apart(conversion.model, cases), strict=True)


@dataclass(frozen=True)
class Outcome:
    is_right: bool
    is_flagged: bool
    is_repaired: bool
    # The export is wrong, and holds nothing by which to know that.
    is_lost: bool


def judged(case, model, exporter):
    is_right, inspection = case.is_right(model), halfpixel.inspect(model)
    # Tracing folds the float32 product 90 * 0.7 into the constant 63, where PyTorch itself gets 62.
    is_folded = exporter != "dynamo" and "90x26 scale_factor=0.7 recompute" in case.name
    is_gathered = any("as gathers" in note for note in inspection.notes)
    is_lost = not is_right and (is_folded or is_gathered)
    is_repaired = case.is_right_every_way(halfpixel.convert(model).model)
    return Outcome(is_right, inspection.needs_repair, is_repaired, is_lost)

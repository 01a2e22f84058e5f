"""The catalog of our ops. docs/ops.md specifies each, and a released one never changes its meaning."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial

import numpy as np
import onnx
import onnx_ir as ir

from halfpixel._graph.builder import DOMAIN
from halfpixel._graph.image.functions import (
    byte_passes,
    crop,
    fixed_bytes,
    fixed_resizes,
    resize,
    snapped_crops,
    volume,
    warp,
)
from halfpixel._graph.image.functions.body import Body
from halfpixel._graph.target import Target
from halfpixel._sampling.arrays import Array
from halfpixel._sampling.byte_passes import BYTE_OPS
from halfpixel._sampling.crops import BoxCropSpec
from halfpixel._sampling.resize import AXIS_ATTRIBUTES
from halfpixel._sampling.spec import Family
from halfpixel._sampling.warps import WarpMethod

INT, FLOAT, STRING = ir.AttributeType.INT, ir.AttributeType.FLOAT, ir.AttributeType.STRING
# How the names of the functions in sealing.py and fusion/ begin. Their bodies differ from model to model.
SEAL_NAME, FUSED_NAME = "Positions", "Fused"
LOADER = "LoadImage"


class LayoutRule(Enum):
    """How an op follows a change of layout."""

    FIXED = auto()
    ELEMENTWISE = auto()
    # By its height_axis and width_axis. Its inputs are the rows' tables, and then as many of the columns.
    SPATIAL_AXES = auto()


@dataclass(frozen=True)
class OwnOp:
    name: str
    # The first is the image, or the "file" that holds it.
    inputs: tuple[str, ...]
    # Takes a Body and the inputs. Without one, the op needs the native library.
    body: Callable[..., ir.Value] | None = None
    # Those that the body may read.
    attributes: Mapping[str, ir.AttributeType] = field(default_factory=dict)
    # None is the image's type.
    output_dtype: str | None = None
    # As in Spec.
    family: str | None = None
    layout: LayoutRule = LayoutRule.FIXED
    # It takes an image of any numeric type, so that no Cast to float32 need run first.
    reads_any_type: bool = False
    interpolates: bool = False
    # Its tables may be built on sin or exp, which they do not show.
    filters: bool = False
    # Takes an InlineBody and the inputs as Arrays, where known tables allow plainer ops than the body's.
    at_fixed_sizes: Callable[..., Array] | None = None

    @property
    def takes_positions(self) -> bool:
        """As floats. The others' tables have whole indices, and weights that only round with the pixels."""
        return not {"boxes", "row_positions"}.isdisjoint(self.inputs)

    @property
    def first_table_places(self) -> list[int]:
        """Of the rows and of the columns, for the layout rule SPATIAL_AXES. Each is as long as the output."""
        return [
            next(at for at, x in enumerate(self.inputs) if x.startswith(axis)) for axis in ("row", "column")
        ]

    def first_tables(self, node: ir.Node) -> Sequence[ir.Value | None]:
        return [node.inputs[at] if at < len(node.inputs) else None for at in self.first_table_places]

    def function(self, opset: int, target: Target) -> ir.Function:
        assert self.body is not None
        body, inputs = Body(self.attributes, opset, target), [ir.val(name) for name in self.inputs]
        is_bytes = self.name in BYTE_OPS
        # A tool that makes a model float16 changes a call's floats, and expects its result to follow.
        floats = [x for x in inputs if x.name in _FLOAT_INPUTS and not is_bytes and not target.inline]
        output = self.body(body, *(body.cast(x, np.float32) if x in floats else x for x in inputs))
        if floats and self.output_dtype:
            output = body.op("CastLike", output, floats[0])
        graph = ir.Graph(inputs, [output], nodes=body.nodes, opset_imports={"": opset}, name=self.name)
        declared = [ir.Attr(key, kind, None) for key, kind in self.attributes.items()]
        return ir.Function(DOMAIN, self.name, graph=graph, attributes=declared)


_AXES = dict.fromkeys(AXIS_ATTRIBUTES, INT)
_FILL, _BORDER = {"extrapolation_value": FLOAT}, {"border_value": FLOAT}
_PASSES = {**_AXES, "first_pass": STRING}
_TRUNCATES = {**_AXES, "truncates": INT}
_FLOAT = {**_AXES, "arithmetic": STRING}
_INTEGER = {**_FLOAT, "input_scale": FLOAT, "input_zero_point": INT, "output_scale": FLOAT}
_INTEGER |= {"output_zero_point": INT, "output_min": INT, "output_max": INT, "rounding": STRING}
_PAIRS = ("image", "row_indices", "row_fractions", "column_indices", "column_fractions")
_TAPS = ("image", "row_indices", "row_weights", "column_indices", "column_weights", "gain")
_TIES = (*_TAPS[:3], "row_ties", *_TAPS[3:5], "column_ties")
_VOLUME_TAPS = ("image", "depth_indices", "depth_weights", *_TAPS[1:5])
_WINDOWS = ("image", "row_windows", "column_windows")
_BOXES = ("image", "boxes", "box_indices", "crop_size")
_FLOAT_INPUTS = {"boxes", "gain", "depth_weights"}
_FLOAT_INPUTS |= {f"{axis}_{x}" for axis in ("row", "column") for x in ("fractions", "positions", "weights")}


def _resize(op: OwnOp, at_fixed_sizes: Callable[..., Array] | None = None) -> OwnOp:
    op = replace(op, family=Family.RESIZE, layout=LayoutRule.SPATIAL_AXES, reads_any_type=True)
    return replace(op, interpolates=at_fixed_sizes is not None, at_fixed_sizes=at_fixed_sizes)


def _bilinear(name: str, body: Callable[..., ir.Value], attributes: Mapping[str, ir.AttributeType]) -> OwnOp:
    if "rounding" in attributes:
        return _resize(OwnOp(name, _PAIRS, body, attributes), fixed_resizes.integer)
    return _resize(OwnOp(name, _PAIRS, body, attributes, "float32"), fixed_resizes.bilinear)


def _bytes(
    name: str, body: Callable[..., ir.Value], at_fixed_sizes: Callable[..., Array], *scalars: str
) -> OwnOp:
    op = _resize(OwnOp(name, (*_TAPS[:5], *scalars), body, _AXES), at_fixed_sizes)
    return replace(op, reads_any_type=False)


def _box_crop(name: str, nearest: bool) -> OwnOp:
    body = partial(crop.boxes, BoxCropSpec(nearest))
    return OwnOp(name, _BOXES, body, _FILL, "float32", Family.BOXES, LayoutRule.FIXED, True, not nearest)


def _warp(method: WarpMethod) -> OwnOp:
    inputs, attributes = ("image", "row_positions", "column_positions"), {"edge": INT, "fill_value": FLOAT}
    op = OwnOp(f"Warp{method.title()}", inputs, partial(warp.warp, method), _AXES | attributes, "float32")
    return replace(op, family=Family.WARP, reads_any_type=True, interpolates=method is not WarpMethod.NEAREST)


def _volume(op: OwnOp) -> OwnOp:
    return replace(op, family=Family.VOLUME, reads_any_type=True, interpolates=op.output_dtype is not None)


OWN_OPS = {
    op.name: op
    for op in (
        _resize(OwnOp("ResizeNearest", _PAIRS[:2] + _PAIRS[3:4], resize.nearest, _AXES)),
        _bilinear("ResizeBilinear", resize.bilinear, _FLOAT),
        _bilinear("ResizeBilinearBordered", resize.bordered, _FLOAT | _BORDER),
        _bilinear("ResizeBilinearInteger", resize.integer, _INTEGER),
        _bilinear("ResizeBilinearIntegerBordered", resize.integer_bordered, _INTEGER | _BORDER),
        _resize(
            OwnOp("ResizeSeparable", _TAPS, resize.separable, _PASSES, "float32", filters=True),
            fixed_resizes.separable,
        ),
        _bytes("ResizeFixedPoint", byte_passes.stored, fixed_bytes.stored, "vertical_first"),
        replace(
            _bytes("ResizeFixedPointWide", byte_passes.wide, fixed_bytes.wide),
            inputs=_TIES,
            attributes=_TRUNCATES,
        ),
        _bytes("ResizeSeparableRounded", byte_passes.rounded, fixed_bytes.rounded, "tail"),
        _bytes("ResizeMeanFixedPoint", byte_passes.fixed_point_mean, fixed_bytes.fixed_point_mean),
        _bytes("ResizeMeanRounded", byte_passes.rounded_mean, fixed_bytes.rounded_mean, "area", "gain"),
        OwnOp(
            "ResizeWindowMean",
            _WINDOWS,
            resize.window_means,
            _AXES,
            layout=LayoutRule.SPATIAL_AXES,
            at_fixed_sizes=fixed_bytes.window_means,
        ),
        OwnOp("CastHalfAway", ("values",), resize.cast_half, {}, "float16", layout=LayoutRule.ELEMENTWISE),
        _volume(
            OwnOp(
                "ResizeVolume",
                _VOLUME_TAPS,
                volume.separable,
                {},
                "float32",
                at_fixed_sizes=fixed_resizes.volume,
            )
        ),
        _volume(OwnOp("ResizeVolumeNearest", ("image", *_VOLUME_TAPS[1::2]), volume.nearest)),
        *map(_warp, WarpMethod),
        _box_crop("CropAndResizeBilinear", nearest=False),
        _box_crop("CropAndResizeNearest", nearest=True),
        OwnOp("CropWindows", ("image", "corners", "size"), crop.windows, family=Family.WINDOWS),
        OwnOp("SnappedCrop", _BOXES[:3], snapped_crops.crop, {"box": INT} | _FILL, "float32"),
        OwnOp("SnappedCropNearest", _BOXES, snapped_crops.nearest, _FILL, "float32"),
        OwnOp("SnappedCropBilinear", _BOXES, snapped_crops.bilinear, _FILL, "float32", interpolates=True),
        OwnOp("DecodeUint8", ("file",), output_dtype="uint8", family=Family.DECODE),
        OwnOp("DecodeUint16", ("file",), output_dtype="uint16", family=Family.DECODE),
        OwnOp("DecodeFloat32", ("file",), output_dtype="float32", family=Family.DECODE),
        OwnOp("DecodeWindow", ("file", "window"), output_dtype="uint8", family=Family.DECODE),
        OwnOp(LOADER, ("file",), output_dtype="uint8", family=Family.DECODE),
        OwnOp("JpegShape", ("file",), output_dtype="int32"),
        OwnOp("FileHead", ("file",), output_dtype="int32"),
        OwnOp("DecodeBase64", ("file",), output_dtype="object"),
        OwnOp("DecodeRaw", ("file",), output_dtype="uint8"),
        OwnOp("ExampleCounts", ("file",), output_dtype="int64"),
        OwnOp("ExampleFloat32", ("file",), output_dtype="float32"),
        OwnOp("ExampleInt64", ("file",), output_dtype="int64"),
        OwnOp("ExampleString", ("file",), output_dtype="object"),
    )
}
FILE_OPS = frozenset(op.name for op in OWN_OPS.values() if op.inputs[0] == "file")


def own_op(node: ir.Node) -> OwnOp | None:
    return OWN_OPS.get(node.op_type) if node.domain == DOMAIN else None


def is_op_body(function: ir.Function) -> bool:
    """As opposed to someone else's function, or one that only groups nodes of its model."""
    return function.domain == DOMAIN and not function.name.startswith((SEAL_NAME, FUSED_NAME))


def is_fused(node: ir.Node | onnx.NodeProto) -> bool:
    return node.domain == DOMAIN and node.op_type.startswith(FUSED_NAME)

"""Finds a model's standard image ops, at any depth, and reads each as onnxruntime computes it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.onnx import FRAMEWORK, REGION_MODE
from halfpixel._dialects.onnx.warps import grid_sample_op, roi_align_op
from halfpixel._formats.onnx.resizes import plain_attributes, read_resize
from halfpixel._formats.onnx.shapes import IMAGE_OPS, completed, learn_results, opset_of, walk
from halfpixel._graph.values import constant_of, maker, shape_of
from halfpixel._sampling.crops import BoxCropSpec
from halfpixel._sampling.ops import ImageOp, LocatedOp, locate
from halfpixel._sampling.spec import Role, Spec
from halfpixel.errors import InvalidModelError, UnsupportedError

_ROI_DEFAULTS = {
    "mode": "avg",
    "output_height": 1,
    "output_width": 1,
    "sampling_ratio": 0,
    "spatial_scale": 1.0,
}


@dataclass(frozen=True)
class Site:
    """The node that gives an image op's result. A resize has its ResizeNode as the handle of `located`."""

    node: ir.Node
    located: LocatedOp
    # The image, and then a resize's scales or sizes, or another op's operands in the order of its roles.
    operands: tuple[ir.Value | None, ...]

    @property
    def image(self) -> ir.Value:
        assert self.operands[0] is not None
        return self.operands[0]


def visit_sites(model: ir.Model, visit: Callable[[Site], None]) -> None:
    """In order. What `visit` says of a result's type and shape holds for all that follows."""

    def is_read(node: ir.Node) -> bool:
        site = None if node.domain else _read(model, node)
        if site is None:
            return False
        result = node.outputs[0]
        if site.located.op.spec is None:
            learn_results(model, node)
        elif site.located.output_shape is not None:
            result.shape = completed(ir.Shape(site.located.output_shape), result.shape)
        is_widened = site.located.output_dtype != site.located.input_dtype
        result.type = ir.TensorType(ir.DataType.FLOAT) if is_widened else site.image.type or result.type
        visit(site)
        return True

    walk(model, model.graph, is_read)


def _read(model: ir.Model, node: ir.Node) -> Site | None:
    if node.op_type == "Loop":
        return _crop_loop(node)
    if node.op_type not in IMAGE_OPS:
        return None
    needed = {"GridSample": 2, "RoiAlign": 3}.get(node.op_type, 1)
    if len(node.inputs) < needed or None in node.inputs[:needed] or len(node.outputs) != 1:
        raise InvalidModelError.at(node.name, f"it needs {needed} input{'s' * (needed > 1)} and one output")
    name, operands = _name(node), tuple(node.inputs)
    try:
        if needed == 1:
            located, lengths = read_resize(node, name, opset_of(model))
            return Site(node, located, (operands[0], lengths))
        return Site(
            node, (_grid_sample if needed == 2 else _roi_align)(node, name, opset_of(model)), operands
        )
    except UnsupportedError as error:
        op = ImageOp(FRAMEWORK, node.op_type, plain_attributes(node), None, notes=(str(error),))
        learn_results(model, node)
        image, result = node.inputs[0], node.outputs[0]
        assert image is not None
        dtype = _dtype_name(image, result)
        return Site(node, LocatedOp(name, op, shape_of(image), dtype, shape_of(result), dtype), operands)


def _grid_sample(node: ir.Node, name: str, opset: int) -> LocatedOp:
    if any(len(shape_of(value) or "NCHW") != 4 for value in node.inputs if value):
        raise UnsupportedError(
            f"node {name!r} is not a warp of two axes, which is all that halfpixel describes."
        )
    given: dict[str, Any] = {
        "mode": "linear",
        "padding_mode": "zeros",
        "align_corners": 0,
    } | plain_attributes(node)
    try:
        op = grid_sample_op(
            str(given["mode"]).removeprefix("bi"), given["padding_mode"], given["align_corners"]
        )
    except (KeyError, TypeError, ValueError) as error:
        raise InvalidModelError.at(name, "it has an unknown mode or padding_mode") from error
    return _located(name, op, tuple(node.inputs))


def _roi_align(node: ir.Node, name: str, opset: int) -> LocatedOp:
    given: dict[str, Any] = _ROI_DEFAULTS | plain_attributes(node)
    if any(type(given[key]) is not type(default) for key, default in _ROI_DEFAULTS.items()):
        raise InvalidModelError.at(name, "an attribute has the wrong type")
    size = np.array([given["output_height"], given["output_width"]])
    return _located(name, roi_align_op(given, opset), tuple(node.inputs), size)


def _crop_loop(loop: ir.Node) -> Site | None:
    """tf2onnx writes crop_and_resize as a loop, which resizes the region of one box in each turn."""
    body = loop.attributes.get("body")
    if body is None or body.type != ir.AttributeType.GRAPH or len(body.value.outputs) != 2:
        return None
    resize = _traced_back(body.value.outputs[1], "Squeeze", "Transpose", "Resize")
    settings = {} if resize is None else plain_attributes(resize)
    if (
        resize is None
        or len(resize.inputs) != 4
        or settings.get("coordinate_transformation_mode") != REGION_MODE
    ):
        return None
    image, region, sizes = (
        _traced_back(resize.inputs[0], "Transpose", "Slice"),
        *(maker(resize.inputs[at], "Concat") for at in (1, 3)),
    )
    index = maker(image.inputs[1], "Slice") if image is not None and len(image.inputs) > 1 else None
    half = None if region is None else maker(region.inputs[0], "Concat")
    box = None if half is None else _traced_back(half.inputs[-1], "Slice", "Reshape", "Slice")
    if image is None or index is None or box is None or sizes is None or len(loop.outputs) != 1:
        return None
    size, cast = sizes.inputs[-1], maker(sizes.inputs[-1], "Cast")
    operands = (image.inputs[0], box.inputs[0], index.inputs[0], size if cast is None else cast.inputs[0])
    if any(x is None or (x.graph is body.value and constant_of(x) is None) for x in operands):
        return None
    mode, fill = settings.get("mode", "nearest"), settings.get("extrapolation_value", 0.0)
    if mode not in ("nearest", "linear") or not isinstance(fill, float):
        return None
    op = ImageOp(FRAMEWORK, "Loop of Resize", settings, BoxCropSpec(mode == "nearest", fill))
    located = _located(_name(loop), op, operands)
    # TensorFlow's result is float32, and is float16 only in a model that was halved since.
    dtype = "float16" if located.input_dtype == "float16" else located.output_dtype
    return Site(loop, replace(located, output_dtype=dtype), operands)


def _traced_back(value: ir.Value | None, *op_types: str) -> ir.Node | None:
    """The last of a chain of nodes, each of which makes the first input of the one before."""
    node = maker(value, op_types[0])
    return node if node is None or len(op_types) == 1 else _traced_back(node.inputs[0], *op_types[1:])


def _located(
    name: str, op: ImageOp[Spec], operands: tuple[ir.Value | None, ...], size: np.ndarray | None = None
) -> LocatedOp:
    image, given = operands[0], dict(zip(op.spec.roles, operands[1:], strict=False))
    assert image is not None
    shapes = {role: shape_of(value) for role, value in given.items() if value is not None}
    size = constant_of(given.get(Role.SIZE)) if size is None else size
    return locate(name, op, shape_of(image), _dtype_name(image), shapes, {Role.SIZE: size})


def _name(node: ir.Node) -> str:
    return node.name or node.outputs[0].name or node.op_type


def _dtype_name(*values: ir.Value) -> str:
    return next((value.dtype for value in values if value.dtype), ir.DataType.FLOAT).numpy().name

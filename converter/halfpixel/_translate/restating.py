"""Volumes, warps and regions as calls of the few targets that have such ops."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from halfpixel._dialects import onnx, pytorch
from halfpixel._dialects.onnx.nodes import ResizeNode
from halfpixel._dialects.onnx.warps import (
    FIRST_OPSET_WITH_VOLUMES,
    NEAREST_TIES,
    grid_sample_attributes,
    turns_ties,
)
from halfpixel._dialects.pytorch.warps import grid_sample_op
from halfpixel._sampling.distance import Distance, error_budget
from halfpixel._sampling.grids import Axis
from halfpixel._sampling.ops import LocatedOp
from halfpixel._sampling.regions import RegionSpec
from halfpixel._sampling.volumes import VolumeSpec, resize_distance
from halfpixel._sampling.warps import MatrixWarp, WarpSpec
from halfpixel._translate.writer import RESULT, CallStep, CallWriter, python_call
from halfpixel.errors import UnsupportedError

_LACKS = {
    VolumeSpec: "{} resizes two axes at most. Resize each slice, and then the depth as rows.",
    WarpSpec: "{} has no op that samples at a grid of positions in this way.",
    RegionSpec: "{} has no op that pools several samples in each cell of a box.",
}
_MATRIX = "It samples where a matrix says, and no call of another framework is known to sample alike."
_REMAP = "OpenCV's remap takes positions in pixels and may round them, so it is not equivalent to this warp."


@dataclass(frozen=True)
class Restatement:
    """Where it does not agree, the code is that of the nearest call."""

    agrees: bool
    notes: tuple[str, ...] = ()
    code: str | None = None
    description: dict[str, Any] | None = None
    distance: Distance | None = None
    is_conditional: bool = False


def restate(at: LocatedOp, writer: CallWriter) -> Restatement:
    spec, target = at.op.spec, writer.name
    if isinstance(spec, MatrixWarp) and at.op.framework == target:
        return Restatement(True, (f"It is an op of {writer.title} already.",))
    if isinstance(spec, MatrixWarp):
        return Restatement(False, (_MATRIX,))
    if isinstance(spec, WarpSpec) and (code := writer.warp(spec)):
        is_open = spec.picks_pixels and at.op.framework != target
        ties = f"At a position right between two pixels, {writer.title} may take the other one."
        return Restatement(True, (ties,) * is_open, code, is_conditional=is_open)
    if target not in (onnx.FRAMEWORK, pytorch.FRAMEWORK):
        lack = next(words for kind, words in _LACKS.items() if isinstance(spec, kind)).format(writer.title)
        return Restatement(False, (_REMAP if target == "opencv" and isinstance(spec, WarpSpec) else lack,))
    if isinstance(spec, VolumeSpec):
        return _volume(at, spec, writer)
    if isinstance(spec, WarpSpec):
        return _warp(at, spec, target)
    assert isinstance(spec, RegionSpec)
    return _regions(at, spec, target)


def _volume(at: LocatedOp, spec: VolumeSpec, target: CallWriter) -> Restatement:
    if not (axes := at.known_axes):
        raise UnsupportedError("a volume is compared only at known sizes. Give the input's shape.")
    budget, calls = (
        error_budget(spec, at.input_dtype),
        (_pytorch_calls if target.name == pytorch.FRAMEWORK else _onnx_calls),
    )
    options = [(resize_distance(spec, other, axes, budget), keys) for other, keys in calls(at, spec, axes)]
    if not options:
        raise UnsupportedError(
            f"the target has no such resize of {at.input_dtype}. Cast to float32 around it."
        )
    distance, keys = min(options, key=lambda option: option[0].largest * bool(option[0].pixels))
    op, dtype = "interpolate" if target.name == pytorch.FRAMEWORK else "Resize", np.dtype(at.input_dtype)
    code = target.code(
        [CallStep(op, keys, dtype, dtype, tuple(x or "n" for x in at.output_shape or ()), "NCDHW")],
        at.input_shape or (),
    )
    image = {"name": "image", "dtype": at.input_dtype, "shape": list(at.input_shape or ())}
    call = {"op": op, "inputs": ["image"], "output": RESULT, **keys}
    notes = ("The call is equivalent at these sizes.",) * (
        not distance.pixels and at.op.framework != target.name
    )
    return Restatement(
        not distance.pixels,
        notes,
        code,
        {"framework": target.name, "inputs": [image], "calls": [call]},
        distance,
    )


def _pytorch_calls(
    at: LocatedOp, spec: VolumeSpec, axes: Sequence[Axis]
) -> Iterator[tuple[VolumeSpec, dict[str, Any]]]:
    size, factors = [m for _, m in at.sampled_lengths], _factors(at, spec, axes)
    for given in dict.fromkeys((None, factors)):
        for mode, corners in (
            *((x, False) for x in ("nearest", "nearest-exact", "area", "trilinear")),
            ("trilinear", True),
        ):
            call = pytorch.Interpolate(mode, np.dtype(at.input_dtype), corners, False, given, 3)
            if at.input_dtype in pytorch.DTYPES and not call.fault():
                lengths = {"size": size} if given is None else {"scale_factor": list(given)}
                yield (
                    call.ops()[0].spec,
                    {**lengths, "mode": mode, **({"align_corners": True} if corners else {})},
                )


def _onnx_calls(
    at: LocatedOp, spec: VolumeSpec, axes: Sequence[Axis]
) -> Iterator[tuple[VolumeSpec, dict[str, Any]]]:
    shape, factors = at.input_shape or (), _factors(at, spec, axes)
    lengths: list[dict[str, Any]] = [{"sizes": [m for _, m in at.sampled_lengths]}]
    lengths += [{"scales": np.array([1, 1, *factors], np.float32).tolist()}] if factors else []
    for given in lengths if at.input_dtype in onnx.DTYPES else ():
        for choice in (x for x in onnx.attribute_choices() if x.mode != "cubic" and not x.antialias):
            stated = {**choice.stated(), **({"axes": list(spec.sampled_axes)} if "sizes" in given else {})}
            read = ResizeNode(at.name, shape, np.dtype(at.input_dtype), stated, **given).read(
                axes=spec.sampled_axes
            )
            if read.sampled_lengths == at.sampled_lengths and isinstance(read.op.spec, VolumeSpec):
                yield read.op.spec, {**given, **stated}


def _factors(at: LocatedOp, spec: VolumeSpec, axes: Sequence[Axis]) -> tuple[float, ...] | None:
    """The scale factors that have the source's steps, if they also give its lengths."""
    steps = [
        float(sampler.grid.step(axis).numpy()) for sampler, axis in zip(spec.samplers, axes, strict=True)
    ]
    factors = tuple(float(f"{1 / step:.6g}") if step else 0 for step in steps)
    fits = all(
        int((n or 0) * factor) == m for (n, m), factor in zip(at.sampled_lengths, factors, strict=True)
    )
    return factors if fits else None


def _warp(at: LocatedOp, spec: WarpSpec, target: str) -> Restatement:
    attributes = grid_sample_attributes(spec, FIRST_OPSET_WITH_VOLUMES)
    if attributes is None or not spec.channels_first:
        return Restatement(False, ("The target's warp has no such grid, edge or layout.",))
    if target == "pytorch":
        keys: dict[str, Any] = {
            **attributes,
            "mode": str(spec.method),
            "align_corners": bool(attributes["align_corners"]),
        }
        call = python_call("torch.nn.functional.grid_sample", "image", "grid", **keys)
        code = f"import torch\n\n{RESULT} = {call}"
    else:
        code = _onnx_node("GridSample", ["image", "grid"], attributes, FIRST_OPSET_WITH_VOLUMES)
    if at.op.framework == target or not spec.picks_pixels:
        return Restatement(True, (), code)
    in_pytorch = grid_sample_op(
        "nearest", str(attributes["padding_mode"]), bool(attributes["align_corners"])
    ).spec
    if turns_ties(in_pytorch, at.input_sides):
        return Restatement(False, (f"Ties differ: {NEAREST_TIES}.",), code)
    is_open = not attributes["align_corners"] and None in at.input_sides
    condition = f"At a few sizes ties differ: {NEAREST_TIES}. Give --shape to judge it at yours."
    return Restatement(True, (condition,) * is_open, code, is_conditional=is_open)


def _regions(at: LocatedOp, spec: RegionSpec, target: str) -> Restatement:
    height, width = at.output_sides
    shared: dict[str, Any] = {
        "spatial_scale": float(f"{spec.spatial_scale:.8g}"),
        "sampling_ratio": spec.sampling_ratio,
    }
    if target == "onnx":
        attributes = {
            "mode": "max" if spec.takes_largest else "avg",
            "output_height": height,
            "output_width": width,
        }
        attributes["coordinate_transformation_mode"] = "half_pixel" if spec.aligned else "output_half_pixel"
        return Restatement(
            True, (), _onnx_node("RoiAlign", ["image", "boxes", "box_indices"], attributes | shared, 16)
        )
    if spec.takes_largest:
        return Restatement(False, ("torchvision's roi_align takes only the mean of a cell's samples.",))
    call = python_call(
        "torchvision.ops.roi_align", "image", "rois", f"({height}, {width})", **shared, aligned=spec.aligned
    )
    rois = "rois = torch.cat([box_indices[:, None].to(boxes), boxes], 1)"
    return Restatement(True, (), f"import torch\nimport torchvision\n\n{rois}\n{RESULT} = {call}")


def _onnx_node(op_type: str, inputs: Sequence[str], attributes: Mapping[str, Any], opset: int) -> str:
    names = (repr(list(each)).replace("'", '"') for each in (inputs, [RESULT]))
    node = python_call("helper.make_node", f'"{op_type}"', *names, **attributes)
    return f"from onnx import helper\n\n# For opset {opset} or later.\nnode = {node}"

"""Which call of PyTorch's a node was exported from."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from halfpixel._dialects.onnx import RETIRED_MODE, UNSTATED_NEAREST_MODE
from halfpixel._dialects.onnx.nodes import ResizeNode
from halfpixel._dialects.pytorch import LINEAR_MODES, NARROW_FAULT, Interpolate
from halfpixel._dialects.pytorch.aten import AtenCall
from halfpixel._dialects.pytorch.warps import grid_sample_op, roi_align_op
from halfpixel._formats.onnx.float_sizes import float32_sizes, size_arithmetic
from halfpixel._formats.onnx.intents.intent import OpIntent, Readings
from halfpixel._formats.onnx.intents.resizing import LengthRule, ResizeIntent, places_of, sized_rules
from halfpixel._formats.onnx.scales import fx_call, holds_ratios, typed_factor
from halfpixel._formats.onnx.sites import Site
from halfpixel._graph.values import maker
from halfpixel._sampling.regions import RegionSpec
from halfpixel._sampling.warps import WarpSpec

_TYPED_DECIMALS = 4
# A quantizer may have changed the type since.
_DTYPES = ("float32", "float16", "uint8", "int8", "int32")
_NEAREST_MODES = {
    ("asymmetric", "floor"): "nearest",
    ("asymmetric", UNSTATED_NEAREST_MODE): "nearest",
    (RETIRED_MODE, "floor"): "nearest-exact",
    ("half_pixel", "round_prefer_ceil"): "nearest-exact",
    ("half_pixel", "round_prefer_floor"): "nearest-exact",
}
# Before opset 11, PyTorch's exporter writes half-pixel linear as a node that is asymmetric.
_ALIGN_CORNERS = {
    "half_pixel": False,
    "pytorch_half_pixel": False,
    "asymmetric": False,
    "align_corners": True,
}
_LOST_ALIGNED = (
    "The file does not say whether roi_align had aligned=True or aligned=False, since its opset is before "
    "16. The node computes aligned=False, and the other lies half a pixel away. If that was meant, export at "
    "opset 16."
)
_AFFINE_TIES = (
    "onnxruntime's AffineGrid rounds in another way than PyTorch, so a position right between two pixels can "
    "take the other one. Convert the module itself."
)


def volume_doubt(site: Site) -> str | None:
    """A warp of three axes has no spec, and so cannot be repaired."""
    settings = site.located.op.settings
    is_reflected = settings.get("padding_mode") == "reflection" and not settings.get("align_corners")
    if is_reflected and settings.get("mode") == "nearest":
        return (
            "onnxruntime reflects a tie the other way than PyTorch, and halfpixel cannot repair a warp of "
            "three axes. Use another padding_mode, or align_corners=True."
        )
    return None


def readings(site: Site) -> Readings:
    spec, settings = site.located.op.spec, site.located.op.settings
    if isinstance(spec, WarpSpec):
        op = grid_sample_op(str(spec.method), str(settings["padding_mode"]), bool(settings["align_corners"]))
        has_ties = spec.picks_pixels and maker(site.operands[1], "AffineGrid")
        return Readings([OpIntent(op)], _AFFINE_TIES if has_ties else None)
    if isinstance(spec, RegionSpec) and not spec.takes_largest:
        regions = roi_align_op(typed_factor(spec.spatial_scale), spec.sampling_ratio, spec.aligned)
        is_stated = spec.aligned or "coordinate_transformation_mode" in settings or fx_call(site.node)
        return Readings([OpIntent(regions)], None if is_stated else _LOST_ALIGNED)
    node = site.located.handle
    if (
        not isinstance(node, ResizeNode)
        or node.dtype.name not in _DTYPES
        or not 3 <= len(node.input_shape) <= 5
    ):
        return Readings()
    if not (places := places_of(node, range(2, len(node.input_shape)))):
        return Readings()
    recorded = _recorded_call(site, node, places)
    if (call := recorded or _stated_call(node)) is None or call.fault():
        return Readings()
    height, width = site.located.output_sides
    if call.antialias and node.dtype != np.uint8 and width == 1 and height != 1:
        return Readings(
            doubt=f"{NARROW_FAULT}, and the node gives the right ones. Resize to a width of 2 instead."
        )
    if recorded and recorded.factors:
        return Readings([interpolation(recorded, places)])
    if node.sizes:
        rules = sized_rules(site.operands[1], site.image, places)
        intent = interpolation(
            call, places, [_in_float64(site, *pair) for pair in zip(places, rules, strict=True)]
        )
        return Readings([intent], _lost_factor(site) if call.antialias and not recorded else None)
    return _of_scales(site, node, call, places)


def interpolation(
    call: Interpolate, places: dict[int, int], rules: Sequence[LengthRule] = ()
) -> ResizeIntent:
    """Without `rules`, the lengths follow from its scale factors."""
    return ResizeIntent(
        call.ops(), places, rules or [LengthRule(factor=x) for x in call.factors or ()], call=call
    )


def _in_float64(site: Site, axis: int, rule: LengthRule) -> LengthRule:
    """A fixed length, as Python would have got it if the model scales it from the input's."""
    for size in float32_sizes(size_arithmetic(site.operands[1])):
        if not size.lengths and (site.located.input_shape or ())[axis] in size.fixed_lengths:
            made, meant = (size.rounded({}, dtype).numpy() for dtype in (np.float32, np.float64))
            rule = LengthRule(fixed=int(meant)) if rule.fixed == made else rule
    return rule


def _recorded_call(site: Site, node: ResizeNode, places: dict[int, int]) -> Interpolate | None:
    """From the node's metadata, unless its sizes have been edited since."""
    target, arguments = fx_call(site.node) or ("", [])
    if not target.startswith("torch.ops.aten."):
        return None
    call = AtenCall(target.split(".")[3], arguments[1:]).interpolate(node.dtype)
    if call is None or call.dimensions != len(places):
        return None
    for (axis, place), factor in zip(places.items(), call.factors or (), strict=False):
        length, scale, size = (
            node.input_shape[axis],
            node.scales and node.scales[place],
            node.sizes and node.sizes[place],
        )
        if (scale and scale != float(np.float32(factor))) or (
            size and length and size != math.floor(length * factor)
        ):
            return None
    return call if call.factors or node.sizes else None


def _stated_call(node: ResizeNode) -> Interpolate | None:
    mode, coordinates = node.stated("mode"), node.stated("coordinate_transformation_mode")
    dimensions, antialias = len(node.input_shape) - 2, bool(node.attributes.get("antialias"))
    if mode == "nearest":
        name = _NEAREST_MODES.get((coordinates.removeprefix("pytorch_"), node.stated("nearest_mode")))
        return Interpolate(name, node.dtype, dimensions=dimensions) if name else None
    is_foreign = node.attributes.get("cubic_coeff_a", -0.75) != -0.75 or coordinates == "asymmetric"
    if coordinates not in _ALIGN_CORNERS or (mode == "cubic" and is_foreign and not antialias):
        return None
    name = LINEAR_MODES[dimensions] if mode == "linear" else "bicubic"
    return Interpolate(name, node.dtype, _ALIGN_CORNERS[coordinates], antialias, dimensions=dimensions)


def _of_scales(site: Site, node: ResizeNode, call: Interpolate, places: dict[int, int]) -> Readings:
    """The exporter writes a scale_factor as scales. Before opset 11, it does so with a size too."""
    scales = [(node.scales or ())[place] for place in places.values()]
    if None in scales:
        rules = [LengthRule(is_ratio=True)] * len(places)
        return Readings([interpolation(call, places, rules)] if holds_ratios(site.operands[1]) else [])
    factors = tuple(typed_factor(scale or 0) for scale in scales)
    scaled = interpolation(replace(call, factors=factors), places)
    is_old = not node.states_modes or (
        node.stated("coordinate_transformation_mode") == "asymmetric" and call.mode != "nearest"
    )
    size = list(_ratio_lengths([node.input_shape[axis] for axis in places], scales))
    if not is_old or len(size) != len(places):
        return Readings([scaled])
    sized = interpolation(call, places, [LengthRule(fixed=length) for length in size])
    if holds_ratios(site.operands[1]) or any(round(factor, _TYPED_DECIMALS) != factor for factor in factors):
        return Readings([sized])
    doubt = f"The file does not say whether interpolate had size={size} or scale_factor={list(factors)}."
    return Readings([scaled, sized], doubt if scaled.fault(site) != sized.fault(site) else None)


def _ratio_lengths(sides: Sequence[int | None], scales: Sequence[float | None]) -> Iterator[int]:
    """The output lengths whose ratios the scales are, for the axes where there is one."""
    for side, scale in zip(sides, scales, strict=True):
        if side and scale and float(np.float32((length := round(side * scale)) / side)) == scale:
            yield length


def _lost_factor(site: Site) -> str:
    """With antialias, the exporter writes only the size that a scale_factor gives."""
    (n, _), (m, _) = site.located.input_sides, site.located.output_sides
    size, example = "a size", ""
    if n and m:
        factor = next(
            x for digits in range(1, 18) if math.floor(n * (x := round((m + 0.5) / n, digits))) == m
        )
        size, example = f"size={list(site.located.output_sides)}", f", such as {factor}"
    return (
        f"Without its fx_node metadata, the file does not say whether interpolate had {size} or a "
        f"scale_factor that gives that size{example}. The two sample at other places. The node has the "
        "first, and keeps it. To be sure, convert the module itself."
    )

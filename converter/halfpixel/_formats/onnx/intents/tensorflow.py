"""Which of TensorFlow's ops tf2onnx made a node from."""

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.onnx import RETIRED_MODE
from halfpixel._dialects.onnx.nodes import ResizeNode
from halfpixel._dialects.tensorflow import resize_op
from halfpixel._dialects.tensorflow.crops import CROP_AND_RESIZE, crop_and_resize_op
from halfpixel._formats.onnx.intents.intent import OpIntent, Readings
from halfpixel._formats.onnx.intents.resizing import LengthRule, ResizeIntent, places_of, sized_rules
from halfpixel._formats.onnx.scales import holds_ratios
from halfpixel._formats.onnx.sites import Site
from halfpixel._sampling.crops import BoxCropSpec

_OPS = {"nearest": "ResizeNearestNeighbor", "linear": "ResizeBilinear", "cubic": "ResizeBicubic"}
_FLAGS: dict[str, dict[str, bool]] = {"asymmetric": {}, "align_corners": {"align_corners": True}}
_FLAGS |= {mode: {"half_pixel_centers": True} for mode in ("half_pixel", RETIRED_MODE)}
_LOST_AREA = (
    "tf2onnx writes both ResizeNearestNeighbor and ResizeArea as this node, and no name in the file says "
    "which it was. It stays nearest. If it was area, convert the TensorFlow model itself."
)


def readings(site: Site) -> Readings:
    name, spec, node = site.located.name, site.located.op.spec, site.located.handle
    if isinstance(spec, BoxCropSpec):
        attributes = {
            "method": "nearest" if spec.nearest else "bilinear",
            "extrapolation_value": spec.extrapolation_value,
        }
        return Readings([OpIntent(crop_and_resize_op(name, CROP_AND_RESIZE, attributes))])
    if not isinstance(node, ResizeNode) or len(node.input_shape) != 4 or node.attributes.get("antialias"):
        return Readings()
    flags = _FLAGS.get(node.stated("coordinate_transformation_mode"))
    places = places_of(node, [axis or 0 for axis in site.located.spatial_axes])
    if (
        flags is None
        or places is None
        or (None in (node.scales or ()) and not holds_ratios(site.operands[1]))
    ):
        return Readings()
    op_type, doubt, result = _OPS[node.stated("mode")], None, _past_transposes(site.node.outputs[0])
    if node.stated("mode") == "nearest" and "half_pixel_centers" not in flags:
        # The last Transpose has the name of TensorFlow's node.
        names = f"{name} {result.name} {(result.producer() or site.node).name}"
        if "ResizeArea" in names:
            op_type = "ResizeArea"
        elif op_type not in names:
            doubt = _LOST_AREA
    if node.scales:
        rules = [LengthRule(factor=node.scales[place], is_ratio=True) for place in places.values()]
    else:
        rules = sized_rules(site.operands[1], site.image, places)
    op = resize_op(name, op_type, **flags)
    widens = op.spec.to_float32 and node.dtype != np.float32 and _is_read_as_float32(result)
    return Readings([ResizeIntent([op], places, rules, widens)], doubt)


def _past_transposes(value: ir.Value) -> ir.Value:
    while len(readers := value.consumers()) == 1 and readers[0].op_type in ("Transpose", "Identity"):
        value = readers[0].outputs[0]
    return value


def _is_read_as_float32(value: ir.Value) -> bool:
    """tf2onnx leaves a resize of another type than float32 in that type, and what follows it in float32."""
    return value.dtype == ir.DataType.FLOAT or any(
        other is not None and other.dtype == ir.DataType.FLOAT
        for reader in value.consumers()
        if "Linear" not in reader.op_type and reader.op_type != "Resize"
        for other in reader.inputs
    )

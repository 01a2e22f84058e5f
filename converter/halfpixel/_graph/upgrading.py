"""Raises the opset of someone else's model, where a piece cannot be written at its own."""

import numpy as np
import onnx
import onnx_ir as ir
from onnx.shape_inference import InferenceError

from halfpixel._graph.naming import namer_beside
from halfpixel._graph.opsets import OLDEST_OPSET
from halfpixel.errors import UnsupportedError

OLDEST_SOURCE_OPSET = 9
# The attributes that became inputs by opset 11, in the inputs' order.
_MOVED = {
    "Slice": ("starts", "ends", "axes"),
    "TopK": ("k",),
    "Pad": ("pads", "value"),
    "Clip": ("min", "max"),
}


def upgraded(model: ir.Model, opset: int) -> ir.Model:
    """A new model, by ONNX's own converter."""
    try:
        return ir.from_proto(onnx.version_converter.convert_version(ir.to_proto(model), opset))
    except (RuntimeError, ValueError, onnx.version_converter.ConvertError, InferenceError) as error:
        raise UnsupportedError(
            f"ONNX cannot raise the model's opset to {opset}: "
            f"{' '.join(str(error).split())}. Export the model again, at a newer opset."
        ) from error


def raise_to_oldest(model: ir.Model) -> None:
    """From opset 9 or 10 to 11, in place. ONNX's converter makes new nodes, and copies the weights thrice."""
    for graph in (model.graph, *(function.graph for function in model.functions.values())):
        names = namer_beside([graph])
        for node in [each for each in graph.all_nodes() if not each.domain]:
            added = _respelled(node)
            node.resize_inputs(max([len(node.inputs), *(index + 1 for index in added)]))
            for index, array in added.items():
                value = ir.val(names.unique(f"{node.outputs[0].name}/{index}"))
                node.prepend(ir.node("Constant", [], {"value": ir.tensor(array)}, outputs=[value], name=""))
                node.replace_input_with(index, value)
        graph.opset_imports[""] = OLDEST_OPSET


def _respelled(node: ir.Node) -> dict[int, np.ndarray]:
    """Returns its new constant inputs, by their places."""
    if node.op_type == "Scatter":
        node.op_type = "ScatterElements"
    elif node.op_type in ("Upsample", "Resize"):
        node.op_type, scales = "Resize", node.inputs[-1]
        node.attributes.add(ir.AttrString("coordinate_transformation_mode", "asymmetric"))
        node.attributes.add(ir.AttrString("nearest_mode", "floor"))
        node.resize_inputs(3)
        node.replace_input_with(2, scales)
        return {1: np.zeros(0, np.float32)}
    added = {}
    for index, key in enumerate(_MOVED.get(node.op_type, ()), 1):
        if (attribute := node.attributes.pop(key, None)) is None:
            continue
        image = node.inputs[0]
        if attribute.type != ir.AttributeType.FLOAT:
            added[index] = np.array(attribute.value, np.int64, ndmin=1)
        else:
            dtype = ((image and image.dtype) or ir.DataType.FLOAT).numpy()
            added[index] = np.array(np.clip(attribute.value, np.finfo(dtype).min, np.finfo(dtype).max), dtype)
    return added

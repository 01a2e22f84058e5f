"""Types, shapes and small values of one new node, worked out as soon as it is made."""

import warnings

import numpy as np
import onnx
import onnx_ir as ir

from halfpixel._graph.image.sizes import known_array
from halfpixel._graph.values import constant_of, dtype_of, shape_of, size_of

# Enough for shape arithmetic, and too little for weights.
_SMALL = 256
# onnxruntime finds its integer kernels by these nodes, so they stay even on constants.
_NEVER_FOLDED = frozenset({"DequantizeLinear", "QuantizeLinear"})


def infer_outputs(node: ir.Node, opset: int) -> None:
    """Set the type and shape of each output. Raises onnx's own errors for a node that is not valid."""
    inputs = [value for value in node.inputs if value is not None]
    types = {str(value.name): ir.serde.serialize_value(value).type for value in inputs}
    data = {
        str(value.name): onnx.numpy_helper.from_array(array)
        for value in inputs
        if (array := _small_constant(value)) is not None
    }
    schema = onnx.defs.get_schema(node.op_type, opset)
    imports = [onnx.helper.make_opsetid("", opset)]
    inferred = onnx.shape_inference.infer_node_outputs(
        schema, ir.serde.serialize_node(node), types, data, opset_imports=imports
    )
    for output in node.outputs:
        if output.name in inferred:
            output.type = ir.serde.deserialize_type_proto_for_type(inferred[output.name])
            output.shape = ir.serde.deserialize_type_proto_for_shape(inferred[output.name])


def folded_outputs(node: ir.Node, opset: int) -> list[np.ndarray] | None:
    """The node's results, if they are small and do not depend on the model's input."""
    if node.op_type in _NEVER_FOLDED or not all(_is_small(output) for output in node.outputs):
        return None
    # NumPy's strings would lose the zeros at their end.
    if any(output.dtype == ir.DataType.STRING for output in node.outputs):
        return None
    feeds = {value.name: _small_constant(value) for value in node.inputs if value is not None}
    if not feeds or any(array is None for array in feeds.values()):
        known = known_array(node.outputs[0]) if len(node.outputs) == 1 else None
        return None if known is None else [known]
    from onnx.reference import ReferenceEvaluator

    try:
        with warnings.catch_warnings(action="error"):
            # Given a node alone, it takes the newest opset whatever it is told.
            names = [onnx.helper.make_empty_tensor_value_info(str(output.name)) for output in node.outputs]
            graph = onnx.helper.make_graph([ir.serde.serialize_node(node)], "folded", [], names)
            evaluator = ReferenceEvaluator(graph, opsets={"": opset})
            results = evaluator.run(None, feeds)  # type: ignore[arg-type]
            return [
                np.asarray(result, dtype_of(output)).reshape(np.array(shape_of(output), int))
                for result, output in zip(results, node.outputs, strict=True)
            ]
    except Exception:
        # Whatever the node does wrong, the runtime will report it in its own words.
        return None


def slices_nothing_off(node: ir.Node) -> bool:
    """Whether the node is a Slice of everything, as `image[None]` leaves behind: a copy, and no more."""
    if node.op_type != "Slice" or node.inputs[0] is None:
        return False
    starts, ends, _, steps = (*node.inputs[1:], None, None)[:4]
    first, last = constant_of(starts), constant_of(ends)
    strides = np.ones(1) if steps is None else constant_of(steps)
    if first is None or last is None or strides is None or first.any() or (strides != 1).any():
        return False
    shape = shape_of(node.outputs[0])
    keeps_known_shape = shape is not None and None not in shape and shape == shape_of(node.inputs[0])
    return keeps_known_shape or bool((last >= np.iinfo(np.int32).max).all())


def _is_small(value: ir.Value) -> bool:
    return (size := size_of(value)) is not None and size <= _SMALL


def _small_constant(value: ir.Value) -> np.ndarray | None:
    return constant_of(value) if _is_small(value) else None

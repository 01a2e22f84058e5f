"""Lets onnxruntime take a convolution's weights as int8, on the processors where that is exact.

Its fastest kernels want uint8 values and int8 weights, and on x86 without VNNI their sums saturate. So each
layer's weights pass through an If, on a small product that shows that fault. onnxruntime works it out as it
loads the model, keeps one branch, and fuses the layer as usual.
"""

import numpy as np
import onnx_ir as ir

from halfpixel._graph.builder import Builder
from halfpixel._graph.finish import adopt_constants
from halfpixel._graph.naming import settle_names
from halfpixel._graph.nn import control
from halfpixel._graph.nn.quantized import from_raw, shifted
from halfpixel._graph.values import attributes_of, constant_of, maker

_TERMS, _LARGEST_VALUE, _LARGEST_WEIGHT = 4, 255, 127


def offer_signed_weights(model: ir.Model) -> None:
    graph, builder = model.graph, Builder(opset=model.opset_imports[""])
    if not (layers := [node for node in graph if _has_unsigned_weights(node)]):
        return
    sums_are_exact = _sums_are_exact(builder)
    for layer in layers:
        unsigned = maker(layer.inputs[1], "DequantizeLinear")
        assert unsigned is not None
        layer.replace_input_with(1, _either(builder, sums_are_exact, unsigned))
        if not unsigned.outputs[0].uses():
            graph.remove(unsigned, safe=True)
    graph.insert_before(next(iter(graph)), builder.nodes)
    adopt_constants(graph)
    settle_names(graph)


def _has_unsigned_weights(node: ir.Node) -> bool:
    if node.domain or node.op_type != "Conv" or node.attributes.get_int("group", 1) != 1:
        return False
    image, weights = (maker(value, "DequantizeLinear") for value in node.inputs[:2])
    if image is None or weights is None or any(constant_of(value) is None for value in weights.inputs):
        return False
    return len(weights.inputs) == 3 and all(
        x and x.dtype == ir.DataType.UINT8 for x in (image.inputs[0], weights.inputs[0])
    )


def _sums_are_exact(builder: Builder) -> ir.Value:
    """Simplifiers fold nothing behind a QuantizeLinear, so their own processor does not settle this."""
    values = builder.op("QuantizeLinear", np.full((2, _TERMS), _LARGEST_VALUE, np.float32), 1.0, np.uint8(0))
    sums = builder.op("MatMulInteger", values, np.full((_TERMS, 1), _LARGEST_WEIGHT, np.int8))
    return builder.op(
        "Equal", builder.op("ReduceMin", sums, keepdims=0), _TERMS * _LARGEST_VALUE * _LARGEST_WEIGHT
    )


def _either(builder: Builder, is_signed: ir.Value, unsigned: ir.Node) -> ir.Value:
    raw, scale, zero = filter(None, unsigned.inputs)

    def signed(branch: Builder) -> list[ir.Value]:
        weights = shifted(branch, raw, np.int8)
        return [
            branch.op(
                "DequantizeLinear",
                weights,
                scale,
                from_raw(branch, zero, np.dtype(np.int8)),
                **attributes_of(unsigned),
            )
        ]

    def as_stored(branch: Builder) -> list[ir.Value]:
        return [branch.op("DequantizeLinear", raw, scale, zero, **attributes_of(unsigned))]

    return control.branch(builder, is_signed, signed, as_stored)[0]

"""One node as an older opset spells it."""

import math
from typing import Any

import numpy as np
import onnx
import onnx_ir as ir

from halfpixel._graph.values import constant_of, fresh_name, rank_of, shape_of

FIRST_OPSET_WITH_ALLOWZERO = 14
_PLAIN_REDUCTIONS = ("ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum")
_REDUCTIONS = (
    *_PLAIN_REDUCTIONS,
    "ReduceL1",
    "ReduceL2",
    "ReduceLogSum",
    "ReduceLogSumExp",
    "ReduceSumSquare",
)
# From these opsets on, `axes` is an input and not an attribute.
_AXES_INPUT = dict.fromkeys(_REDUCTIONS, 18) | {"Squeeze": 13, "Unsqueeze": 13, "ReduceSum": 13}
# What no older opset can say, though its checker would let the node pass.
_NEW_MEANINGS = {"GroupNormalization": 21, "DFT": 20}
_NEW_VALUES = {
    ("Pad", "mode", "wrap"): 19,
    ("Resize", "coordinate_transformation_mode", "half_pixel_symmetric"): 19,
}
_LITERALS = dict.fromkeys(("value_int", "value_ints"), "int64") | dict.fromkeys(
    ("value_float", "value_floats"), "float32"
)
_END = np.iinfo(np.int64).max


class Respelling:
    def __init__(self, node: ir.Node, own: int, opset: int, is_whole: bool) -> None:
        self.node, self.own, self.opset, self.is_whole = node, own, opset, is_whole

    def apply(self) -> str | None:
        """What about the node the older opset lacks, if the checker would not see that."""
        if lack := self._lack():
            return lack
        self._drop_new_defaults()
        node, kind = self.node, self.node.op_type
        if self._crosses(_AXES_INPUT.get(kind, 0)):
            self._axes()
        elif kind == "Pad" and self._crosses(18) and len(node.inputs) > 3:
            self._pad()
        elif kind == "Reshape" and self._crosses(FIRST_OPSET_WITH_ALLOWZERO):
            self._reshape()
        elif kind == "Split":
            self._split()
        elif kind in ("Softmax", "LogSoftmax", "Hardmax") and self._crosses(13):
            self._softmax()
        elif kind == "LayerNormalization" and self._crosses(17):
            self._layer_norm()
        elif not self._respell_plainly() and self._crosses(12):
            self._apply_before_12()
        return None

    def _crosses(self, first: int) -> bool:
        return self.opset < first <= self.own

    def _lack(self) -> str | None:
        node, kind = self.node, self.node.op_type
        if self._crosses(_NEW_MEANINGS.get(kind, 0)):
            return "as no older opset defines it"
        for (owner, key, value), first in _NEW_VALUES.items():
            if owner == kind and self._crosses(first) and self._stated(key) == value:
                return f"with the {key} {value}"
        if kind == "Mod" and self._crosses(28) and not self._stated("fmod"):
            dtype = node.outputs[0].dtype
            return None if dtype is not None and dtype.is_integer() else "of floats, without fmod"
        if kind == "RoiAlign" and self._crosses(16):
            mode = node.attributes.pop("coordinate_transformation_mode", None)
            return None if mode is not None and mode.value == "output_half_pixel" else "with half_pixel"
        if kind in ("QuantizeLinear", "DequantizeLinear") and self._crosses(13) and node.inputs[1]:
            node.attributes.pop("axis", None)
            return None if shape_of(node.inputs[1]) in ((), (1,)) else "with a scale for each channel"
        if kind in ("Softmax", "LogSoftmax", "Hardmax") and self._crosses(13):
            is_known = self._stated("axis", -1) == -1 or self._rank() is not None
            return None if is_known else "along an inner axis of a tensor of unknown rank"
        return None

    def _drop_new_defaults(self) -> None:
        """An attribute that came later does, at its default, what the op did before."""
        node = self.node
        if onnx.defs.has(node.op_type, self.opset) and onnx.defs.has(node.op_type, self.own):
            older, newer = (onnx.defs.get_schema(node.op_type, x).attributes for x in (self.opset, self.own))
            for key in set(node.attributes) & set(newer) - set(older):
                default, stated = newer[key].default_value, self._stated(key)
                is_undilated = key == "dilations" and set(stated) == {1}
                if is_undilated or (default.name and stated == ir.serde.deserialize_attribute(default).value):
                    del node.attributes[key]

    def _respell_plainly(self) -> bool:
        node, kind, inputs = self.node, self.node.op_type, list(self.node.inputs)
        if kind == "Shape" and self._crosses(15) and node.attributes:
            bounds = (
                self._bound(node.attributes.get(key), default)
                for key, default in (("start", 0), ("end", _END))
            )
            self._become("Slice", self._op("Shape", inputs[0]), *bounds)
        elif kind == "CastLike" and self._crosses(15) and inputs[1] is not None and inputs[1].dtype:
            self._become("Cast", inputs[0], to=int(inputs[1].dtype))
        elif kind == "Resize" and self._crosses(13):
            node.resize_inputs(max(len(inputs), 3))
            for index in (1, 2):
                node.replace_input_with(index, node.inputs[index] or self._constant(np.zeros(0, np.float32)))
        elif kind == "GridSample" and self._crosses(20) and self._stated("mode") in ("linear", "cubic"):
            node.attributes.add(ir.AttrString("mode", f"bi{self._stated('mode')}"))
        elif kind == "HardSwish" and self._crosses(14):
            self._become("Mul", inputs[0], self._op("HardSigmoid", inputs[0], alpha=1 / 6, beta=0.5))
        elif kind == "Mish" and self._crosses(18):
            self._become("Mul", inputs[0], self._op("Tanh", self._op("Softplus", inputs[0])))
        elif kind == "Gelu" and self._crosses(20):
            self._gelu()
        elif kind == "BitwiseXor" and self._crosses(18) and self._flips_sign_bit():
            wide, half, whole = (
                self._op("Cast", inputs[0], to=int(ir.DataType.INT32)),
                *(self._constant(np.array(n, np.int32)) for n in (128, 256)),
            )
            self._become(
                "Cast", self._op("Mod", self._op("Add", wide, half), whole), to=int(ir.DataType.UINT8)
            )
        else:
            return False
        return True

    def _axes(self) -> None:
        node = self.node
        given = (*node.inputs, None)[1]
        if (axes := np.zeros(0, int) if given is None else _fixed(given)) is None:
            return
        if not axes.size and self._stated("noop_with_empty_axes"):
            if node.op_type in _PLAIN_REDUCTIONS:
                self._become("Identity", node.inputs[0])
            return
        node.attributes.pop("noop_with_empty_axes", None)
        node.resize_inputs(1)
        if axes.size:
            node.attributes.add(ir.AttrInt64s("axes", axes.ravel().tolist()))

    def _pad(self) -> None:
        node, rank = self.node, self._rank()
        amounts, axes = _fixed(node.inputs[1]), _fixed(node.inputs[3])
        count = rank or (0 if self.is_whole or axes is None else axes.size)
        if node.inputs[3] is not None and (axes is None or axes.tolist() != list(range(count))):
            if amounts is None or axes is None or rank is None:
                return
            every = np.zeros((2, rank), np.int64)
            every[:, axes] = amounts.reshape(2, -1)
            node.replace_input_with(1, self._constant(every.ravel()))
        fill, dtype = node.inputs[2], node.outputs[0].dtype
        is_zero = fill is None or ((array := _fixed(fill)) is not None and not array.any())
        if node.inputs[3] is not None and is_zero and dtype is not None and dtype.is_floating_point():
            # Its axes kept onnxruntime from folding it into a pool. So does a fill that is not all zero bits.
            node.replace_input_with(2, self._number(-0.0))
        node.resize_inputs(3)

    def _reshape(self) -> None:
        """Without allowzero, a length of 0 keeps the input's."""
        node, shape, source = self.node, shape_of(self.node.outputs[0]) or (), self.node.inputs[0]
        stated = _fixed(node.inputs[1])
        if node.attributes.pop("allowzero", None) is None or (stated is not None and stated.all()):
            return
        if shape.count(None) == 1 and 0 not in shape:
            node.replace_input_with(1, self._constant(np.array([n or -1 for n in shape], np.int64)))
        elif self.is_whole and shape and not all(shape):
            # So an empty input is first given a length of 0 on every axis.
            ones = np.ones(len(shape), np.int64)
            column = self._op("Reshape", source, self._constant(np.r_[-1, ones[1:]]))
            is_filled = self._op("Cast", self._op("Size", source), to=int(ir.DataType.BOOL))
            lengths = self._op("Where", is_filled, self._constant(ones), self._constant(ones * 0))
            node.replace_input_with(0, self._op("Expand", column, lengths))

    def _split(self) -> None:
        node = self.node
        if self._crosses(18) and "num_outputs" in node.attributes:
            del node.attributes["num_outputs"]
            # Without sizes, an older Split fails where the parts cannot be equal.
            sizes = [shape and shape[self._stated("axis", 0)] for shape in map(shape_of, node.outputs)]
            if None not in sizes:
                node.resize_inputs(2)
                node.replace_input_with(1, self._constant(np.array(sizes, np.int64)))
            elif not self._crosses(13):
                node.resize_inputs(2)
                node.replace_input_with(1, self._part_lengths())
        if self._crosses(13) and (stated := _fixed((*node.inputs, None)[1])) is not None:
            node.attributes.add(ir.AttrInt64s("split", stated.tolist()))
            node.resize_inputs(1)

    def _part_lengths(self) -> ir.Value:
        """Each is the share rounded up, or what is left."""
        count, zero = len(self.node.outputs), self._constant(np.array(0, np.int64))
        axis = self._constant(np.array([self._stated("axis", 0)], np.int64))
        length = self._op("Gather", self._op("Shape", self.node.inputs[0]), axis)
        rounded = self._op("Add", length, self._constant(np.array(count - 1, np.int64)))
        share = self._op("Div", rounded, self._constant(np.array(count, np.int64)))
        left = self._op("Sub", length, self._op("Mul", share, self._constant(np.arange(count))))
        return self._op("Max", self._op("Min", left, share), zero)

    def _softmax(self) -> None:
        """Before opset 13 it takes every axis from the stated one on."""
        node, axis, order = self.node, self._stated("axis", -1), list(range(self._rank() or 1))
        if order[axis] == order[-1]:
            self._become(node.op_type, node.inputs[0], axis=order[-1] if self._rank() else -1)
            return
        order[axis], order[-1] = order[-1], order[axis]
        moved = self._op("Transpose", node.inputs[0], perm=order)
        self._become("Transpose", self._op(node.op_type, moved, axis=len(order) - 1), perm=order)

    def _gelu(self) -> None:
        op, number, x = self._op, self._number, self.node.inputs[0]
        if self._stated("approximate") == "tanh":
            cubic = op("Add", x, op("Mul", op("Pow", x, number(3)), number(0.044715)))
            curve = op("Tanh", op("Mul", cubic, number(math.sqrt(2 / math.pi))))
        else:
            curve = op("Erf", op("Div", x, number(math.sqrt(2))))
        self._become("Mul", op("Mul", x, op("Add", curve, number(1))), number(0.5))

    def _layer_norm(self) -> None:
        node, axis, rank = self.node, self._stated("axis", -1), self._rank()
        is_plain = node.outputs[0].dtype == ir.DataType.FLOAT and not any(
            x.name for x in node.outputs[1:] if x.uses() or x.is_graph_output()
        )
        if not is_plain or (axis >= 0 and rank is None):
            return
        x, scale, bias = (*node.inputs, None)[:3]
        axes = list(range(axis if axis < 0 else axis - (rank or 0), 0))
        centered = self._op("Sub", x, self._op("ReduceMean", x, axes=axes))
        variance = self._op("ReduceMean", self._op("Pow", centered, self._number(2)), axes=axes)
        spread = self._op("Sqrt", self._op("Add", variance, self._number(self._stated("epsilon", 1e-5))))
        scaled = self._op("Mul", self._op("Div", centered, spread), scale)
        node.resize_outputs(1)
        self._become(*(("Identity", scaled) if bias is None else ("Add", scaled, bias)))

    def _apply_before_12(self) -> None:
        node, kind, dtype = self.node, self.node.op_type, self.node.outputs[0].dtype
        if kind in ("LessOrEqual", "GreaterOrEqual"):
            self._become(
                "Or", *(self._op(name, *node.inputs) for name in (kind.removesuffix("OrEqual"), "Equal"))
            )
        elif kind in ("Min", "Max", "Clip") and dtype in (ir.DataType.INT32, ir.DataType.INT64):
            # A double does not hold every one, and not every runtime has doubles.
            result, *bounds = node.inputs
            tests = (
                ("Less", "Greater")
                if kind == "Clip"
                else ["Less" if kind == "Max" else "Greater"] * len(bounds)
            )
            for test, bound in zip(tests, bounds, strict=False):
                result = self._op("Where", self._op(test, result, bound), bound, result) if bound else result
            self._become("Identity", result)
        elif kind in ("Min", "Max", "Clip") and dtype not in (None, ir.DataType.FLOAT, ir.DataType.UINT64):
            image, *bounds = (x and self._op("Cast", x, to=int(ir.DataType.DOUBLE)) for x in node.inputs)
            for name, bound in zip(
                ("Max", "Min") if kind == "Clip" else [kind] * len(bounds), bounds, strict=False
            ):
                image = self._op(name, image, bound) if bound else image
            self._become("Cast", image, to=int(dtype or 0))
        elif kind == "MaxPool" and dtype in (ir.DataType.UINT8, ir.DataType.INT8) and len(node.outputs) == 1:
            image = self._op("Cast", node.inputs[0], to=int(ir.DataType.FLOAT))
            self._become("Cast", self._op(kind, image, **node.attributes), to=int(dtype))
        elif kind == "Constant" and (key := next(iter(node.attributes))) in _LITERALS:
            # A reference stays, for the checker to refuse.
            literal = node.attributes[key]
            if not literal.is_ref():
                self._become("Constant", value=ir.tensor(np.array(literal.value, _LITERALS[key])))

    def _stated(self, key: str, default: Any = None) -> Any:
        attribute = self.node.attributes.get(key)
        return default if attribute is None else attribute.value

    def _rank(self) -> int | None:
        return rank_of(self.node.inputs[0])

    def _flips_sign_bit(self) -> bool:
        mask = _fixed(self.node.inputs[1])
        return mask is not None and mask.dtype == np.uint8 and mask.tolist() == 128

    def _bound(self, attribute: ir.Attr | None, default: int) -> ir.Value:
        if attribute is None or not attribute.is_ref():
            return self._constant(np.array([default if attribute is None else attribute.as_int()], np.int64))
        reference = ir.RefAttr("value_int", str(attribute.ref_attr_name), ir.AttributeType.INT)
        return self._op(
            "Reshape", self._op("Constant", value_int=reference), self._constant(np.ones(1, np.int64))
        )

    def _number(self, value: float) -> ir.Value:
        """In the type of the node's result."""
        return self._constant(np.array(value, (self.node.outputs[0].dtype or ir.DataType.FLOAT).numpy()))

    def _constant(self, array: np.ndarray) -> ir.Value:
        return self._op("Constant", value=ir.tensor(array))

    def _op(self, kind: str, *inputs: ir.Value | None, **attributes: Any) -> ir.Value:
        result = ir.val(fresh_name(kind))
        assert self.node.graph is not None
        self.node.graph.insert_before(
            self.node, ir.node(kind, inputs, attributes, outputs=[result], name=result.name)
        )
        return result

    def _become(self, kind: str, *inputs: ir.Value | None, **attributes: Any) -> None:
        node = self.node
        node.op_type = kind
        node.resize_inputs(len(inputs))
        for index, value in enumerate(inputs):
            node.replace_input_with(index, value)
        node.attributes.clear()
        node.attributes.update({each.name: each for each in ir.convenience.convert_attributes(attributes)})


def _fixed(value: ir.Value | None) -> np.ndarray | None:
    """A graph input's initializer is only a default."""
    return None if value is None or value.is_graph_input() else constant_of(value)

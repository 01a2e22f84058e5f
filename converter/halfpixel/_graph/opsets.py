"""Respells a finished piece in an older opset, so that it can go into a model that has that one.

It knows the ops that our tables, steps and bodies use. ONNX's checker finds whatever else has changed.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import onnx
import onnx_ir as ir

from halfpixel._graph.inference import infer_outputs
from halfpixel._graph.naming import assign_names
from halfpixel._graph.values import constant_of, fresh_name

OLDEST_OPSET, FIRST_OPSET_WITH_ALLOWZERO = 11, 14
# From these opsets on, `axes` is an input and not an attribute.
_AXES_INPUT = {"Squeeze": 13, "Unsqueeze": 13, "ReduceSum": 13}
_AXES_INPUT |= dict.fromkeys(("ReduceMax", "ReduceMin", "ReduceMean", "ReduceProd"), 18)
_NEGATED = {"LessOrEqual": "Greater", "GreaterOrEqual": "Less"}
_LITERALS = {
    "value_int": np.int64,
    "value_ints": np.int64,
    "value_float": np.float32,
    "value_floats": np.float32,
}
_END = np.iinfo(np.int64).max


def lower(piece: ir.Model, opset: int) -> str | None:
    """Returns what that opset lacks, if anything. The piece is then of no further use."""
    own = piece.opset_imports[""]
    for function in piece.functions.values():
        callers = [node for node in piece.graph.all_nodes() if node.op_identifier() == function.identifier()]
        _learn_types(function, callers, own)
        if opset < 12:
            _fix_attributes(function, callers)
    for graph in (piece.graph, *(function.graph for function in piece.functions.values())):
        for node in list(graph.all_nodes()):
            if not node.domain:
                _Respelling(node, opset).apply()
        graph.opset_imports[""] = opset
    for function in piece.functions.values():
        for value in _values(function):
            value.type = value.shape = None
        assign_names(function.graph, ["output"])
    try:
        onnx.checker.check_model(ir.to_proto(piece), full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        return " ".join(str(error).split("==>")[0].split())
    return None


class _Respelling:
    def __init__(self, node: ir.Node, opset: int) -> None:
        self.node, self.opset = node, opset

    def apply(self) -> None:
        node, opset, kind = self.node, self.opset, self.node.op_type
        inputs, attributes = list(node.inputs), node.attributes
        if (
            opset < _AXES_INPUT.get(kind, 0)
            and len(inputs) > 1
            and (axes := constant_of(inputs[1])) is not None
        ):
            attributes["axes"] = ir.AttrInt64s("axes", axes.ravel().tolist())
            node.resize_inputs(1)
        elif kind == "Pad" and opset < 18 and len(inputs) > 3:
            # Where we list them, they are all the axes in order.
            node.resize_inputs(3)
        elif kind == "Reshape" and opset < FIRST_OPSET_WITH_ALLOWZERO:
            # No image has an empty axis.
            attributes.pop("allowzero", None)
        elif kind == "Shape" and opset < 15 and attributes:
            bounds = (
                self._bound(attributes.get(key), default) for key, default in (("start", 0), ("end", _END))
            )
            self._become("Slice", self._op("Shape", inputs[0]), *bounds)
        elif kind == "CastLike" and opset < 15 and inputs[1] is not None and inputs[1].dtype:
            self._become("Cast", inputs[0], to=int(inputs[1].dtype))
        elif kind == "Resize" and opset < 13:
            for index in (1, 2):
                node.replace_input_with(index, inputs[index] or self._constant(np.zeros(0, np.float32)))
        elif opset < 12:
            self._apply_before_12()

    def _apply_before_12(self) -> None:
        node, kind, dtype = self.node, self.node.op_type, self.node.outputs[0].dtype
        if kind in _NEGATED:
            # Sizes and positions are never NaN.
            self._become("Not", self._op(_NEGATED[kind], *node.inputs))
        elif kind in ("Min", "Max", "Clip") and dtype not in (None, ir.DataType.FLOAT):
            image, *bounds = (x and self._op("Cast", x, to=int(ir.DataType.DOUBLE)) for x in node.inputs)
            for name, bound in zip(
                ("Max", "Min") if kind == "Clip" else [kind] * len(bounds), bounds, strict=False
            ):
                image = self._op(name, image, bound) if bound else image
            self._become("Cast", image, to=int(dtype or 0))
        elif kind == "Constant" and (key := next(iter(node.attributes))) in _LITERALS:
            # A reference stays, for the checker to refuse.
            literal = node.attributes[key]
            if not literal.is_ref():
                self._become("Constant", value=ir.tensor(np.array(literal.value, _LITERALS[key])))

    def _bound(self, attribute: ir.Attr | None, default: int) -> ir.Value:
        if attribute is None or not attribute.is_ref():
            return self._constant(np.array([default if attribute is None else attribute.as_int()], np.int64))
        reference = ir.RefAttr("value_int", str(attribute.ref_attr_name), ir.AttributeType.INT)
        return self._op(
            "Reshape", self._op("Constant", value_int=reference), self._constant(np.ones(1, np.int64))
        )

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


def _values(function: ir.Function) -> Iterator[ir.Value]:
    yield from function.inputs
    yield from (value for node in function.all_nodes() for value in node.outputs)


def _learn_types(function: ir.Function, callers: Sequence[ir.Node], opset: int) -> None:
    """The types of a body's values, as far as all its callers agree on them."""
    for formal, *given in zip(function.inputs, *(node.inputs for node in callers), strict=False):
        if len(dtypes := {value and value.dtype for value in given}) == 1 and (dtype := dtypes.pop()):
            formal.dtype = dtype
    for node in function.all_nodes():
        stated = dict(node.attributes)
        node.attributes.update(as_given(stated, callers[0]))
        # An unknown type only leaves an op as it is.
        with suppress(onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
            if all(value is None or value.dtype for value in node.inputs):
                infer_outputs(node, opset)
        node.attributes.update(stated)
        for value in node.outputs:
            value.shape = None


def _fix_attributes(function: ir.Function, callers: Sequence[ir.Node]) -> None:
    """Before opset 12, a body cannot read a number from an attribute, so it takes its callers' own."""
    for node in function.all_nodes():
        given = [as_given(dict(node.attributes), caller) for caller in callers]
        if all([x.value for x in each.values()] == [x.value for x in given[0].values()] for each in given):
            node.attributes.update(given[0])


def as_given(attributes: dict[str, ir.Attr], caller: ir.Node) -> dict[str, ir.Attr]:
    return {
        key: ir.Attr(key, attribute.type, caller.attributes[str(attribute.ref_attr_name)].value)
        for key, attribute in attributes.items()
        if attribute.ref_attr_name in caller.attributes
    }

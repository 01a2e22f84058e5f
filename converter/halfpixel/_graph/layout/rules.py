"""The ops that can work in any layout, and what must change in a node when its inputs are transposed.

A missing rule costs a Transpose, never a wrong answer.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import onnx_ir as ir

from halfpixel._graph.image.catalog import LayoutRule, own_op
from halfpixel._graph.layout.transposes import Perm, append, inverse, is_identity
from halfpixel._graph.values import constant_of, new_constant, rank_of, size_of
from halfpixel._sampling.resize import AXIS_ATTRIBUTES

RANK = 4

_UNARY = """Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Cast Ceil Celu Clip Cos Cosh DequantizeLinear Elu
Erf Exp Floor Gelu HardSigmoid HardSwish Identity IsInf IsNaN LeakyRelu Log Mish Neg Not QuantizeLinear
Reciprocal Relu Round Selu Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Tan Tanh ThresholdedRelu"""
_N_ARY = """Add And BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean
Min Mod Mul Or Pow PRelu Sub Sum Where Xor"""
ELEMENTWISE, BROADCASTING = frozenset(_UNARY.split()), frozenset(_N_ARY.split())
_DEFAULT_AXIS = {"Concat": 0, "Split": 0, "Softmax": -1, "LogSoftmax": -1, "LpNormalization": -1, "TopK": -1}


@dataclass(frozen=True)
class Rule:
    """How one node follows a change of layout."""

    # The inputs that are transposed.
    slots: tuple[int, ...]
    rewrite: Callable[[Perm], None] = lambda perm: None
    # Whether its outputs take the new layout too. A Shape's, or a dropped axis's, do not.
    transposes_outputs: bool = True
    accepts: Callable[[Perm], bool] = lambda perm: True


def rule_for(node: ir.Node) -> Rule | None:
    if node.domain == "" and node.op_type in BROADCASTING:
        return _broadcasting(node)
    if not node.inputs or rank_of(node.inputs[0]) != RANK:
        return None
    if node.domain:
        return _own_op(node)
    if node.op_type in ELEMENTWISE:
        per_axis = node.op_type.endswith("uantizeLinear") and size_of(node.inputs[1]) != 1
        return _along_axis(node, default=1) if per_axis else Rule((0,))
    if node.op_type in _DEFAULT_AXIS:
        return _along_axis(node, _DEFAULT_AXIS[node.op_type])
    make = _reduction if node.op_type.startswith("Reduce") else _RULES.get(node.op_type)
    return None if make is None else make(node)


def _broadcasting(node: ir.Node) -> Rule | None:
    ranks = [rank_of(value) for value in node.inputs]
    if None in ranks or max(rank or 0 for rank in ranks) != RANK:
        return None
    return Rule(tuple(i for i, value in enumerate(node.inputs) if ranks[i] == RANK or size_of(value) != 1))


def _along_axis(node: ir.Node, default: int) -> Rule:
    def rewrite(perm: Perm) -> None:
        axis: int = node.attributes.get_int("axis", default)
        _set_int(node, "axis", inverse(perm)[axis])

    return Rule(tuple(range(len(node.inputs))) if node.op_type == "Concat" else (0,), rewrite)


def _dropping(axes: Sequence[int], rewrite: Callable[[Perm], None]) -> Rule:
    """An op that removes axes can follow only if the others keep their order."""
    gone = {axis % RANK for axis in axes}
    return Rule((0,), rewrite, False, lambda perm: is_identity(tuple(a for a in perm if a not in gone)))


def _reduction(node: ir.Node) -> Rule | None:
    axes = _constant_input(node, 1)
    if axes is None or not axes.size:
        return None

    def rewrite(perm: Perm) -> None:
        node.replace_input_with(1, new_constant(np.sort(np.take(inverse(perm), axes)), np.int64))

    drops = node.op_type == "Squeeze" or node.attributes.get_int("keepdims") == 0
    return _dropping(axes.tolist(), rewrite) if drops else Rule((0,), rewrite)


def _arg_reduction(node: ir.Node) -> Rule:
    rule = _along_axis(node, default=0)
    keeps = node.attributes.get_int("keepdims", 1)
    return rule if keeps else _dropping([node.attributes.get_int("axis", 0)], rule.rewrite)


def _gather(node: ir.Node) -> Rule | None:
    rule, index_rank = _along_axis(node, default=0), rank_of(node.inputs[1])
    if index_rank == 0:
        return _dropping([node.attributes.get_int("axis", 0)], rule.rewrite)
    return rule if index_rank == 1 else None


def _slice(node: ir.Node) -> Rule | None:
    stated, count = _has_axes(node), size_of(node.inputs[1])
    axes = _constant_input(node, 3) if stated else None if count is None else np.arange(count)
    if axes is None or node.inputs[1] is None or node.inputs[1].dtype is None:
        return None
    dtype = node.inputs[1].dtype.numpy()

    def rewrite(perm: Perm) -> None:
        node.resize_inputs(max(len(node.inputs), 4))
        node.replace_input_with(3, new_constant(np.take(inverse(perm), axes), dtype))

    return Rule((0,), rewrite)


def _per_axis_input(node: ir.Node, count: int) -> Rule | None:
    """Pad's pads and Tile's repeats. Not by way of a Pad's `axes`, which onnxruntime's optimiser misreads."""

    def rewrite(perm: Perm) -> None:
        assert node.graph is not None and node.inputs[1] is not None
        order = np.arange(count).reshape(-1, RANK)[:, perm].ravel()
        if (amounts := constant_of(node.inputs[1])) is not None:
            moved = new_constant(amounts[order])
        else:
            moved = append(node.graph, "Gather", [node.inputs[1], new_constant(order)], node.inputs[1])
        node.replace_input_with(1, moved)

    return None if _has_axes(node) else Rule((0,), rewrite)


def _shape(node: ir.Node) -> Rule:
    def rewrite(perm: Perm) -> None:
        assert node.graph is not None
        picks = inverse(perm)[node.attributes.get_int("start", 0) : node.attributes.get_int("end", RANK)]
        whole = append(node.graph, "Shape", [node.inputs[0]], node.outputs[0])
        node.op_type = "Gather"
        node.attributes.clear()
        node.resize_inputs(2)
        node.replace_input_with(0, whole)
        node.replace_input_with(1, new_constant(picks, np.int64))

    return Rule((0,), rewrite, transposes_outputs=False)


def _own_op(node: ir.Node) -> Rule | None:
    layout = op.layout if (op := own_op(node)) else LayoutRule.FIXED
    if layout is not LayoutRule.SPATIAL_AXES:
        return Rule((0,)) if layout is LayoutRule.ELEMENTWISE else None

    def moved(perm: Perm) -> list[int]:
        return [inverse(perm)[node.attributes[name].as_int()] for name in AXIS_ATTRIBUTES]

    def rewrite(perm: Perm) -> None:
        for name, axis in zip(AXIS_ATTRIBUTES, moved(perm), strict=True):
            _set_int(node, name, axis)

    return Rule((0,), rewrite, accepts=lambda perm: moved(perm) in ([1, 2], [2, 3]))


_RULES: dict[str, Callable[[ir.Node], Rule | None]] = {
    "ArgMax": _arg_reduction,
    "ArgMin": _arg_reduction,
    "Gather": _gather,
    "Pad": lambda node: _per_axis_input(node, 2 * RANK),
    "Shape": _shape,
    "Slice": _slice,
    "Squeeze": _reduction,
    "Tile": lambda node: _per_axis_input(node, RANK),
}


def _has_axes(node: ir.Node) -> bool:
    """Slice and Pad may name their axes in a fourth input."""
    return len(node.inputs) > 3 and node.inputs[3] is not None


def _constant_input(node: ir.Node, index: int) -> np.ndarray | None:
    return constant_of(node.inputs[index]) if index < len(node.inputs) else None


def _set_int(node: ir.Node, name: str, value: int) -> None:
    node.attributes[name] = ir.AttrInt64(name, value)

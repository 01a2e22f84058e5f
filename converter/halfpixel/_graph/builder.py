"""The builder through which every format writes ONNX nodes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
import onnx_ir as ir

from halfpixel._graph.inference import folded_outputs, infer_outputs, slices_nothing_off
from halfpixel._graph.target import DEFAULT_TARGET, Target
from halfpixel._graph.values import ValueType, dtype_of, fresh_name, new_constant, new_value, shape_of
from halfpixel._report import OpReport, StepReport
from halfpixel.errors import InvalidModelError

DEFAULT_OPSET = 18
# Of our own ops.
DOMAIN, DOMAIN_VERSION = "ai.halfpixel", 1
TO_CHANNELS_FIRST = (0, 3, 1, 2)
TO_CHANNELS_LAST = (0, 2, 3, 1)

# A Python number takes the type that the op expects beside the other operands; None skips an input.
Operand = ir.Value | np.ndarray | np.generic | float | Sequence[float] | None


class Builder:
    """Collects nodes in order, each with its types and shapes, and the report on the image ops among them."""

    def __init__(
        self, *, exact: bool = False, opset: int = DEFAULT_OPSET, target: Target = DEFAULT_TARGET
    ) -> None:
        self.exact, self.target = exact, target
        # A format may raise this before its first node.
        self.opset = opset
        self.nodes: list[ir.Node] = []
        self.inputs: list[ir.Value] = []
        # For the inputs that a caller may leave out.
        self.defaults: dict[ir.Value, np.ndarray] = {}
        self.outputs: list[tuple[str, ir.Value]] = []
        self.reports: list[OpReport] = []
        # A pipeline's steps, and what a user should know about it.
        self.steps: list[StepReport] = []
        self.notes: list[str] = []
        # The source's op types that no test compares with the source's own runtime.
        self.unchecked_ops: set[str] = set()
        # Entries for the model's metadata_props.
        self.metadata: dict[str, str] = {}
        self._source_node = ""

    def fork(self) -> "Builder":
        """A builder for a subgraph or a replacement: its own graph, this one's report."""
        branch = Builder(exact=self.exact, opset=self.opset, target=self.target)
        branch.reports, branch.unchecked_ops, branch.notes = self.reports, self.unchecked_ops, self.notes
        branch._source_node = self._source_node
        return branch

    @contextmanager
    def converting(self, source_node: str) -> Iterator[None]:
        """Name the source's node in the nodes made, and the errors raised, within."""
        outer, self._source_node = self._source_node, source_node
        try:
            yield
        finally:
            self._source_node = outer

    def input(self, name: str, dtype: ValueType, shape: Sequence[int | str | None] | None) -> ir.Value:
        self.inputs.append(new_value(dtype, shape, name))
        return self.inputs[-1]

    def output(self, name: str, value: ir.Value) -> None:
        """Any value will do: an input, a constant, or one that is an output already."""
        self.outputs.append((name, value))

    def constant(self, data: npt.ArrayLike, dtype: npt.DTypeLike | None = None) -> ir.Value:
        return new_constant(data, dtype)

    def op(self, op_type: str, *operands: Operand, **attributes: Any) -> ir.Value:
        """Add a standard op with one result. Attributes that are None are left out."""
        return self.ops(op_type, 1, *operands, **attributes)[0]

    def ops(self, op_type: str, count: int, /, *operands: Operand, **attributes: Any) -> list[ir.Value]:
        """Add a standard op with `count` results, or return them as constants if they are small and known."""
        outputs = [ir.val(fresh_name(op_type)) for _ in range(count)]
        node = self._node(op_type, self.promote(op_type, operands), attributes, outputs)
        try:
            infer_outputs(node, self.opset)
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
            cause = " ".join(str(error).split())
            raise InvalidModelError(f"node {self._source_node!r} is not valid: {cause}") from error
        if slices_nothing_off(node):
            results = [value for value in node.inputs[:1] if value is not None]
        elif (arrays := folded_outputs(node, self.opset)) is not None:
            results = [new_constant(array) for array in arrays]
        else:
            self.nodes.append(node)
            return outputs
        for index in range(len(node.inputs)):
            node.replace_input_with(index, None)
        return results

    def declared_op(
        self,
        op_type: str,
        operands: Sequence[Operand],
        attributes: dict[str, Any],
        results: Sequence[tuple[ValueType, Sequence[int | str | None] | None]],
        domain: str = "",
    ) -> list[ir.Value]:
        """Add a node whose result types and shapes the caller states: one of our ops, If or Loop."""
        outputs = [new_value(dtype, shape, fresh_name(op_type)) for dtype, shape in results]
        inputs = [x if x is None or isinstance(x, ir.Value) else new_constant(x) for x in operands]
        self.nodes.append(self._node(op_type, inputs, attributes, outputs, domain))
        return outputs

    def subgraph(self) -> ir.Graph:
        """What a forked builder holds, as the body of an If or a Loop."""
        # A body must make its own results, even those that it only hands on.
        results = [
            self.declared_op("Identity", [value], {}, [(value.type, shape_of(value))])[0]
            for _, value in self.outputs
        ]
        for value in self.inputs:
            value.name = fresh_name(str(value.name))
        return ir.Graph(self.inputs, results, nodes=self.nodes, name="body")

    def cast(self, value: ir.Value, dtype: npt.DTypeLike) -> ir.Value:
        target = ir.DataType.from_numpy(np.dtype(dtype))
        return value if value.dtype == target else self.op("Cast", value, to=int(target))

    def saturating_cast(self, value: ir.Value, dtype: npt.DTypeLike) -> ir.Value:
        """TensorFlow and LiteRT clamp a float that a small integer cannot hold. onnxruntime wraps it."""
        target, source = np.dtype(dtype), value.dtype
        if source is not None and source.is_floating_point() and target.kind in "iu" and target.itemsize <= 2:
            wide = value if source == ir.DataType.DOUBLE else self.cast(value, np.float32)
            limits = np.iinfo(target.name)
            value = self.op("Clip", wide, limits.min, limits.max)
        return self.cast(value, target)

    def transpose(self, value: ir.Value, perm: Sequence[int]) -> ir.Value:
        return value if list(perm) == sorted(perm) else self.op("Transpose", value, perm=list(perm))

    def channels_first(self, image: ir.Value, apply: Callable[[ir.Value], ir.Value]) -> ir.Value:
        """Apply an NCHW-only op to an NHWC tensor. The layout pass cancels the Transposes later."""
        return self.transpose(apply(self.transpose(image, TO_CHANNELS_FIRST)), TO_CHANNELS_LAST)

    def dimension(self, value: ir.Value, axis: int) -> ir.Value:
        """One dimension of a tensor as an int64 scalar: a constant if it is known."""
        return self.op("Gather", self.op("Shape", value), axis)

    def require(self, holds: ir.Value, value: ir.Value, fault: str) -> ir.Value:
        """`value`, after a run-time check that every element of `holds` is true.

        An index past the end is ONNX's only assert. Runtimes name the failing node, so `fault` is its name.
        """
        if holds.const_value is not None:
            if not holds.const_value.numpy().all():
                raise InvalidModelError.at(self._source_node, fault)
            return value
        misses = self.op("ReduceSum", self.cast(self.op("Not", holds), np.int64), keepdims=0)
        checked = self.op("Gather", self.op("Unsqueeze", value, [0]), misses)
        self.nodes[-1].name = fresh_name(f"{self._source_node}: {fault}")
        return checked

    def promote(self, op_type: str, operands: Sequence[Operand]) -> list[ir.Value | None]:
        """The operands as values, each Python number in the type that the op expects there."""
        formals = onnx.defs.get_schema(op_type, self.opset).inputs
        type_names = [formals[min(index, len(formals) - 1)].type_str for index in range(len(operands))]
        typed = [new_constant(x) if isinstance(x, np.ndarray | np.generic) else x for x in operands]
        bound = {
            name: dtype_of(x) for name, x in zip(type_names, typed, strict=True) if isinstance(x, ir.Value)
        }
        return [
            x if x is None or isinstance(x, ir.Value) else new_constant(x, bound.get(name, plain_dtype(x)))
            for name, x in zip(type_names, typed, strict=True)
        ]

    def _node(
        self,
        op_type: str,
        inputs: Sequence[ir.Value | None],
        attributes: dict[str, Any],
        outputs: Sequence[ir.Value],
        domain: str = "",
    ) -> ir.Node:
        stated = {key: value for key, value in attributes.items() if value is not None}
        name = fresh_name(f"{self._source_node}/{op_type}" if self._source_node else op_type)
        return ir.node(op_type, inputs, stated, domain=domain, outputs=outputs, name=name)


def plain_dtype(literal: float | Sequence[float]) -> npt.DTypeLike:
    array = np.asarray(literal)
    if array.dtype.kind == "b":
        return np.bool_
    return np.float32 if array.dtype.kind == "f" and array.size else np.int64

"""Walks an ML Program, and calls each op's function with the operands that its parameters ask for."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin

import numpy as np
import onnx_ir as ir

from halfpixel._formats.coreml.features import Feature
from halfpixel._formats.coreml.node import OPS, MilNode
from halfpixel._formats.coreml.package import Package
from halfpixel._formats.coreml.schema import Message
from halfpixel._formats.coreml.tensors import computed_dtype, read_value, stated_shape, stored_dtype
from halfpixel._formats.handlers import load_handlers
from halfpixel._graph.builder import Builder
from halfpixel._graph.nn.dims import declare_shape
from halfpixel._graph.values import constant_of, new_constant, shape_of
from halfpixel._shapes import Shape, shape_text, shapes_agree
from halfpixel.errors import InvalidModelError

load_handlers(f"{__package__}.ops")

# How Apple's converter names the steps of an image input's scale and bias.
_SCALING = {"mul": "__scaled__", "add": "__biased__"}


class MilProgram:
    def __init__(self, program: Message, function: str, package: Package) -> None:
        self._package, self._function = package, program.functions.get(function)
        blocks = {} if self._function is None else self._function.block_specializations
        if self._function is None or self._function.opset not in blocks:
            raise InvalidModelError(f"{package.label} is damaged: it lacks its function {function!r}.")
        self._block = blocks[self._function.opset]
        self.operations: Sequence[Message] = self._block.operations
        self._values: dict[str, ir.Value] = {}
        # By the name of each of the classifier's outputs.
        self.labels: dict[str, list[Any]] = {}

    def unsupported(self) -> Iterator[tuple[str, str]]:
        """The type and the name of each op that has no function."""
        for op in self.operations:
            if op.type == "custom_layer":
                yield "a custom layer, whose code is in its app", _name(op)
            elif op.type not in OPS:
                yield op.type, _name(op)

    def input_shapes(self) -> dict[str, Shape | None]:
        return {each.name: stated_shape(each.type.tensorType) for each in self._function.inputs}

    @property
    def is_half(self) -> bool:
        kinds = (each.type.tensorType for op in self.operations for each in op.outputs)
        half = self._block.DESCRIPTOR.file.enum_types_by_name["DataType"].values_by_name["FLOAT16"].number
        return any(kind.dataType == half for kind in kinds)

    def scaling(self, image: Feature) -> tuple[np.ndarray | None, ...]:
        """An image input's scale and bias, once the program is written."""
        found = {}
        for op in self.operations:
            if op.type in _SCALING and _name(op).startswith(image.name + _SCALING[op.type]):
                found[op.type] = constant_of(self._operands(op.inputs["y"])[0])
        return tuple(map(found.get, _SCALING))

    def write(self, builder: Builder, inputs: Mapping[str, ir.Value]) -> dict[str, ir.Value]:
        for each in self._function.inputs:
            node = MilNode(builder, each.name, "input")
            node.require(each.name in inputs, "the program takes it, but the model's description lacks it")
            with node.converting():
                self._values[each.name] = _as_stated(node, inputs[each.name], each.type.tensorType)
        for op in self.operations:
            stated = [stated_shape(each.type.tensorType) for each in op.outputs]
            node = MilNode(builder, _name(op), op.type, self._package, stated)
            with node.converting():
                self._write_op(node, op)
        return {name: self._values[name] for name in self._block.outputs if name in self._values}

    def _write_op(self, node: MilNode, op: Message) -> None:
        parameters = _parameters(OPS[op.type])
        if unknown := sorted(set(op.inputs) - set(parameters)):
            raise node.unsupported(f"has the parameter {unknown[0]!r}, which halfpixel does not know")
        given = {key: self._operands(argument) for key, argument in op.inputs.items()}
        given |= {key: [self._constant(op.attributes[key])] for key in parameters if key in op.attributes}
        arguments = {key: _argument(node, key, parameters[key], values) for key, values in given.items()}
        made = OPS[op.type](node, **arguments)
        results = [made] if isinstance(made, ir.Value) else list(made)
        node.require(0 < len(op.outputs) <= len(results), f"it has {len(op.outputs)} outputs")
        for output, result in zip(op.outputs, results, strict=False):
            if op.type == "classify":
                self.labels[output.name] = arguments["classes"].tolist()
            elif output.type.HasField("tensorType"):
                result = _as_stated(node, result, output.type.tensorType)
            self._values[output.name] = result

    def _operands(self, argument: Message) -> list[ir.Value]:
        if missing := [
            x.name for x in argument.arguments if x.HasField("name") and x.name not in self._values
        ]:
            raise ValueError(f"nothing before it gives {missing[0]!r}")
        return [
            self._values[x.name] if x.HasField("name") else self._constant(x.value)
            for x in argument.arguments
        ]

    def _constant(self, value: Message) -> ir.Value:
        return new_constant(read_value(value, self._package))


def _name(op: Message) -> str:
    return str(op.outputs[0].name if op.outputs else op.type)


def _as_stated(node: MilNode, value: ir.Value, stated: Message) -> ir.Value:
    """Every result states its type and shape, so a misreading of an op shows at once."""
    shape, stored, array = stated_shape(stated), stored_dtype(stated), constant_of(value)
    node.check_size(shape_of(value) or shape or ())
    # Apple's own type inference misstates the second axis of crops by index.
    if node.op_type != "crop_resize":
        # It also leaves the 0 of a reshape at dynamic sizes as it stands.
        shape = shape and tuple(length or None for length in shape)
        if not shapes_agree(shape, shape_of(value)):
            raise node.invalid(f"it gives {shape_text(shape_of(value))}, but states {shape_text(shape)}")
        declare_shape(value, shape)
    if array is not None and node.op_type.startswith("constexpr_") and stored == np.float16:
        value = new_constant(array.astype(stored).astype(np.float32))
    return value if stored == np.object_ else node.builder.cast(value, computed_dtype(stored))


@cache
def _parameters(function: Callable[..., object]) -> dict[str, Any]:
    """Their types, without None."""
    _, *parameters = inspect.signature(function).parameters.values()
    kinds = {each.name: each.annotation for each in parameters}
    return {
        key: next(x for x in get_args(kind) if x is not NoneType) if isinstance(kind, UnionType) else kind
        for key, kind in kinds.items()
    }


def _argument(node: MilNode, key: str, kind: Any, values: Sequence[ir.Value]) -> Any:
    if kind == Sequence[ir.Value]:
        return values
    (value,) = values
    if kind is ir.Value:
        return value
    array = node.constant(value, key)
    if array.dtype.kind in "OS":
        texts = [text.decode() for text in value.const_value.string_data()]  # type: ignore[union-attr]
        array = np.array(texts, object).reshape(array.shape)
    if kind is np.ndarray:
        return array
    if get_origin(kind) is Sequence:
        node.require(array.size <= 1 << 16, f"its {key} has too many entries")
        return [int(entry) for entry in array.ravel()]
    if get_origin(kind) is Literal and array.item() not in get_args(kind):
        raise node.unsupported(f"has the {key} {array.item()!r}, which halfpixel does not know")
    return array.item() if get_origin(kind) is Literal else kind(array.item())

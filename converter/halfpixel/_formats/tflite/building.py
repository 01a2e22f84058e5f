"""Walks a TFLite graph, calls each op's handler, and checks the result against the source."""

import copy
from collections.abc import Iterator, Sequence

import onnx_ir as ir

from halfpixel import _limits as limits
from halfpixel._formats.handlers import load_handlers
from halfpixel._formats.options import Options
from halfpixel._formats.tflite.dilation import restore_dilation
from halfpixel._formats.tflite.flex import FLEX_PREFIX, is_flex
from halfpixel._formats.tflite.metadata import metadata_entries
from halfpixel._formats.tflite.model import ELEMENT_TYPES, Operator, Subgraph, Tensor
from halfpixel._formats.tflite.node import BUILTINS, CUSTOM_OPS, Refusal, TfliteNode
from halfpixel._formats.tflite.own_options import CODE_PREFIX
from halfpixel._formats.tflite.reader import read, read_about
from halfpixel._formats.tflite.scope import Scope
from halfpixel._formats.tflite.signature import input_shapes, signature_names
from halfpixel._formats.tflite.variables import with_constant_variables
from halfpixel._graph.builder import Builder
from halfpixel._graph.image.catalog import FILE_OPS
from halfpixel._graph.nn.dims import declare_shape
from halfpixel._graph.nn.quantized import INT16_OPSET
from halfpixel._graph.values import dtype_of, fresh_name, is_list, new_value, shape_of
from halfpixel._shapes import Shape, shape_text, shapes_agree
from halfpixel._spelling import first_few
from halfpixel.errors import HalfpixelError, InvalidInputError, InvalidModelError, UnsupportedError

load_handlers(f"{__package__}.ops")

_REPLACE = "Export the model without these ops, or with builtins that docs/tflite.md lists in their place"
_RETYPE = "Export the model with plain float or integer tensors"
STALE_REMEDY = "If the stored shapes are stale, give an input's shape with --shape to recompute them"
_BEYOND_REACH = {
    "edgetpu-custom-op": (
        "holds a network that was compiled for the Edge TPU, and cannot be read back",
        "Convert the .tflite file that edgetpu_compiler was given, whose name lacks _edgetpu",
    ),
    "ASSIGN_VARIABLE": ("keeps a state between runs", "Make that value an input and an output"),
}
_TAKE_LISTS = {"IF", "WHILE", FLEX_PREFIX}
# The ops that read an image file, and those that can bring it to them.
_TAKE_STRINGS = {CODE_PREFIX + name for name in FILE_OPS} | _TAKE_LISTS
_TAKE_STRINGS |= {"EXPAND_DIMS", "GATHER", "RESHAPE", "SHAPE", "SQUEEZE", "STRIDED_SLICE", "UNPACK"}


def build(data: bytes, builder: Builder, options: Options) -> dict[int, Shape]:
    """Write the model in `data` into `builder`, or raise one error that names all that is unsupported.

    Returns our shape for each tensor whose stored one differs, which only LiteRT can settle.
    """
    graph = restore_dilation(with_constant_variables(read(data, options.signature)))
    if not graph.outputs:
        raise InvalidModelError("the TFLite model has no outputs.")
    if any(tensor.type == "INT16" and len(tensor.scales) for each in graph.walk() for tensor in each.tensors):
        builder.opset = max(builder.opset, INT16_OPSET)
    translation = _Translation(graph, Scope(builder, graph.tensors, len(data)), options)
    translation.run()
    builder.metadata |= metadata_entries(data, read_about(data, options.signature), graph)
    return translation.disputed


class _Translation:
    def __init__(self, graph: Subgraph, scope: Scope, options: Options) -> None:
        self._graph, self._scope, self._builder = graph, scope, scope.builder
        self._options = options
        self.disputed: dict[int, Shape] = {}
        self._is_body = False
        # (op, cause, remedy) to the names of the nodes refused for it.
        self._refusals: dict[tuple[str, str, str], list[str]] = {}

    def run(self) -> None:
        graph = self._graph
        input_names, output_names = signature_names(graph)
        shapes = input_shapes(graph, input_names, self._options)
        for index, name in zip((*graph.inputs, *graph.outputs), (*input_names, *output_names), strict=True):
            for cause in _obstacles(graph.tensors[index]):
                self._refusals.setdefault(("an input or output", cause, _RETYPE), []).append(name)
        for index, name, shape in zip(graph.inputs, input_names, shapes, strict=True):
            if graph.tensors[index].type in ELEMENT_TYPES:
                limits.check_tensor_size(name, shape, self._scope.dtype(index).itemsize)
                dims = [f"{name}_{axis}" if dim is None else dim for axis, dim in enumerate(shape)]
                self._scope.put(index, self._builder.input(name, self._scope.dtype(index), dims))
        self._write_operators()
        if self._refusals:
            raise UnsupportedError(self._refusal_message())
        for index, name in zip(graph.outputs, output_names, strict=True):
            self._scope.count_use(index)
            self._builder.output(name, self._scope.typed(index))

    def _write_operators(self) -> None:
        for position, operator in enumerate(self._graph.operators):
            own_name = self._graph.tensors[operator.outputs[0]].name if operator.outputs else ""
            self._attempt(operator, own_name or f"{operator.kind}_{position}")

    def _write_subgraph(
        self, graph: Subgraph, builder: Builder, inputs: Sequence[ir.Value]
    ) -> list[ir.Value]:
        # A shallow copy, so that its refusals join ours.
        inner, graph = copy.copy(self), restore_dilation(graph)
        scope = self._scope.inner(builder, graph.tensors)
        inner._graph, inner._scope, inner._builder, inner._is_body = graph, scope, builder, True
        for index in (*graph.inputs, *graph.outputs):
            for cause in _obstacles(graph.tensors[index], "WHILE"):
                raise Refusal(f"uses a tensor that {cause}", _RETYPE)
        for index, value in zip(graph.inputs, inputs, strict=True):
            if not is_list(value) and dtype_of(value) != ELEMENT_TYPES.get(graph.tensors[index].type):
                raise InvalidModelError(
                    f"tensor {graph.tensors[index].name!r} is given another type than its own."
                )
            scope.put(index, value)
        inner._write_operators()
        return [scope.typed(index) for index in graph.outputs]

    def _attempt(self, operator: Operator, name: str) -> None:
        """Convert one node. If it is refused, stand in for its results, to learn of the later refusals."""
        label = f"the custom op {operator.kind!r}" if operator.is_custom else operator.kind
        try:
            with self._builder.converting(name):
                self._convert(operator, name)
            return
        except Refusal as refusal:
            self._refusals.setdefault((label, refusal.cause, refusal.remedy), []).append(name)
        except UnsupportedError as error:
            self._refusals.setdefault((label, "is refused", str(error).rstrip(".")), []).append(name)
        except HalfpixelError as error:
            # What follows a refused node may fail only because of the stand-in.
            if not self._refusals:
                if self._options.shapes and isinstance(error, InvalidModelError):
                    raise InvalidInputError(
                        f"the model does not work with the shapes given: {error}"
                    ) from error
                raise
        for index in operator.outputs:
            tensor = self._graph.tensors[index]
            if tensor.type in ELEMENT_TYPES:
                self._scope.put(
                    index, new_value(self._scope.dtype(index), tensor.stated_shape, fresh_name("refused"))
                )

    def _convert(self, operator: Operator, name: str) -> None:
        kind = FLEX_PREFIX if is_flex(operator) else operator.kind
        handler = (CUSTOM_OPS if operator.is_custom else BUILTINS).get(kind)
        if handler is None:
            raise Refusal(*_BEYOND_REACH.get(kind, ("is not supported", self._replacing(operator))))
        inputs = [index for index in operator.inputs if index is not None]
        for index in (*inputs, *operator.outputs):
            for cause in _obstacles(self._graph.tensors[index], kind):
                raise Refusal(f"uses a tensor that {cause}", _RETYPE)
            if self._graph.tensors[index].type == "STRING" and kind not in _TAKE_STRINGS:
                raise Refusal("uses a tensor that holds STRING", _RETYPE)
        for index in inputs:
            self._scope.count_use(index)
        node = TfliteNode(self._scope, operator, name, self._write_subgraph, self._options.as_armnn)
        handler(node)
        if unread := node.unread_options():
            raise Refusal(
                f"sets the option {', '.join(unread)}", "Export the model with that option's default"
            )
        node.require(len(node.results) == len(operator.outputs), "it has too many outputs")
        for position, index in enumerate(operator.outputs):
            if not is_list(node.results[position]):
                self._check_shape(node, node.results[position], index)
            self._scope.put(index, node.results[position])

    def _replacing(self, operator: Operator) -> str:
        """The remedy for an op that has no handler."""
        tensors = [self._graph.tensors[index] for index in operator.inputs if index is not None]
        names = [tensor.name for tensor in tensors if tensor.data is None]
        if self._is_body or operator is not self._graph.operators[-1] or not (names and all(names)):
            return _REPLACE
        return f"{_REPLACE}. Or convert the model up to its last op, with --outputs {','.join(names)!r}"

    def _check_shape(self, node: TfliteNode, value: ir.Value, index: int) -> None:
        """Compare a result with the shape that the file stores for it, and learn from that what we lack."""
        tensor = self._graph.tensors[index]
        if value.shape is None and tensor.signature:
            value.shape = ir.Shape([None] * len(tensor.signature))
        shape = shape_of(value)
        if value.shape is not None:
            node.require(
                not any(isinstance(x, int) and x < 0 for x in value.shape),
                "its output has a negative dimension",
            )
            limits.check_limit(f"the rank of tensor {tensor.name!r}", len(value.shape), limits.MAX_RANK)
            limits.check_tensor_size(tensor.name, shape or (), dtype_of(value).itemsize)
        stored = tensor.sure_shape
        if self._options.shapes or shape is None or not (tensor.signature or any(stored)):
            return
        if not shapes_agree(shape, stored) and not self._is_body:
            self.disputed[index] = shape
        elif not shapes_agree(shape, stored):
            raise Refusal(
                f"gives {shape_text(shape)} where the file stores {shape_text(tensor.stated_shape)}",
                STALE_REMEDY,
            )
        if tensor.signature and not self.disputed:
            declare_shape(value, tensor.signature)

    def _refusal_message(self) -> str:
        faults = [
            f"{label} {cause} (at {first_few(names)})" for (label, cause, _), names in self._refusals.items()
        ]
        remedies = dict.fromkeys(remedy for _, _, remedy in self._refusals)
        return f"cannot convert this model: {'; '.join(faults)}. {'. '.join(remedies)}."


def _obstacles(tensor: Tensor, kind: str = "") -> Iterator[str]:
    if tensor.type == "VARIANT" and kind in _TAKE_LISTS and tensor.data is None:
        return
    if tensor.is_variable and not kind.endswith(("LSTM", "RNN", "SVDF")):
        yield "is a variable"
    if tensor.type not in ELEMENT_TYPES or (tensor.type == "INT4" and tensor.data is None):
        yield f"holds {tensor.type}"
    if tensor.type == "STRING" and (tensor.data is not None or 0 in tensor.shape):
        yield "holds STRING constants"
    if tensor.obstacle:
        yield tensor.obstacle

"""Edits a .tflite model, as the objects of its schema."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import numpy.typing as npt
from ai_edge_litert import schema_py_generated as schema

from halfpixel._formats.tflite.packing import packed, subgraph_index, unpacked
from halfpixel._formats.tflite.reader import BUILTIN_NAMES, TYPE_NAMES
from halfpixel._shapes import Shape, as_shape, merged_shape

# Op codes from here on do not fit the schema's first field for them.
_EXTENDED_CODES = 127


class ModelEditor:
    def __init__(self, data: bytes) -> None:
        self._model = unpacked(data)
        self._model.operatorCodes = self._model.operatorCodes or []
        self.graphs = [GraphEditor(self._model, graph) for graph in self._model.subgraphs]

    @classmethod
    def empty(cls) -> "ModelEditor":
        return cls(packed(schema.ModelT(3, subgraphs=[schema.SubGraphT()], buffers=[schema.BufferT()])))

    def graph_of(self, signature: str | None) -> "GraphEditor":
        """As the reader picks it."""
        return self.graphs[subgraph_index(self._model, signature)]

    def has_metadata(self, name: str) -> bool:
        return any(entry.name == name.encode() for entry in self._model.metadata or ())

    def add_metadata(self, name: str, text: str) -> None:
        model = self._model
        model.metadata = [*(model.metadata or ()), schema.MetadataT(name, len(model.buffers))]
        model.buffers.append(schema.BufferT(np.frombuffer(text.encode(), np.uint8)))

    def rewire(
        self,
        graph: "GraphEditor",
        replaced: Sequence[int],
        inputs: Mapping[str, int],
        outputs: Mapping[str, int],
        default_key: str,
    ) -> None:
        """Put `inputs` in the place of `replaced` and add `outputs`, in a graph and its signatures."""
        model, index = self._model, self.graphs.index(graph)
        if not model.signatureDefs:
            old = ({graph.name(x) or str(x): x for x in each} for each in (graph.inputs, graph.outputs))
            model.signatureDefs = [schema.SignatureDefT(*map(_tensor_maps, old), signatureKey=default_key)]
        for signature in (each for each in model.signatureDefs if each.subgraphIndex == index):
            kept = [each for each in signature.inputs or () if each.tensorIndex not in replaced]
            signature.inputs = [*_tensor_maps(inputs), *kept]
            signature.outputs = [*(signature.outputs or ()), *_tensor_maps(outputs)]
        place = graph.inputs.index(replaced[0])
        graph.inputs[place:place] = inputs.values()
        graph.inputs[:] = [tensor for tensor in graph.inputs if tensor not in replaced]
        graph.outputs.extend(outputs.values())
        for name, tensor in (*inputs.items(), *outputs.items()):
            graph.rename(tensor, name)

    def packed(self) -> bytes:
        return packed(self._model)

    def custom_codes(self) -> set[str]:
        return {code.customCode.decode() for code in self._model.operatorCodes if code.customCode}

    def finish(self, signature: str, inputs: Sequence[str], outputs: Sequence[str]) -> bytes:
        """The file, without what is no longer used, and with these names on its tensors and its signature."""
        model, main = self._model, self._model.subgraphs[0]
        self.graphs[0].name_signature(inputs, outputs)
        for graph in self.graphs:
            graph.drop_unused()
        operators = [operator for graph in model.subgraphs for operator in graph.operators]
        model.operatorCodes = _kept(model.operatorCodes, operators, "opcodeIndex")
        # Buffer 0 must stay the empty one.
        holders = [schema.TensorT(), *(t for graph in model.subgraphs for t in graph.tensors)]
        model.buffers = _kept(model.buffers, [*holders, *(model.metadata or ())], "buffer")
        named = (dict(zip(*each, strict=True)) for each in ((inputs, main.inputs), (outputs, main.outputs)))
        model.signatureDefs = [schema.SignatureDefT(*map(_tensor_maps, named), signatureKey=signature)]
        return self.packed()


class GraphEditor:
    """One subgraph. A tensor is its index. New operators go to the end."""

    def __init__(self, model: Any, graph: Any) -> None:
        self._model, self._graph = model, graph
        for field in ("inputs", "outputs", "operators", "tensors"):
            setattr(graph, field, _listed(getattr(graph, field)))
        for operator in graph.operators:
            operator.inputs, operator.outputs = _listed(operator.inputs), _listed(operator.outputs)
        self._producers: dict[int, Any] = {}
        self._originals: dict[int, int] = {}
        self._constants: dict[tuple[str, Shape, bytes], int] = {}
        # What the names of new tensors start with.
        self.prefix = ""

    @property
    def inputs(self) -> list[int]:
        tensors: list[int] = self._graph.inputs
        return tensors

    @property
    def outputs(self) -> list[int]:
        tensors: list[int] = self._graph.outputs
        return tensors

    @property
    def operators(self) -> list[Any]:
        operators: list[Any] = self._graph.operators
        return operators

    def new_subgraph(self) -> tuple[int, "GraphEditor"]:
        self._model.subgraphs.append(schema.SubGraphT())
        return len(self._model.subgraphs) - 1, GraphEditor(self._model, self._model.subgraphs[-1])

    def take_operators(self) -> Iterator[Any]:
        """Empty the graph. The caller keeps, bypasses or replaces each operator, in order."""
        graph = self._graph
        operators, graph.operators = graph.operators, []
        for operator in operators:
            operator.inputs = [self._originals.get(tensor, tensor) for tensor in operator.inputs]
            yield operator
        graph.outputs = [self._originals.get(tensor, tensor) for tensor in graph.outputs]

    def bypass(self, identity: Any) -> None:
        """Have the readers of a copy read the original, which learns the copy's shape."""
        (original,), (copy,) = identity.inputs, identity.outputs
        self._originals[copy] = original
        shape = self.shape(copy)
        if shape is not None and self.value(original) is None:
            self.set_shape(original, merged_shape(self.shape(original) or None, shape) or ())

    def redirect_last(self, tensor: int) -> None:
        """Have the newest operator write `tensor`, which keeps its name and learns the result's shape."""
        operator = self._graph.operators.pop()
        if (shape := merged_shape(self.shape(tensor), self.shape(operator.outputs[0]))) is not None:
            self.set_shape(tensor, shape)
        operator.outputs = [tensor]
        self.keep(operator)

    def keep(self, operator: Any) -> None:
        self._graph.operators.append(operator)
        self._producers.update(dict.fromkeys(operator.outputs, operator))

    def kind(self, operator: Any) -> str:
        """A builtin's name, or a custom op's code."""
        code = self._model.operatorCodes[operator.opcodeIndex]
        number = _number(code)
        return str(code.customCode.decode()) if code.customCode else BUILTIN_NAMES.get(number, str(number))

    def is_custom(self, operator: Any) -> bool:
        return bool(self._model.operatorCodes[operator.opcodeIndex].customCode)

    def producer(self, tensor: int, *kinds: str) -> Any:
        """The operator that writes `tensor`, if it is of one of these kinds."""
        operator = self._producers.get(tensor)
        return operator if operator is not None and self.kind(operator) in kinds else None

    def name(self, tensor: int) -> str:
        return str((self._graph.tensors[tensor].name or b"").decode(errors="replace"))

    def names(self) -> set[str]:
        return set(map(self.name, range(len(self._graph.tensors))))

    def rename(self, tensor: int, name: str) -> None:
        self._graph.tensors[tensor].name = name.encode()

    def dtype(self, tensor: int) -> np.dtype:
        name = TYPE_NAMES[self._graph.tensors[tensor].type].lower()
        return np.dtype(object if name == "string" else name)

    def shape(self, tensor: int) -> Shape | None:
        entry = self._graph.tensors[tensor]
        dims = _listed(entry.shape if entry.shapeSignature is None else entry.shapeSignature)
        return as_shape(dims) if dims or entry.hasRank else None

    def set_shape(self, tensor: int, shape: Shape) -> None:
        entry = self._graph.tensors[tensor]
        entry.hasRank = True
        entry.shape = [1 if dim is None else dim for dim in shape]
        entry.shapeSignature = [-1 if dim is None else dim for dim in shape] if None in shape else None

    def is_quantized(self, tensor: int) -> bool:
        quantization = self._graph.tensors[tensor].quantization
        return quantization is not None and bool(_listed(quantization.scale))

    def set_range(self, tensor: int, low: float, high: float) -> None:
        """As calibration leaves it for the quantizer."""
        self._graph.tensors[tensor].quantization = schema.QuantizationParametersT([low], [high])

    def value(self, tensor: int) -> np.ndarray | None:
        """A constant's value. Strings are bytes."""
        data = self._model.buffers[self._graph.tensors[tensor].buffer].data
        if data is None:
            return None
        if not self.dtype(tensor).hasobject:
            return np.frombuffer(data, self.dtype(tensor)).reshape(self._graph.tensors[tensor].shape)
        ends = struct.unpack_from(f"<{struct.unpack_from('<i', data)[0] + 1}i", data, 4)
        strings = [bytes(data[start:end]) for start, end in pairwise(ends)]
        return np.array(strings, object).reshape(self._graph.tensors[tensor].shape)

    def new_tensor(self, dtype: npt.DTypeLike, shape: Shape | None) -> int:
        index = len(self._graph.tensors)
        type_name = "STRING" if np.dtype(dtype).hasobject else np.dtype(dtype).name.upper()
        name = f"{self.prefix}/{index}".encode()
        self._graph.tensors.append(schema.TensorT(type=getattr(schema.TensorType, type_name), name=name))
        if shape is not None:
            self.set_shape(index, shape)
        return index

    def constant(self, data: npt.ArrayLike, dtype: npt.DTypeLike | None = None) -> int:
        array = np.asarray(data, dtype)
        key = (array.dtype.name, array.shape, array.tobytes())
        if key not in self._constants:
            self._constants[key] = self.new_tensor(array.dtype, array.shape)
            self.make_constant(self._constants[key], array)
        return self._constants[key]

    def make_constant(self, tensor: int, array: np.ndarray) -> None:
        self._graph.tensors[tensor].buffer = len(self._model.buffers)
        self._model.buffers.append(schema.BufferT(np.frombuffer(array.tobytes(), np.uint8)))
        self.set_shape(tensor, array.shape)

    def builtin(self, kind: str, inputs: Sequence[int], output: int, options: Any = None) -> int:
        """`options` is the schema's object for them. Returns `output`."""
        operator = self._append(getattr(schema.BuiltinOperator, kind), None, inputs, output)
        if options is not None:
            operator.builtinOptions = options
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__[:-1])
        return output

    def custom(self, code: str, inputs: Sequence[int], output: int, options: bytes) -> int:
        operator = self._append(schema.BuiltinOperator.CUSTOM, code.encode(), inputs, output)
        operator.customOptions = np.frombuffer(options, np.uint8)
        return output

    def runtime_shape(self, tensor: int) -> int:
        """A tensor's shape at run time, as int32."""
        shape = self.shape(tensor)
        output = self.new_tensor(np.int32, (None if shape is None else len(shape),))
        return self.builtin("SHAPE", [tensor], output, schema.ShapeOptionsT(schema.TensorType.INT32))

    def copy(self, tensor: int, target: int | None = None) -> int:
        """Into a new tensor, or into one that keeps its own quantization."""
        shape = self.shape(tensor)
        is_known = shape is not None and None not in shape
        lengths = self.constant(np.array(shape, np.int32)) if is_known else self.runtime_shape(tensor)
        target = self.new_tensor(self.dtype(tensor), shape) if target is None else target
        if shape is not None:
            self.set_shape(target, shape)
        return self.builtin("RESHAPE", [tensor, lengths], target)

    def name_signature(self, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        graph = self._graph
        for position, tensor in enumerate(graph.outputs):
            # A tensor has one name, so a graph input or an earlier output needs a copy.
            if tensor in (*graph.inputs, *graph.outputs[:position]):
                graph.outputs[position] = self.copy(tensor)
        for name, tensor in zip((*inputs, *outputs), (*graph.inputs, *graph.outputs), strict=True):
            self.rename(tensor, name)

    def live_operators(self) -> list[Any]:
        """Those that an output depends on, and those that run only for their effects."""
        needed, live = set(self._graph.outputs), []
        for operator in reversed(self._graph.operators):
            if not operator.outputs or not needed.isdisjoint(operator.outputs):
                needed.update(operator.inputs)
                live.append(operator)
        return live[::-1]

    def drop_unused(self) -> None:
        graph = self._graph
        graph.operators = self.live_operators()
        lists = [graph.inputs, graph.outputs]
        for operator in graph.operators:
            operator.intermediates = _listed(operator.intermediates)
            lists += [operator.inputs, operator.outputs, operator.intermediates]
        used = sorted({tensor for tensors in lists for tensor in tensors} - {-1})
        renumbered = {-1: -1} | {old: new for new, old in enumerate(used)}
        graph.tensors = [graph.tensors[index] for index in used]
        for tensors in lists:
            tensors[:] = [renumbered[tensor] for tensor in tensors]

    def _append(self, number: int, custom_code: bytes | None, inputs: Sequence[int], output: int) -> Any:
        codes = self._model.operatorCodes
        keys = [(_number(code), code.customCode) for code in codes]
        if (number, custom_code) not in keys:
            codes.append(schema.OperatorCodeT(min(number, _EXTENDED_CODES), custom_code, builtinCode=number))
            keys.append((number, custom_code))
        operator = schema.OperatorT(keys.index((number, custom_code)), list(inputs), [output])
        self.keep(operator)
        return operator


def _number(code: Any) -> int:
    """Older files have only the first field."""
    return int(max(code.builtinCode, code.deprecatedBuiltinCode))


def _tensor_maps(tensors: Mapping[str, int]) -> list[Any]:
    return [schema.TensorMapT(name, index) for name, index in tensors.items()]


def _listed(vector: Any) -> list[Any]:
    return vector.tolist() if isinstance(vector, np.ndarray) else list(vector or ())


def _kept(entries: Sequence[Any], users: Sequence[Any], field: str) -> list[Any]:
    """The entries that some user's `field` is the index of. The users are renumbered to match."""
    renumbered: dict[int, int] = {}
    for user in users:
        setattr(user, field, renumbered.setdefault(getattr(user, field), len(renumbered)))
    return [entries[index] for index in renumbered]

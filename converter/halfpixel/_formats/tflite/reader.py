"""Reads a .tflite file. Python's flatbuffers has no verifier, so every index and size is checked here."""

import math
import re
import struct
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

from halfpixel import _limits as limits
from halfpixel._formats.tflite.model import ELEMENT_TYPES, About, Operator, Subgraph, Tensor
from halfpixel._formats.tflite.sparse import SparseLevel, Sparsity
from halfpixel._shapes import as_shape
from halfpixel.errors import InvalidInputError, InvalidModelError, LimitError


def _names(enum: type) -> dict[int, str]:
    return {code: name for name, code in vars(enum).items() if not name.startswith("_")}


TYPE_NAMES = _names(schema.TensorType)
BUILTIN_NAMES = _names(schema.BuiltinOperator)
_TABLE_NAMES, _LATER_TABLE_NAMES = _names(schema.BuiltinOptions), _names(schema.BuiltinOptions2)
_INDEX_VECTORS = _names(schema.SparseIndexVector)
# Options tables whose name does not follow from the op's.
_SHARED_TABLES = {
    "L2_NORMALIZATION": "L2Norm",
    "CONV_3D_TRANSPOSE": "Conv3D",
    "UNIDIRECTIONAL_SEQUENCE_RNN": "SequenceRNN",
    **dict.fromkeys(["AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"], "Pool2D"),
    **dict.fromkeys(["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"], "Reducer"),
    **dict.fromkeys(["REDUCE_ANY", "REDUCE_ALL"], "Reducer"),
}
_BODY_FIELDS = (
    *(
        f"{x}_subgraph_index"
        for x in ("then", "else", "cond", "body", "init", "decomposition", "update_computation")
    ),
    "branch_subgraph_indices",
)
# Entries may share one name or vector, so a file's size alone does not bound the work of reading it.
_MAX_REREADS = 8
# How flatbuffers and NumPy report an offset or a length that leaves the file.
_OUTSIDE_THE_FILE = (struct.error, IndexError, OverflowError, TypeError, ValueError)


def read(data: bytes, signature: str | None = None) -> Subgraph:
    """The subgraph of the named signature, or else the first."""
    limits.check_limit("the file's size in bytes", len(data), limits.MAX_FILE_BYTES)
    if data[4:8] != b"TFL3":
        raise InvalidModelError("this is not a TFLite model: it lacks the TFL3 identifier.")
    try:
        return _Reader(data).subgraph(signature)
    except _OUTSIDE_THE_FILE as error:
        raise _damaged("it refers to data outside the file") from error


def read_about(data: bytes, signature: str | None = None) -> About:
    """Nothing, if that part is damaged: the graph does not need it."""
    try:
        return _Reader(data).about(signature)
    except (*_OUTSIDE_THE_FILE, InvalidModelError, LimitError):
        return About()


def _damaged(cause: str) -> InvalidModelError:
    return InvalidModelError(f"the TFLite model is damaged or cut short: {cause}.")


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._model = schema.Model.GetRootAs(data)
        self._allowance = _MAX_REREADS * len(data)

    @cached_property
    def _kinds(self) -> list[tuple[str, bool]]:
        model = self._model
        codes = self._tables(model.OperatorCodes, model.OperatorCodesLength(), "the number of ops")
        return [self._kind(code) for code in codes]

    def subgraph(self, key: str | None) -> Subgraph:
        if self._model.Version() != 3:
            raise _damaged(f"its schema version is {self._model.Version()}, not 3")
        signature = self._signature(key)
        aliases = [] if signature is None else self._tables(signature.Inputs, signature.InputsLength())
        graph = self._subgraph(0 if signature is None else signature.SubgraphIndex(), depth=0)
        return replace(graph, input_aliases={self._text(each.Name()): each.TensorIndex() for each in aliases})

    def about(self, key: str | None) -> About:
        model, signature = self._model, self._signature(key)
        aliases = [] if signature is None else self._tables(signature.Outputs, signature.OutputsLength())
        entries = self._tables(model.Metadata, model.MetadataLength())
        buffers = {self._text(each.Name()): self._buffer(each.Buffer()) for each in entries}
        return About(
            description=self._text(model.Description()),
            signature=None if signature is None else self._text(signature.SignatureKey()),
            output_aliases={self._text(each.Name()): each.TensorIndex() for each in aliases},
            buffers={name: data for name, data in buffers.items() if data is not None},
        )

    def _subgraph(self, index: int, depth: int) -> Subgraph:
        limits.check_limit("the depth of control flow", depth, limits.MAX_NESTING)
        if not 0 <= index < self._model.SubgraphsLength():
            raise _damaged(f"it has no subgraph {index}")
        graph = self._model.Subgraphs(index)
        nodes = self._tables(graph.Operators, graph.OperatorsLength(), "the number of nodes")
        entries = self._tables(graph.Tensors, graph.TensorsLength(), "the number of tensors", 8)
        tensors = tuple(self._tensor(entry) for entry in entries)
        operators = tuple(self._operator(node, len(tensors), depth) for node in nodes)
        if any(tensors[index].data is not None for operator in operators for index in operator.outputs):
            raise _damaged("a node writes to a constant")
        return Subgraph(
            tensors=tensors,
            operators=operators,
            inputs=self._indices(graph.InputsAsNumpy(), len(tensors)),
            outputs=self._indices(graph.OutputsAsNumpy(), len(tensors)),
            input_aliases={},
        )

    def _signature(self, key: str | None) -> Any:
        entries = self._tables(self._model.SignatureDefs, self._model.SignatureDefsLength())
        if key is None:
            return next((entry for entry in entries if entry.SubgraphIndex() == 0), None)
        signatures = {self._text(entry.SignatureKey()): entry for entry in entries}
        if key not in signatures:
            known = ", ".join(map(repr, signatures)) or "none"
            raise InvalidInputError(f"the model has no signature {key!r}. It has: {known}.")
        return signatures[key]

    def _tensor(self, entry: Any) -> Tensor:
        name, type_name = self._text(entry.Name()), TYPE_NAMES.get(entry.Type(), f"type {entry.Type()}")
        shape, signature = (
            self._shape(name, v) for v in (entry.ShapeAsNumpy(), entry.ShapeSignatureAsNumpy())
        )
        sparsity = None if entry.Sparsity() is None else self._sparsity(entry.Sparsity())
        data = self._buffer(entry.Buffer())
        if data is not None and type_name in ELEMENT_TYPES and type_name != "STRING":
            if None in shape:
                raise _damaged(f"the constant {name!r} has a negative dimension")
            item_bytes = ELEMENT_TYPES[type_name].itemsize
            count = math.prod(dim or 0 for dim in shape)
            needed = (count + 1) // 2 if type_name == "INT4" else count * item_bytes
            if sparsity is None and len(data) < needed:
                raise _damaged(f"tensor {name!r} needs {needed:,} bytes and has {len(data):,}")
            limits.check_tensor_size(name, shape, item_bytes)
            data = data[: needed if sparsity is None else len(data) - len(data) % item_bytes]
        parameters = entry.Quantization()
        scales = self._vector(parameters and parameters.ScaleAsNumpy(), np.float32, charge=False)
        zero_points = self._vector(parameters and parameters.ZeroPointAsNumpy(), np.int64, charge=False)
        obstacles = {
            "has blockwise or custom quantization": parameters and parameters.DetailsType(),
            # Schemas before LiteRT 2.1 lack this field.
            "keeps its data in another file": hasattr(entry, "ExternalBuffer") and entry.ExternalBuffer(),
        }
        return Tensor(
            name=name,
            type=type_name,
            shape=shape,
            signature=signature if signature and len(signature) == len(shape) else None,
            data=data,
            scales=scales,
            zero_points=zero_points,
            quantized_axis=parameters.QuantizedDimension() if parameters else 0,
            sparsity=sparsity,
            is_variable=bool(entry.IsVariable()),
            obstacle=next((cause for cause, applies in obstacles.items() if applies), None),
        )

    def _shape(self, name: str, vector: Any) -> tuple[int | None, ...]:
        dims = self._vector(vector, np.int32)
        limits.check_limit(f"the rank of tensor {name!r}", len(dims), limits.MAX_RANK)
        if dims.min(initial=0) < -1:
            raise _damaged(f"tensor {name!r} has a negative dimension")
        return as_shape(dims.tolist())

    def _buffer(self, index: int) -> NDArray[np.uint8] | None:
        if index == 0:
            return None
        if index >= self._model.BuffersLength():
            raise _damaged(f"it has no buffer {index}")
        entry = self._model.Buffers(index)
        data = self._blob(entry.DataAsNumpy(), entry.Offset(), entry.Size())
        return data if len(data) else None

    def _blob(self, inline: Any, offset: int, size: int) -> NDArray[np.uint8]:
        """Bytes within the flatbuffer, or stored after it. An offset of 1 is the writer's placeholder."""
        if offset > 1:
            return np.frombuffer(self._data, np.uint8, size, offset)
        return self._vector(inline, np.uint8, charge=False)

    def _sparsity(self, entry: Any) -> Sparsity:
        levels = []
        for level in self._tables(entry.DimMetadata, entry.DimMetadataLength()):
            if level.Format() == schema.DimensionType.DENSE:
                levels.append(SparseLevel(level.DenseSize()))
            else:
                segments = self._index_vector(level.ArraySegmentsType(), level.ArraySegments())
                levels.append(
                    SparseLevel(
                        0, segments, self._index_vector(level.ArrayIndicesType(), level.ArrayIndices())
                    )
                )
        order, block_axes = (
            tuple(self._vector(vector, np.int32).tolist())
            for vector in (entry.TraversalOrderAsNumpy(), entry.BlockMapAsNumpy())
        )
        return Sparsity(order, block_axes, tuple(levels))

    def _index_vector(self, kind: int, table: Any) -> NDArray[Any]:
        if table is None or kind == 0 or kind not in _INDEX_VECTORS:
            raise _damaged("a sparse tensor lacks its indices")
        vector = getattr(schema, _INDEX_VECTORS[kind])()
        vector.Init(table.Bytes, table.Pos)
        return self._vector(vector.ValuesAsNumpy(), np.int32)

    def _kind(self, entry: Any) -> tuple[str, bool]:
        code = max(entry.BuiltinCode(), entry.DeprecatedBuiltinCode())
        if code == schema.BuiltinOperator.CUSTOM:
            return self._text(entry.CustomCode()), True
        return BUILTIN_NAMES.get(code, f"builtin {code}"), False

    def _operator(self, entry: Any, tensor_count: int, depth: int) -> Operator:
        if entry.OpcodeIndex() >= len(self._kinds):
            raise _damaged(f"it has no op code {entry.OpcodeIndex()}")
        kind, is_custom = self._kinds[entry.OpcodeIndex()]
        inputs = self._indices(entry.InputsAsNumpy(), tensor_count, lowest=-1)
        options, changed = ({}, frozenset[str]()) if is_custom else self._options(entry, kind)
        custom_options = self._blob(
            entry.CustomOptionsAsNumpy(), entry.LargeCustomOptionsOffset(), entry.LargeCustomOptionsSize()
        )
        self._charge(len(custom_options))
        called = [field for field in _BODY_FIELDS if field in options]
        indices = [
            int(index) for field in called if options[field] is not None for index in np.ravel(options[field])
        ]
        return Operator(
            kind=kind,
            is_custom=is_custom,
            inputs=tuple(None if index < 0 else index for index in inputs),
            outputs=self._indices(entry.OutputsAsNumpy(), tensor_count),
            options=options,
            changed_options=changed.difference(called),
            custom_options=custom_options.tobytes(),
            intermediates=self._indices(entry.IntermediatesAsNumpy(), tensor_count),
            version=self._model.OperatorCodes(entry.OpcodeIndex()).Version(),
            bodies=tuple(self._subgraph(index, depth + 1) for index in indices),
        )

    def _options(self, entry: Any, kind: str) -> tuple[dict[str, Any], frozenset[str]]:
        name, table = _TABLE_NAMES.get(entry.BuiltinOptionsType(), ""), entry.BuiltinOptions()
        if table is None:
            name, table = _LATER_TABLE_NAMES.get(entry.BuiltinOptions2Type(), ""), entry.BuiltinOptions2()
        # LiteRT treats the table of another op as absent.
        if (
            table is None
            or name.lower() != f"{_SHARED_TABLES.get(kind, kind)}options".replace("_", "").lower()
        ):
            return {}, frozenset()
        table_type = getattr(schema, f"{name}T")
        defaults = vars(table_type())
        options, changed = {}, set()
        for field, value in vars(table_type.InitFromBuf(table.Bytes, table.Pos)).items():
            key = re.sub("([A-Z])", r"_\1", field).lower()
            options[key] = self._vector(value, np.int32).tolist() if isinstance(value, np.ndarray) else value
            if options[key] != defaults[field]:
                changed.add(key)
        return options, frozenset(changed)

    def _indices(self, vector: Any, tensor_count: int, lowest: int = 0) -> tuple[int, ...]:
        indices = tuple(self._vector(vector, np.int32).tolist())
        if not all(lowest <= index < tensor_count for index in indices):
            raise _damaged("it refers to a tensor that does not exist")
        return indices

    def _tables(
        self, get: Callable[[int], Any], count: int, what: str = "the length of a list", per_node: int = 1
    ) -> list[Any]:
        self._charge(4 * count)
        limits.check_limit(what, count, per_node * limits.MAX_NODES)
        return [get(index) for index in range(count)]

    def _vector(self, vector: Any, absent_dtype: type, charge: bool = True) -> NDArray[Any]:
        """The generated accessors give a view of the file, or 0 for a vector that is absent."""
        array = vector if isinstance(vector, np.ndarray) else np.empty(0, absent_dtype)
        if charge:
            self._charge(array.nbytes)
        return array

    def _text(self, raw: bytes | None) -> str:
        self._charge(len(raw or b""))
        return (raw or b"").decode(errors="replace")

    def _charge(self, size: int) -> None:
        self._allowance -= size
        if self._allowance < 0:
            raise _damaged("it declares more names and lists than a file of its size can hold")

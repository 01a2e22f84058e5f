"""Reads an ONNX file, and saves one, with its weights beside it where one protobuf cannot hold them."""

import gc
import glob
import math
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import deepcopy
from pathlib import Path

import numpy as np
import onnx
import onnx_ir as ir
from google.protobuf.message import DecodeError

from halfpixel._files import opened_file, replacing, stays_inside
from halfpixel._graph.streaming import read_streamed, write_streamed
from halfpixel._limits import MAX_FILE_BYTES, MAX_TENSOR_BYTES, check_limit
from halfpixel._spelling import shortened
from halfpixel.errors import InvalidInputError, InvalidModelError

# Protobuf stops at 2 GiB, which must also hold the nodes.
MAX_EMBEDDED_BYTES = 2_000_000_000
_SMALLEST_WEIGHT_BYTES = 1024
_LARGE_BYTES = 1 << 25
_ALIGNMENT = 4096


def read_model(model: object) -> onnx.ModelProto:
    """From a path, bytes, a ModelProto or a conversion result. External data stays where it is."""
    label = repr(os.fspath(model)) if isinstance(model, str | os.PathLike) else "the data"
    model = getattr(model, "model_proto", model)
    try:
        held = (
            _read_file(Path(model))
            if isinstance(model, str | os.PathLike)
            else getattr(model, "model", model)
        )
        proto = onnx.load_model_from_string(held) if isinstance(held, bytes) else held
    except DecodeError as error:
        raise InvalidModelError(f"{label} is not an ONNX model, or is damaged.") from error
    if not isinstance(proto, onnx.ModelProto):
        raise InvalidInputError(f"expected an ONNX model or a path to one, not {type(model).__name__}")
    if not proto.HasField("graph"):
        raise InvalidModelError(f"{label} is not an ONNX model: it holds no graph.")
    return proto


def _read_file(path: Path) -> bytes | onnx.ModelProto:
    with opened_file(path) as file:
        size = os.fstat(file.fileno()).st_size
        return read_streamed(file, size) if size > _LARGE_BYTES else file.read()


def check_external_data(proto: onnx.ModelProto, path: Path | None) -> None:
    """A model may name only files in its own folder, and only if it has one."""
    total = 0
    for tensor in _stored_tensors(proto):
        if tensor.data_location != onnx.TensorProto.EXTERNAL:
            continue
        entries = {entry.key: entry.value for entry in tensor.external_data}
        name = entries.get("location", "")
        if path is None:
            raise InvalidInputError(
                f"the model keeps weights in {name!r}. Give its path, or load it with them."
            )
        if not stays_inside(path.absolute().parent, name):
            raise InvalidModelError(
                f"{str(path)!r} keeps weights in {name!r}, which is outside its folder. Copy that file "
                "beside it."
            )
        # Each tensor is read by itself, even if all name the same bytes. What is damaged fails then.
        with suppress(OSError, ValueError):
            rest = (path.parent / name).stat().st_size - int(entries.get("offset", 0))
            size = max(int(entries.get("length", 0)) or rest, 0)
            check_limit(f"the size in bytes of tensor {tensor.name!r}", size, MAX_TENSOR_BYTES)
            check_limit("the size in bytes of the external weights", total := total + size, MAX_FILE_BYTES)


def read_whole_model(model: object) -> onnx.ModelProto:
    """As `read_model`, with the weights that a file keeps beside it. The result is a copy."""
    proto = read_model(model)
    check_external_data(proto, Path(model) if isinstance(model, str | os.PathLike) else None)
    if not isinstance(model, str | os.PathLike):
        return deepcopy(proto)
    try:
        onnx.load_external_data_for_model(proto, str(Path(model).parent))
    except (OSError, ValueError, onnx.checker.ValidationError) as error:
        raise InvalidModelError(
            f"cannot read the model's external weights: {shortened(str(error))}"
        ) from error
    return proto


def metadata_of(proto: onnx.ModelProto) -> dict[str, str]:
    return {entry.key: entry.value for entry in proto.metadata_props}


def stored_nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    """At any depth. For a mere look: building onnx-ir's graph takes half as long as opening a session."""
    for node in nodes:
        yield node
        yield from stored_nodes(inner for attribute in node.attribute for inner in attribute.g.node)


def _stored_tensors(proto: onnx.ModelProto) -> Iterator[onnx.TensorProto]:
    attributes = [
        attribute
        for owner in (proto.graph, *proto.functions)
        for node in stored_nodes(owner.node)
        for attribute in node.attribute
    ]
    for graph in (proto.graph, *(attribute.g for attribute in attributes)):
        yield from graph.initializer
        yield from (part for sparse in graph.sparse_initializer for part in (sparse.values, sparse.indices))
    yield from (tensor for attribute in attributes for tensor in (attribute.t, *attribute.tensors))


def write_back(model: ir.Model, proto: onnx.ModelProto) -> None:
    """Give `proto` the edits of the model that was opened from it. Its weights are not copied."""
    edited, graph, kept = without_weights(model), proto.graph, model.graph.initializers
    for index in reversed([at for at, tensor in enumerate(graph.initializer) if tensor.name not in kept]):
        del graph.initializer[index]
    stored = {tensor.name for tensor in graph.initializer}
    graph.initializer.extend(
        ir.to_proto(x.const_value)
        for name, x in kept.items()
        if x.const_value is not None and name not in stored
    )
    del edited.graph.input[len(model.graph.inputs) :]
    stated = {value.name for value in graph.value_info}
    described = [value for value in edited.graph.value_info if value.name in stated or value.name not in kept]
    for field, entries in (
        *((getattr(graph, key), getattr(edited.graph, key)) for key in ("node", "input", "output")),
        *(
            (getattr(proto, key), getattr(edited, key))
            for key in ("opset_import", "functions", "metadata_props")
        ),
        (graph.value_info, described),
    ):
        del field[:]
        field.extend(entries)
    proto.ir_version = edited.ir_version


def without_weights(model: ir.Model) -> onnx.ModelProto:
    """The model with its large initializers as inputs: quick to load, whatever its size."""
    graph = model.graph
    weights = [value for value, tensor in _weights(model) if tensor.nbytes >= _SMALLEST_WEIGHT_BYTES]
    weights = [value for value in weights if value.graph is graph]
    added = [value for value in weights if not value.is_graph_input()]
    for value in weights:
        graph.initializers.pop(str(value.name))
    graph.inputs.extend(added)
    try:
        return ir.to_proto(model)
    finally:
        for _ in added:
            graph.inputs.pop()
        for value in weights:
            graph.register_initializer(value)


def moved_into_proto(model: ir.Model) -> onnx.ModelProto:
    """The model gives up each weight as it is copied, so that the weights are never held twice."""
    weights = {
        value.name: tensor
        for value, tensor in _weights(model)
        if tensor.nbytes >= _SMALLEST_WEIGHT_BYTES and value.graph is model.graph
    }
    for name in weights:
        model.graph.initializers[str(name)].const_value = ir.Tensor(np.empty(0), name=name)
    proto = ir.to_proto(model)
    for stored in (each for each in proto.graph.initializer if each.name in weights):
        tensor = weights.pop(stored.name)
        tensor.name = stored.name
        stored.Clear()
        ir.serde.serialize_tensor_into(stored, tensor)
    return proto


def holds_many_weights(proto: onnx.ModelProto, count: int) -> bool:
    held = (x for x in proto.graph.initializer if x.data_location != onnx.TensorProto.EXTERNAL)
    return sum(math.prod(tensor.dims) for tensor in held) >= count


def save_model(proto: onnx.ModelProto, path: Path) -> None:
    # The weights' file gets a new name each time, so that the earlier model stays whole until the last step.
    data_path = path.with_name(f"{path.name}.{secrets.token_hex(4)}.data")
    earlier = list(path.parent.glob(f"{glob.escape(path.name)}.{'[0-9a-f]' * 8}.data"))
    model = ir.from_proto(proto)
    size = sum(tensor.nbytes for _, tensor in _weights(model))
    is_split = size > MAX_EMBEDDED_BYTES
    if size > _LARGE_BYTES:
        # The graph that it was built as still holds the source's weights, in reference cycles.
        gc.collect()
    try:
        if is_split:
            _move_weights(model, data_path)
        with replacing(path) as file:
            if size > _LARGE_BYTES and not is_split:
                write_streamed(file, proto)
            else:
                file.write((ir.to_proto(model) if is_split else proto).SerializeToString())
    except BaseException:
        if is_split:
            data_path.unlink(missing_ok=True)
        raise
    for stale in earlier:
        stale.unlink(missing_ok=True)


def _weights(model: ir.Model) -> list[tuple[ir.Value, ir.TensorProtocol]]:
    values = (value for graph in model.graphs() for value in graph.initializers.values())
    return [(v, v.const_value) for v in values if v.const_value is not None and v.dtype != ir.DataType.STRING]


def _move_weights(model: ir.Model, data_path: Path) -> None:
    with replacing(data_path) as file:
        for value, tensor in _weights(model):
            if tensor.nbytes >= _SMALLEST_WEIGHT_BYTES:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                value.const_value = ir.ExternalTensor(
                    data_path.name,
                    file.tell(),
                    tensor.nbytes,
                    tensor.dtype,
                    shape=ir.Shape(tensor.shape.numpy()),
                    name=str(value.name),
                )
                file.write(tensor.tobytes())

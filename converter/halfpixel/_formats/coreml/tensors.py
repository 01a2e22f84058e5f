"""MIL's types and stored values. Every float becomes float32."""

import math
from collections.abc import Sequence

import numpy as np
import onnx

from halfpixel._formats.coreml.package import Package
from halfpixel._formats.coreml.packing import unpacked
from halfpixel._formats.coreml.schema import Message, chosen, enum_name
from halfpixel._limits import MAX_RANK, check_limit
from halfpixel._shapes import Shape

_BITS = {"INT4": 4, "UINT1": 1, "UINT2": 2, "UINT3": 3, "UINT4": 4, "UINT6": 6}
_STORED = {
    "STRING": np.dtype(object),
    "INT4": np.dtype(np.int8),
    "BFLOAT16": onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16),
}
# 16-bit integers only spare the Neural Engine's memory, and onnxruntime has few ops for them.
_WIDENED = dict.fromkeys(("float16", "bfloat16", "float64"), "float32")
_WIDENED |= {"int16": "int32", "uint16": "int32", "uint32": "int64", "uint64": "int64"}


def stored_dtype(tensor_type: Message) -> np.dtype:
    name = enum_name(tensor_type, "dataType")
    return _STORED.get(name) or np.dtype("uint8" if name in _BITS else name.lower())


def computed_dtype(stored: np.dtype) -> np.dtype:
    return np.dtype(_WIDENED.get(stored.name, stored))


def stated_shape(tensor_type: Message) -> Shape | None:
    lengths = tensor_type.dimensions
    if tensor_type.rank != len(lengths) or any(length.unknown.variadic for length in lengths):
        return None
    return tuple(length.constant.size if length.HasField("constant") else None for length in lengths)


def read_value(value: Message, package: Package) -> np.ndarray:
    """A list, as of class labels, becomes a vector."""
    if value.immediateValue.HasField("list"):
        return np.concatenate(
            [read_value(item, package).ravel() for item in value.immediateValue.list.values]
        )
    kind = value.type.tensorType
    dtype, bits, stated = stored_dtype(kind), _BITS.get(enum_name(kind, "dataType")), stated_shape(kind)
    shape = [length for length in stated or () if length is not None]
    if stated != tuple(shape):
        raise ValueError("a constant has no fixed shape")
    check_limit("the rank of a constant", len(shape), MAX_RANK)
    count = math.prod(shape)
    data: bytes | Sequence[object]
    if value.HasField("blobFileValue"):
        blob = value.blobFileValue
        data = package.blob(blob.fileName, blob.offset, -(-count * (bits or 8 * dtype.itemsize) // 8))
    else:
        data = getattr(chosen(value.immediateValue.tensor)[1], "values", [])
    package.reserve(4 * count)
    if dtype == np.object_:
        array = np.array(value.immediateValue.tensor.strings.values, object)
    elif not isinstance(data, bytes):
        array = np.array(data, dtype)
    elif bits is None:
        array = np.frombuffer(data, dtype)
    else:
        # Shifted up and down again, so that a sign spreads.
        array = (unpacked(data, count, bits, "little") << np.uint8(8 - bits)).view(dtype) >> 8 - bits
    return array.reshape(shape).astype(computed_dtype(dtype), copy=False)

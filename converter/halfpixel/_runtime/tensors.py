"""Describe a model's inputs and outputs, and turn what a caller passes into what onnxruntime takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from halfpixel._graph.builder import TO_CHANNELS_LAST
from halfpixel._graph.nchw import NOTHING_TURNED, NchwNames
from halfpixel._graph.storage import metadata_of
from halfpixel._runtime.coreml_inputs import CoreMLInput, stated_inputs
from halfpixel._runtime.encoded_inputs import encoded_inputs
from halfpixel._runtime.envelopes import BASE64, Envelope, stated_envelopes
from halfpixel._shapes import Shape, as_shape, shapes_agree
from halfpixel.errors import InvalidInputError

_BYTES = (bytes, bytearray, memoryview)


@dataclass(frozen=True)
class ValueInfo:
    """A model's input or output.

    `dtype` is `object` for strings, and None for what is not a tensor. `shape` is None when the rank is
    unknown, and holds a name or None for each unknown size. An input with `encoded_image` takes the bytes of
    an image file, or a list of them when it is a batch.
    """

    name: str
    dtype: np.dtype[Any] | None
    shape: tuple[int | str | None, ...] | None
    encoded_image: bool = False
    # What the model expects the file to be wrapped in.
    _envelopes: tuple[Envelope, ...] = field(default=(), compare=False, repr=False)
    # Its decoder is meant for WebP files alone.
    _takes_webp: bool = field(default=False, compare=False, repr=False)
    _coreml: CoreMLInput | None = field(default=None, compare=False, repr=False)
    # Which of its model's inputs and outputs were made channels first.
    _as_nchw: NchwNames = field(default=NOTHING_TURNED, compare=False, repr=False)

    @classmethod
    def of(cls, value: onnx.ValueInfoProto, encoded_image: bool = False) -> "ValueInfo":
        tensor = value.type.tensor_type
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type) if tensor.elem_type else None
        sizes = tuple(
            dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param or None
            for dim in tensor.shape.dim
        )
        return cls(value.name, dtype, sizes if tensor.HasField("shape") else None, encoded_image)


def model_inputs(model: onnx.ModelProto) -> tuple[ValueInfo, ...]:
    """Those that need a value: an initializer gives the others a default."""
    files, defaults = encoded_inputs(model), {tensor.name for tensor in model.graph.initializer}
    inputs = (ValueInfo.of(x, x.name in files) for x in model.graph.input if x.name not in defaults)
    metadata = metadata_of(model)
    envelopes, coreml, as_nchw = (
        stated_envelopes(metadata),
        stated_inputs(metadata),
        NchwNames.stated(metadata),
    )
    return tuple(
        replace(x, _envelopes=envelopes.get(x.name, ()), _coreml=coreml.get(x.name), _as_nchw=as_nchw)
        for x in inputs
    )


def fixed_shape(info: ValueInfo) -> Shape | None:
    """Without the names of its dynamic dimensions."""
    return None if info.shape is None else as_shape(info.shape)


def as_channels_last(info: ValueInfo) -> ValueInfo:
    """An NCHW input as NHWC. Any other rank stays."""
    if info.shape is None or len(info.shape) != 4:
        return info
    return replace(info, shape=tuple(info.shape[axis] for axis in TO_CHANNELS_LAST))


def by_name(inputs: Sequence[ValueInfo], given: object) -> dict[str, Any]:
    """Name the values in a dict, a list in the model's order, or a model's only input."""
    names = [info.name for info in inputs]
    if isinstance(given, Mapping):
        if missing := [name for name in names if name not in given]:
            raise InvalidInputError(f"no value for input {missing[0]!r}; the model's inputs are {names}")
        return dict(given)
    if len(inputs) == 1 and not _wraps_only_input(inputs[0], given):
        return {names[0]: given}
    if not isinstance(given, list | tuple) or len(given) != len(names):
        raise InvalidInputError(f"the model's inputs are {names}: pass a dict, or a list in that order")
    return dict(zip(names, given, strict=True))


def as_tensor(info: ValueInfo, value: Any) -> Any:
    """Check a value against its input. Python numbers and bytes are converted; an array is never cast."""
    if info.dtype is None:
        return value
    if info._envelopes[:1] == (BASE64,):
        value = _frozen(value, encodes_text=True)
    if info.encoded_image and info.dtype == np.uint8 and isinstance(value, list | tuple) and len(value) == 1:
        value = value[0]
    if info.encoded_image and info.dtype.kind == "O":
        array = _files(info, value)
    elif isinstance(value, _BYTES) and info.dtype == np.uint8:
        array = np.frombuffer(bytes(value), np.uint8)
    elif isinstance(value, np.ndarray | np.generic):
        array = np.asarray(value)
    elif info.encoded_image:
        raise _not_a_file(info, value)
    else:
        array = _from_python(info, value)
    if array.dtype != info.dtype and not (info.dtype.kind == "O" and array.dtype.kind in "SUV"):
        raise InvalidInputError(f"input {info.name!r} must be {info.dtype}, not {array.dtype}")
    if info.shape is not None and not shapes_agree(array.shape, as_shape(info.shape)):
        raise InvalidInputError(
            f"input {info.name!r} must have shape {list(info.shape)}, not {list(array.shape)}"
        )
    return array


def with_sign_of(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """int8 as uint8 or the reverse, with the same order. A quantized value may be stored as either."""
    if {array.dtype.name, dtype.name} != {"int8", "uint8"}:
        return array
    return np.asarray(array.view(np.uint8) ^ np.uint8(128)).view(dtype)


def string_elements(files: NDArray[Any]) -> list[NDArray[Any]]:
    """One array a file. Void is the only item type whose bytes onnxruntime copies untouched."""
    elements = [
        np.frombuffer(file, f"V{len(file)}") if file else np.array([""], object) for file in files.flat
    ]
    return elements or [np.empty(0, object)]


def _wraps_only_input(info: ValueInfo, given: object) -> bool:
    """Whether `given` is a list of inputs, as opposed to a list that is itself the only input."""
    if not isinstance(given, list | tuple) or len(given) != 1:
        return False
    if info.dtype is None:
        return isinstance(given[0], list | dict)
    if isinstance(given[0], np.ndarray) or info.shape is None:
        return True
    return np.array(_frozen(given), object).ndim > len(info.shape)


def _from_python(info: ValueInfo, value: object) -> NDArray[Any]:
    try:
        return np.asarray(value, info.dtype)
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidInputError(f"input {info.name!r} must be an array of {info.dtype}: {error}") from error


def _files(info: ValueInfo, value: object) -> NDArray[np.object_]:
    files = np.array(_frozen(value), object)
    if files.size == 1 and info.shape is not None:
        files = files.reshape([1] * len(info.shape))
    for file in files.flat:
        if not isinstance(file, bytes):
            raise _not_a_file(info, file)
    return files


def _frozen(value: object, encodes_text: bool = False) -> object:
    """With each buffer as `bytes`, which NumPy does not take apart."""
    if isinstance(value, list | tuple):
        return [_frozen(item, encodes_text) for item in value]
    if encodes_text and isinstance(value, str):
        return value.encode(errors="replace")
    return bytes(value) if isinstance(value, _BYTES) else value


def _not_a_file(info: ValueInfo, value: object) -> InvalidInputError:
    return InvalidInputError(
        f"input {info.name!r} takes the bytes of an image file, not {type(value).__name__}"
    )

"""How Arm NN and the Arm Compute Library describe a tensor: its data type, layout and quantization."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass
from typing import Annotated, Any, Literal

import numpy as np

from halfpixel._parameters import Also, Int32, Spelled, one_of
from halfpixel._sampling.arithmetic import Requantization
from halfpixel.errors import InvalidModelError, UnsupportedError

LAYOUTS = ("NHWC", "NCHW")
QUANTIZATION_KEYS = ("input_scale", "input_offset", "output_scale", "output_offset")
_MAX_OFFSET = 1 << 16
_FLOAT32 = np.finfo(np.float32)


@dataclass(frozen=True)
class DataType:
    dtype: str
    is_quantized: bool = False


@dataclass(frozen=True)
class Quantization:
    """real = (stored - offset) * scale, for a call's input and for its output."""

    input_scale: float
    input_offset: Annotated[Int32, Also("input_zero_point")]
    output_scale: float
    output_offset: Annotated[Int32, Also("output_zero_point")]


Layout = Annotated[Literal["NHWC", "NCHW"], Spelled(prefix="DataLayout_"), Also("DataLayout")]
TENSOR_SETTINGS = {"layout": one_of(*LAYOUTS), "quantization": Quantization}


def requantization(quantization: Quantization | None) -> Requantization | None:
    return None if quantization is None else Requantization(*astuple(quantization))


def data_type_name(
    name: str, types: Mapping[str, DataType], dtype: np.dtype, has_quantization: bool, stated: str | None
) -> str:
    """The library's name for a tensor's type. Where several fit and none is stated, the first."""
    fitting = [key for key, known in types.items() if known.dtype == dtype.name]
    if not fitting:
        offered = ", ".join(dict.fromkeys(known.dtype for known in types.values()))
        raise UnsupportedError.at(name, f"the library has no {dtype.name} tensors", f"Use one of {offered}")
    if stated is not None and stated not in fitting:
        raise InvalidModelError(
            f"node {name!r} has the data_type {stated}, but its input is {dtype.name}. "
            f"Use {' or '.join(fitting)}."
        )
    chosen = stated or min(fitting, key=lambda key: types[key].is_quantized != has_quantization)
    if types[chosen].is_quantized and not has_quantization:
        raise InvalidModelError(
            f"node {name!r} takes {chosen}, so it needs a quantization: {', '.join(QUANTIZATION_KEYS)}."
        )
    if has_quantization and not types[chosen].is_quantized:
        raise InvalidModelError(f"node {name!r} has a quantization, which {chosen} does not take. Remove it.")
    return chosen


def checked_quantization(name: str, quantization: Requantization | None) -> Requantization:
    """With its scales as float32, which is how both libraries hold them."""
    if quantization is None:
        return Requantization()
    values = astuple(quantization)
    for key, value in zip(QUANTIZATION_KEYS, values, strict=True):
        # The margin keeps a dequantized value finite.
        if key.endswith("scale") and not float(_FLOAT32.tiny) <= value <= float(_FLOAT32.max) / (
            4 * _MAX_OFFSET
        ):
            raise InvalidModelError(f"node {name!r} has the {key} {value}. Give a positive, finite scale.")
        if key.endswith("offset") and abs(value) > _MAX_OFFSET:
            raise InvalidModelError(
                f"node {name!r} has the {key} {value}. Keep it within {_MAX_OFFSET} of zero."
            )
    return Requantization(float(np.float32(values[0])), values[1], float(np.float32(values[2])), values[3])


def tensor_settings(layout: str, quantization: Requantization | None) -> dict[str, object]:
    if quantization is None:
        return {"layout": layout}
    return {
        "layout": layout,
        "quantization": dict(zip(QUANTIZATION_KEYS, astuple(quantization), strict=True)),
    }


def tensor_arguments(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `tensor_settings`. Other keys stay."""
    stated = settings.get("quantization")
    return {**settings, "quantization": stated and Requantization(*stated.values())}

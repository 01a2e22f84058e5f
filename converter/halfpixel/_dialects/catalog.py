"""Every framework's dialect. Each is a module with the names that `Dialect` lists."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from importlib import import_module
from typing import Any, Protocol, cast

import numpy as np
import numpy.typing as npt

from halfpixel._parameters import keyed, plain, read_value
from halfpixel._sampling.arrays import known, unknown
from halfpixel._sampling.grids import Axis
from halfpixel._sampling.ops import ImageOp, LocatedOp, locate
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.spec import Role, Spec
from halfpixel._sampling.warps import WarpSpec
from halfpixel.errors import InvalidModelError

DIALECTS = {
    "onnx": "halfpixel._dialects.onnx.nodes",
    "tensorflow": "halfpixel._dialects.tensorflow.nodes",
    "tflite": "halfpixel._dialects.tflite",
    "armnn": "halfpixel._dialects.armnn",
    "acl": "halfpixel._dialects.acl",
    "mpsgraph": "halfpixel._dialects.mpsgraph",
    "pytorch": "halfpixel._dialects.pytorch",
    "opencv": "halfpixel._dialects.opencv",
    "pillow": "halfpixel._dialects.pillow",
    "coreml": "halfpixel._dialects.coreml",
}
# The ops, as framework and name, that a framework's own dialect leaves to a module without `resizes`.
_APART = dict.fromkeys((("pillow", "open"), ("opencv", "imdecode")), "halfpixel._dialects.loaders")
_APART[("pytorch", "grid_sample")] = "halfpixel._dialects.pytorch.warps"
_APART[("tflite", "TransformTensorBilinear")] = "halfpixel._dialects.mediapipe"
_APART[("onnx", "GridSample")] = "halfpixel._dialects.onnx.warps"


class Dialect(Protocol):
    OPS: tuple[str, ...]
    # Each key of its ops' settings, with its type as _parameters.py reads it.
    SETTINGS: Mapping[str, Any]

    def resizes(self, dtype: np.dtype) -> Iterable[ImageOp[ResizeSpec]]:
        """Every resize setting that the framework offers for an element type, plainest first."""

    def restore(self, at: LocatedOp, settings: Mapping[str, Any]) -> Iterable[ImageOp[Spec]]:
        """Every rule that an op with these settings may have."""


def resizes(framework: str, dtype: npt.DTypeLike) -> Iterator[ImageOp[ResizeSpec]]:
    yield from _dialect(framework).resizes(np.dtype(dtype))


def restore(at: LocatedOp, only_pass: int | None = None) -> list[ImageOp[Spec]]:
    """The rules that a stored op may have, the likeliest first, and none if no dialect knows it.

    Everything in `at` comes from a file. With `only_pass`, it stands for one pass of a uint8 resize.
    """
    stored, where = at.op, f"the record of {at.name!r}"
    if (
        stored.framework not in DIALECTS
        or stored.op_type not in (dialect := _dialect(stored.framework, stored.op_type)).OPS
    ):
        return []
    given = keyed(stored.settings, list(dialect.SETTINGS), where)
    settings = {
        key: plain(read_value(dialect.SETTINGS[key], x, f"{where}: {key!r}")) for key, x in given.items()
    }
    lengths = [
        unknown(np.int32) if n is None else known(min(n, 2**24), np.int32)
        for n in (*at.input_sides, *at.output_sides)
    ]
    rules = []
    try:
        for op in dialect.restore(at if only_pass is None else replace(at, input_dtype="uint8"), settings):
            spec: Any = op.spec
            if isinstance(spec, ResizeSpec | WarpSpec):
                spec = replace(spec, channels_first=at.spatial_axes == (2, 3))
            if only_pass is not None:
                spec = list(spec.passes.values())[only_pass]
            holds = op.condition(*map(Axis, lengths[:2], lengths[2:])) if op.condition else known(True)
            rule = replace(op, settings=settings, spec=spec, notes=stored.notes or op.notes, condition=None)
            rules.append((holds.is_known and not holds.numpy(), rule))
        _check_shapes(at, rules[0][1])
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InvalidModelError(
            f"{where} has settings, shapes or types that its op does not take."
        ) from error
    return [rule for _, rule in sorted(rules, key=lambda pair: pair[0])]


def _check_shapes(at: LocatedOp, op: ImageOp[Spec]) -> None:
    lengths = [m for _, m in replace(at, op=op).sampled_lengths]
    size = np.array(lengths, object) if Role.SIZE in op.spec.roles else None
    due = locate(at.name, op, at.input_shape, at.input_dtype, {}, {Role.SIZE: size})
    places = {Role.BOXES: 4, Role.OFFSETS: 2}
    is_placed = at.placement is None or len(at.placement) in map(places.get, op.spec.roles)
    ranks = {len(shape) for shape in (due.output_shape, at.output_shape) if shape is not None}
    if (
        not is_placed
        or (due.input_shape, due.output_dtype) != (at.input_shape, at.output_dtype)
        or len(ranks) > 1
    ):
        raise ValueError
    np.dtype(at.input_dtype if at.input_shape else object)


def _dialect(framework: str, op_type: str = "") -> Dialect:
    return cast(Dialect, import_module(_APART.get((framework, op_type), DIALECTS[framework])))

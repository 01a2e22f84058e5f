"""A whole Resize or Upsample node of any opset: which axes it resizes, to what lengths, and by which rule."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from halfpixel._dialects import onnx
from halfpixel._dialects.onnx import (
    ALIGNMENTS,
    FRAMEWORK,
    NEAREST_MODES,
    REGION_MODE,
    UNSTATED_NEAREST_MODE,
    WHOLE_AXIS,
    Reading,
    Region,
    ResizeAttributes,
)
from halfpixel._limits import MAX_DIM, MAX_RANK, check_limit
from halfpixel._parameters import one_of
from halfpixel._sampling.ops import ImageOp, LocatedOp
from halfpixel._sampling.volumes import VolumeSpec
from halfpixel._shapes import Shape
from halfpixel.errors import InvalidModelError, UnsupportedError

_CHOICES = {
    "mode": ("nearest", "linear", "cubic"),
    "coordinate_transformation_mode": (*ALIGNMENTS, REGION_MODE),
    "nearest_mode": tuple(NEAREST_MODES),
    "keep_aspect_ratio_policy": ("stretch", "not_larger", "not_smaller"),
}
_NUMBERS = ("antialias", "exclude_outside", "cubic_coeff_a", "extrapolation_value")
FIRST_OPSET_WITH_MODES = 11


OPS = ("Resize", "Upsample")
SETTINGS = {key: one_of(*choices) for key, choices in _CHOICES.items()}
SETTINGS |= {"antialias": int, "exclude_outside": int, "cubic_coeff_a": float, "extrapolation_value": float}
SETTINGS |= {"axes": Sequence[int], "roi": Sequence[float], "scales": Sequence[float]}
resizes = onnx.resizes


@dataclass(frozen=True)
class _AxisRequest:
    """What a node asks of one axis. With neither scale nor size, that is decided at run time."""

    length: int | None
    scale: float | None
    size: int | None
    region: Region

    @property
    def changes(self) -> bool | None:
        if self.region != WHOLE_AXIS:
            return True
        if self.scale is not None:
            return self.scale != 1
        return None if None in (self.length, self.size) else self.length != self.size

    def output_length(self, reading: Reading) -> int | None:
        if self.size is not None or self.scale is None or self.length is None:
            return self.size
        return reading.scaled_length(self.length, self.scale)


@dataclass(frozen=True)
class ResizeNode:
    """`roi`, `scales` and `sizes` are the inputs' values. None in them is an entry computed at run time."""

    name: str
    input_shape: Shape
    dtype: np.dtype
    attributes: Mapping[str, Any] = field(default_factory=dict)
    roi: Sequence[float] | None = None
    scales: Sequence[float | None] | None = None
    sizes: Sequence[int | None] | None = None
    op_type: str = "Resize"
    opset: int = 19
    # Whether a Transpose from channels last to channels first makes its input.
    is_transposed: bool = False

    @property
    def states_modes(self) -> bool:
        return self.op_type == "Resize" and self.opset >= FIRST_OPSET_WITH_MODES

    def read(self, reading: Reading = Reading.ONNXRUNTIME, axes: Sequence[int | None] = ()) -> LocatedOp:
        """Raises UnsupportedError for a valid node that cannot be described, such as one of four axes.

        `axes` are those to describe, if the caller knows that it resizes no others.
        """
        requests = self._requests(reading)
        axes = tuple(axes or self._resized_axes(requests))
        lengths = [
            request.output_length(reading) if axis in axes else request.length or request.size
            for axis, request in enumerate(requests)
        ]
        for length in lengths:
            self._require(length != 0, "its output has no pixels")
            check_limit(f"an output dimension of node {self.name!r}", length or 0, MAX_DIM)
        dims = [_AxisRequest(1, 1.0, None, WHOLE_AXIS) if axis is None else requests[axis] for axis in axes]
        if reading.is_onnxruntime and all(dim.length for dim in dims) and tuple(lengths) == self.input_shape:
            # Whatever the scales and the region, it copies a tensor that keeps its shape.
            dims = [replace(dim, scale=dim.scale and 1.0, region=WHOLE_AXIS) for dim in dims]
        rule = self._rule(dims, [dim.output_length(reading) for dim in dims])
        if rule.region and rule.antialias and rule.mode == "cubic" and self.dtype == np.uint8:
            raise UnsupportedError(
                f"node {self.name!r} antialiases a uint8 region by cubic, which is not described. "
                "Cast to float32 around it."
            )
        slices = replace(rule, scales=rule.scales and rule.scales[-2:])
        spec: Any = slices.spec(self.dtype, reading, channels_first=(len(requests), axes) != (4, (1, 2)))
        if len(axes) == 3:
            if rule.region or rule.antialias or rule.mode == "cubic":
                raise UnsupportedError(
                    f"node {self.name!r} resizes three axes, which is described only for plain nearest and "
                    "linear."
                )
            spec = VolumeSpec(rule.sampler(0, reading), spec)
        unfixed = None if rule.mode == "nearest" else onnx.UNFIXED_ARITHMETIC
        op = ImageOp(FRAMEWORK, self.op_type, self._settings(), spec, inexact_because=unfixed)
        op = op if reading.is_onnxruntime else replace(op, kernels=reading.words)
        dtype, factors = self.dtype.name, (dims[-2].scale, dims[-1].scale)
        sides = (axes[-2], axes[-1] or 0)
        return LocatedOp(self.name, op, self.input_shape, dtype, tuple(lengths), dtype, sides, factors)

    def keeps_all_but(self, axes: Sequence[int]) -> bool:
        """As far as can be known before it runs."""
        requests = self._requests(Reading.ONNXRUNTIME)
        return not any(request.changes for axis, request in enumerate(requests) if axis not in axes)

    def stated(self, key: str) -> Any:
        """An attribute that names a choice, or its default in this opset."""
        if not self.states_modes and key != "mode":
            return {
                "coordinate_transformation_mode": "asymmetric",
                "nearest_mode": UNSTATED_NEAREST_MODE,
            }.get(key, "stretch")
        default = "round_prefer_floor" if key == "nearest_mode" else _CHOICES[key][0]
        value = self.attributes.get(key, default)
        value = "linear" if (self.op_type, value) == ("Upsample", "bilinear") else value
        self._require(
            value in _CHOICES[key], f"{key} must be one of {', '.join(_CHOICES[key])}, not {value!r}"
        )
        return value

    def _settings(self) -> dict[str, object]:
        keys = ["mode"]
        if self.states_modes:
            keys += ["coordinate_transformation_mode", *["nearest_mode"] * (self.stated("mode") == "nearest")]
        settings: dict[str, object] = {key: self.stated(key) for key in keys}
        settings |= {
            key: self.attributes[key]
            for key in (*_NUMBERS, "axes", "keep_aspect_ratio_policy")
            if key in self.attributes
        }
        if self.roi is not None and self.stated("coordinate_transformation_mode") == REGION_MODE:
            settings["roi"] = list(self.roi)
        if self.scales is not None:
            settings["scales"] = list(self.scales)
        return settings

    def _rule(self, dims: Sequence[_AxisRequest], lengths: Sequence[int | None]) -> ResizeAttributes:
        numbers = {key: self.attributes.get(key) for key in _NUMBERS}
        for key, value in numbers.items():
            self._require(value is None or isinstance(value, int | float), f"{key} must be a number")
        self._require(abs(numbers["cubic_coeff_a"] or 0) <= 100, "cubic_coeff_a must be within 100 of 0")
        mode, coordinates = self.stated("mode"), self.stated("coordinate_transformation_mode")
        self._require(not (numbers["antialias"] and mode == "nearest"), "nearest cannot antialias")
        if coordinates == "pytorch_half_pixel" and all((length or 0) > 1 for length in lengths):
            coordinates = "half_pixel"
        rule = ResizeAttributes(mode, coordinates, self.stated("nearest_mode"), **numbers)
        if coordinates == REGION_MODE:
            rule = replace(rule, region=(dims[-2].region, dims[-1].region))
        scales = tuple(dim.scale for dim in dims if dim.scale is not None)
        if len(scales) == len(dims) and not all(map(_follows_lengths, dims)):
            rule = replace(rule, scales=scales)
        return rule

    def _requests(self, reading: Reading) -> list[_AxisRequest]:
        rank, axes = len(self.input_shape), self.listed_axes()
        check_limit(f"the rank of node {self.name!r}", rank, MAX_RANK)
        self._require(rank > 0 and 0 not in self.input_shape, "its input has no pixels")
        self._require((self.scales is None) != (self.sizes is None), "it needs either scales or sizes")
        for label, values in (("scales", self.scales), ("sizes", self.sizes)):
            self._require(
                values is None or len(values) == len(axes), f"{label} must have {len(axes)} entries"
            )
            positive = all(value is None or 0 < value < math.inf for value in values or ())
            self._require(positive, f"{label} must be positive")
        regions = self._regions(len(axes))
        requests = [_AxisRequest(length, 1.0, None, WHOLE_AXIS) for length in self.input_shape]
        for index, axis in enumerate(axes):
            scale = None if self.scales is None else self.scales[index]
            size = None if self.sizes is None else self.sizes[index]
            check_limit(f"a scale of node {self.name!r}", int(scale or 0), MAX_DIM)
            requests[axis] = _AxisRequest(self.input_shape[axis], scale, size, regions[index])
        policy = self.stated("keep_aspect_ratio_policy")
        if self.sizes is not None and policy != "stretch":
            for axis, request in zip(
                axes, _fitted([requests[a] for a in axes], policy, reading), strict=True
            ):
                requests[axis] = request
        return requests

    def listed_axes(self) -> list[int]:
        rank = len(self.input_shape)
        listed = self.attributes.get("axes") or list(range(rank))
        valid = isinstance(listed, Sequence) and all(isinstance(a, int) and -rank <= a < rank for a in listed)
        self._require(valid, f"its axes {listed!r} are not axes of a tensor of rank {rank}")
        axes = [axis % rank for axis in listed]
        self._require(len(set(axes)) == len(axes), "it lists an axis twice")
        return axes

    def _regions(self, count: int) -> list[Region]:
        if self.roi is None or self.stated("coordinate_transformation_mode") != REGION_MODE:
            return [WHOLE_AXIS] * count
        valid = len(self.roi) == 2 * count and all(abs(end) <= MAX_DIM for end in self.roi)
        self._require(valid, f"roi must have {2 * count} finite entries")
        return list(zip(self.roi[:count], self.roi[count:], strict=True))

    def _resized_axes(self, requests: Sequence[_AxisRequest]) -> tuple[int | None, ...]:
        """The two axes that hold every sure change, and the most of those left to run time. Or a volume's."""
        rank = len(requests)
        if rank == 1:
            return (None, 0)
        changed = [axis for axis, request in enumerate(requests) if request.changes]
        volume = VolumeSpec.sampled_axes
        if (
            rank == 5
            and set(changed) <= set(volume)
            and all(requests[a].changes is not False for a in volume)
        ):
            return volume
        if len(changed) > 2:
            raise UnsupportedError(
                f"node {self.name!r} resizes {len(changed)} axes, and halfpixel describes any two, "
                "or the last three of five."
            )
        pairs = [(rank - 2, rank - 1), *[(1, 2)] * (rank == 4), *itertools.combinations(range(rank), 2)]
        # A dynamic first axis is a batch, unless the node lists no more than it and one other.
        has_batch = len(self.listed_axes()) > 2
        return max(
            (pair for pair in pairs if set(changed) <= set(pair)),
            key=lambda pair: sum(requests[axis].changes is None for axis in pair if axis or not has_batch),
        )

    def _require(self, holds: bool, fault: str) -> None:
        if not holds:
            raise InvalidModelError.at(self.name, fault)


def restore(at: LocatedOp, settings: Mapping[str, Any]) -> Iterator[ImageOp[Any]]:
    """The settings count the axes of a tensor of any rank, of which `at` keeps only rows and columns.

    Under keep_aspect_ratio_policy, one of the sizes was not the output's, and lay beyond it.
    """
    # Before opset 11 a node has no coordinate mode.
    opset = FIRST_OPSET_WITH_MODES - ("coordinate_transformation_mode" not in settings)
    reading = Reading.SPECIFICATION if at.op.kernels == Reading.SPECIFICATION.words else Reading.ONNXRUNTIME
    operands = settings.get("roi"), settings.get("scales")

    def node(shape: Shape, sizes: Sequence[int | None] | None) -> ResizeNode:
        dtype = np.dtype(at.input_dtype)
        return ResizeNode(at.name, shape, dtype, settings, *operands, sizes, at.op.op_type, opset)

    if len(at.input_shape or ()) == 5:
        size = [(at.output_shape or ())[axis] for axis in settings.get("axes") or range(5)]
        yield (
            node(at.input_shape or (), None if "scales" in settings else size)
            .read(reading, VolumeSpec.sampled_axes)
            .op
        )
        return
    beyond = {"not_larger": 1, "not_smaller": -1}.get(settings.get("keep_aspect_ratio_policy", ""), 0)
    ranks, found = sorted(range(2, MAX_RANK + 1), key=lambda rank: abs(rank - 4)), []
    for rank, moved in itertools.product(ranks, dict.fromkeys([(0, 0), (0, beyond), (beyond, 0)])):
        for axes in itertools.combinations(range(rank), 2):
            lengths = dict(zip(axes, at.input_sides, strict=True))
            wanted = {
                axis: m and m + step for axis, m, step in zip(axes, at.output_sides, moved, strict=True)
            }
            listed = [axis % rank for axis in settings.get("axes") or range(rank)]
            sizes = None if "scales" in settings else [wanted.get(axis, 1) for axis in listed]
            with suppress(InvalidModelError, UnsupportedError):
                read = node(tuple(lengths.get(axis, 1) for axis in range(rank)), sizes).read(reading)
                is_alike = (read.axes, read.output_sides) == (axes, at.output_sides) and all(
                    stated in (None, due or 1) for stated, due in zip(at.factors, read.factors, strict=True)
                )
                if is_alike and read.op.spec not in found:
                    found.append(read.op.spec)
                    yield read.op


def _follows_lengths(dim: _AxisRequest) -> bool:
    """A whole factor is the ratio of the lengths, at every size."""
    return dim.scale is not None and dim.scale % 1 == 0


def _fitted(requests: Sequence[_AxisRequest], policy: str, reading: Reading) -> list[_AxisRequest]:
    """One scale for all the axes, and lengths rounded from it."""
    if any(request.length is None or request.size is None for request in requests):
        return [replace(request, size=None) for request in requests]
    lengths, sizes = np.array([(request.length, request.size) for request in requests], reading.dtype).T
    scale = (min if policy == "not_larger" else max)(sizes / lengths)
    return [
        replace(request, scale=float(scale), size=math.floor(float(scale * length) + 0.5))
        for request, length in zip(requests, lengths, strict=True)
    ]

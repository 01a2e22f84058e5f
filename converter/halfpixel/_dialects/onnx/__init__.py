"""ONNX's Resize, as its specification defines it and as runtimes compute it."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from enum import Enum

import numpy as np

from halfpixel._dialects.onnx import grids
from halfpixel._sampling.arithmetic import Bilinear, Separable
from halfpixel._sampling.byte_passes import RoundedWeights
from halfpixel._sampling.grids import Alignment, Evaluation, Grid, RatioGrid
from halfpixel._sampling.kernels import Cubic, Triangle
from halfpixel._sampling.ops import ImageOp
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.rounding import Rounding
from halfpixel._sampling.samplers import Edge, Extrapolated, Filtered, Linear, Nearest, Sampler

FRAMEWORK = "onnx"
# The modes that halfpixel writes. Given `sizes`, the others add nothing to them.
COORDINATE_MODES = {
    "half_pixel": Alignment.CENTERS,
    "asymmetric": Alignment.ORIGIN,
    "align_corners": Alignment.CORNERS,
}
REGION_MODE = "tf_crop_and_resize"
RETIRED_MODE = "tf_half_pixel_for_nn"
ALIGNMENTS = {
    **COORDINATE_MODES,
    "pytorch_half_pixel": Alignment.CENTERS,
    "half_pixel_symmetric": Alignment.CENTERS,
    RETIRED_MODE: Alignment.SHIFTED_ORIGIN,
}
NEAREST_MODES = {
    "floor": Rounding.FLOOR,
    "round_prefer_ceil": Rounding.HALF_UP,
    "round_prefer_floor": Rounding.HALF_DOWN,
    "ceil": Rounding.CEIL,
}
# What onnxruntime does before opset 11, which says nothing: floor when enlarging, ceil when shrinking.
UNSTATED_NEAREST_MODE = "unstated"
# The element types that onnxruntime resizes.
DTYPES = ("float32", "float16", "uint8", "int8", "int32")
UNFIXED_ARITHMETIC = "ONNX leaves the order of the arithmetic to each runtime"

Region = tuple[float, float]
WHOLE_AXIS: Region = (0.0, 1.0)


class Reading(Enum):
    """The ways to evaluate one Resize, which part on ties."""

    ONNXRUNTIME = ("onnxruntime", "float32", Evaluation.QUOTIENT, 1e-6)
    ONNXRUNTIME_1_18 = ("onnxruntime 1.18", "float32", Evaluation.QUOTIENT, 0.0)
    SPECIFICATION = ("the specification's formula", "float64", Evaluation.ONE_DIVISION, 0.0)
    REFERENCE_EVALUATOR = ("ONNX's reference evaluator", "float64", Evaluation.QUOTIENT, 0.0)
    OPENVINO = ("OpenVINO", "float32", Evaluation.QUOTIENT, 0.0, Evaluation.PRODUCT)
    OPENCV = ("OpenCV", "float32", Evaluation.PRODUCT, 1e-6, Evaluation.PRODUCT)

    def __init__(
        self,
        words: str,
        dtype: str,
        evaluation: Evaluation,
        tie_tolerance: float,
        between_corners: Evaluation = Evaluation.ONE_DIVISION,
    ) -> None:
        self.words = words
        self.dtype = dtype
        self.evaluation = evaluation
        self.tie_tolerance = tie_tolerance
        self.between_corners = between_corners

    @property
    def is_onnxruntime(self) -> bool:
        return self in (Reading.ONNXRUNTIME, Reading.ONNXRUNTIME_1_18)

    def scaled_length(self, length: int, scale: float) -> int:
        """The output length under `scales`: 7 times float32(13 / 7) is 13 in float32, and 12 in float64."""
        return int(np.array(length, self.dtype) * np.array(scale, self.dtype))


# Those that every Resize which halfpixel writes must satisfy.
STANDARD_READINGS = (
    Reading.ONNXRUNTIME,
    Reading.ONNXRUNTIME_1_18,
    Reading.SPECIFICATION,
    Reading.REFERENCE_EVALUATOR,
)


@dataclass(frozen=True)
class ResizeAttributes:
    """The attributes of a Resize. None leaves one out."""

    mode: str
    coordinate_transformation_mode: str
    nearest_mode: str | None = None
    antialias: int | None = None
    exclude_outside: int | None = None
    cubic_coeff_a: float | None = None
    extrapolation_value: float | None = None
    # (start, end) of the rows and of the columns: the `roi` input.
    region: tuple[Region, Region] | None = None
    # Of each resized axis, where they are not the ratios of the lengths.
    scales: tuple[float, ...] | None = None

    def stated(self) -> dict[str, object]:
        """The node's attributes."""
        fields = asdict(replace(self, region=None, scales=None))
        return {key: value for key, value in fields.items() if value is not None}

    def sampler(self, spatial_axis: int, reading: Reading) -> Sampler:
        """The rule for the rows (0) or the columns (1)."""
        scale = None if self.scales is None else self.scales[spatial_axis]
        sampler = self._on(self._grid(spatial_axis, scale, reading), scale, reading)
        if self.region is None:
            return sampler
        if self.antialias:
            # Even along an axis that it copies, onnxruntime's filter blanks what the region puts outside.
            return Extrapolated(grids.TfCropAndResizeGrid(*self.region[spatial_axis], reading.dtype), sampler)
        return Extrapolated.around(sampler)

    def spec(self, dtype: np.dtype, reading: Reading, channels_first: bool = False) -> ResizeSpec:
        is_bilinear = self.mode == "linear" and not self.antialias
        rounding = Rounding.HALF_EVEN
        if reading.is_onnxruntime and dtype.kind in "iu":
            rounding = Rounding.TOWARD_ZERO if is_bilinear else Rounding.HALF_AWAY
        passes = Separable(
            stores_first_pass=reading.is_onnxruntime and bool(self.antialias) and dtype == np.uint8
        )
        spec = ResizeSpec(
            self.sampler(0, reading),
            self.sampler(1, reading),
            Bilinear.CORNERS if is_bilinear and self.region is None else passes,
            channels_first,
            rounding=rounding,
            border_value=self.extrapolation_value or 0.0,
        )
        return (
            replace(spec, on_bytes=RoundedWeights(spec.rows, spec.columns)) if spec.clips_first_pass else spec
        )

    def _grid(self, spatial_axis: int, scale: float | None, reading: Reading) -> Grid:
        mode = self.coordinate_transformation_mode
        region = None if self.region is None else self.region[spatial_axis]
        # Runtimes copy an axis whose scale is 1. onnxruntime does so even if the region is a part of it.
        may_copy = reading.is_onnxruntime or region in (None, WHOLE_AXIS)
        if scale == 1 and may_copy:
            scale, region, mode = None, None, mode if mode in COORDINATE_MODES else "half_pixel"
        alignment = ALIGNMENTS.get(mode, Alignment.CORNERS)
        grid: Grid = (
            RatioGrid(
                Alignment.ORIGIN if alignment.spans_corners else alignment, reading.evaluation, reading.dtype
            )
            if scale is None
            else grids.ScalesGrid(
                alignment, scale, reading.dtype, mode == "half_pixel_symmetric", reading.evaluation
            )
        )
        if alignment.spans_corners:
            corners = RatioGrid(alignment, reading.between_corners, reading.dtype)
            spanning = corners if region is None else grids.TfCropAndResizeGrid(*region, reading.dtype)
            grid = grids.SteppedLike(spanning, grid) if self.antialias else spanning
        elif mode == "pytorch_half_pixel":
            grid = grids.PytorchHalfPixelGrid(grid)
        if scale is None:
            copies = may_copy and (region is not None or mode == RETIRED_MODE)
        else:
            copies = reading.is_onnxruntime and bool(self.antialias)
        return grids.CopiedAtEqualLengths(grid) if copies else grid

    def _on(self, grid: Grid, scale: float | None, reading: Reading) -> Sampler:
        if self.mode == "nearest":
            if self.nearest_mode == UNSTATED_NEAREST_MODE:
                shrinks = reading.is_onnxruntime and scale is not None and scale < 1
                return Nearest(grid, Rounding.CEIL if shrinks else Rounding.FLOOR)
            rounding = NEAREST_MODES[self.nearest_mode or "round_prefer_floor"]
            snaps = reading.tie_tolerance and rounding in (Rounding.HALF_UP, Rounding.HALF_DOWN)
            return Nearest(grids.SnappedToTies(grid, reading.tie_tolerance) if snaps else grid, rounding)
        if self.mode == "linear" and not self.antialias:
            return Linear(grid)
        a = -0.75 if self.cubic_coeff_a is None else self.cubic_coeff_a
        kernel = Triangle() if self.mode == "linear" else Cubic(a)
        return Filtered(
            grid, kernel, bool(self.antialias), Edge.EXCLUDE if self.exclude_outside else Edge.CLAMP
        )


def attribute_choices() -> Iterator[ResizeAttributes]:
    """Each distinct Resize that is given `sizes` and no region, plainest first."""
    cubics = [
        ResizeAttributes("cubic", "", cubic_coeff_a=a, exclude_outside=exclude)
        for a, exclude in ((-0.75, 0), (-0.5, 1), (-0.5, 0), (-0.75, 1))
    ]
    linears = [ResizeAttributes("linear", "", exclude_outside=exclude) for exclude in (1, 0)]
    methods = [
        *(ResizeAttributes("nearest", "", nearest_mode=mode) for mode in NEAREST_MODES),
        ResizeAttributes("linear", ""),
        *cubics,
        *(replace(method, antialias=1) for method in (*linears, *cubics)),
    ]
    for method in methods:
        for mode in COORDINATE_MODES:
            yield replace(method, coordinate_transformation_mode=mode)


def resizes(dtype: np.dtype) -> Iterator[ImageOp[ResizeSpec]]:
    """As onnxruntime computes them. It has no plain cubic for integers, and antialiases int8 wrongly."""
    for choice in attribute_choices() if dtype.name in DTYPES else ():
        if dtype != np.int8 if choice.antialias else dtype.kind == "f" or choice.mode != "cubic":
            yield ImageOp(FRAMEWORK, "Resize", choice.stated(), choice.spec(dtype, Reading.ONNXRUNTIME))

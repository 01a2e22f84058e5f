"""ONNX's Resize, as its specification defines it and as runtimes compute it."""

from dataclasses import asdict, dataclass, replace
from enum import Enum

from halfpixel.sampling.grids import Alignment, Evaluation, Grid, RatioGrid, RegionGrid
from halfpixel.sampling.kernels import Cubic, Triangle
from halfpixel.sampling.rounding import Rounding
from halfpixel.sampling.samplers import Edge, Extrapolated, Filtered, Linear, Nearest, Sampler

COORDINATE_MODES = {
    "half_pixel": Alignment.CENTERS,
    "asymmetric": Alignment.ORIGIN,
    "align_corners": Alignment.CORNERS,
}
REGION_MODE = "tf_crop_and_resize"
NEAREST_MODES = {
    "floor": Rounding.FLOOR,
    "round_prefer_ceil": Rounding.HALF_UP,
    "round_prefer_floor": Rounding.HALF_DOWN,
    "ceil": Rounding.CEIL,
}


class Reading(Enum):
    """Three ways to evaluate one Resize, which part on ties."""

    ONNXRUNTIME = ("float32", Evaluation.QUOTIENT)
    SPECIFICATION = ("float64", Evaluation.ONE_DIVISION)
    REFERENCE_EVALUATOR = ("float64", Evaluation.QUOTIENT)

    def __init__(self, dtype: str, evaluation: Evaluation) -> None:
        self.dtype = dtype
        self.evaluation = evaluation


@dataclass(frozen=True)
class ResizeAttributes:
    """The attributes of a Resize that is given `sizes`. None leaves one out."""

    mode: str
    coordinate_transformation_mode: str
    nearest_mode: str | None = None
    antialias: int | None = None
    exclude_outside: int | None = None
    cubic_coeff_a: float | None = None
    extrapolation_value: float | None = None
    # (start, end) of the rows and of the columns: the `roi` input.
    region: tuple[tuple[float, float], tuple[float, float]] | None = None

    def stated(self) -> dict[str, object]:
        """The node's attributes."""
        return {key: value for key, value in asdict(replace(self, region=None)).items() if value is not None}

    def sampler(self, spatial_axis: int, reading: Reading) -> Sampler:
        """The rule for the rows (0) or the columns (1)."""
        if self.region is not None:
            return Extrapolated.around(self._on(RegionGrid(*self.region[spatial_axis], reading.dtype)))
        alignment = COORDINATE_MODES[self.coordinate_transformation_mode]
        evaluation = Evaluation.ONE_DIVISION if alignment.spans_corners else reading.evaluation
        return self._on(RatioGrid(alignment, evaluation, reading.dtype))

    def _on(self, grid: Grid) -> Sampler:
        if self.mode == "nearest":
            return Nearest(grid, NEAREST_MODES[self.nearest_mode or "round_prefer_floor"])
        if self.mode == "linear" and not self.antialias:
            return Linear(grid)
        a = -0.75 if self.cubic_coeff_a is None else self.cubic_coeff_a
        kernel = Triangle() if self.mode == "linear" else Cubic(a)
        return Filtered(
            grid, kernel, bool(self.antialias), Edge.EXCLUDE if self.exclude_outside else Edge.CLAMP
        )

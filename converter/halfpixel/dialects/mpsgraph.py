"""MPSGraph's resizes, as Apple's headers state them. None of this was run on an Apple device."""

from halfpixel.sampling.grids import Alignment
from halfpixel.sampling.offset_grids import DerivedOffsetGrid
from halfpixel.sampling.ops import Evidence, ImageOp
from halfpixel.sampling.rounding import Rounding
from halfpixel.sampling.samplers import Linear, Nearest
from halfpixel.sampling.specs import ResizeSpec


def resize_op(mode: str, *, center_result: bool, align_corners: bool) -> ImageOp[ResizeSpec]:
    grid = DerivedOffsetGrid(Alignment.from_flags(align_corners, center_result and not align_corners))
    sampler = Nearest(grid, Rounding.HALF_UP) if mode == "nearest" else Linear(grid)
    settings = {"mode": mode, "centerResult": center_result, "alignCorners": align_corners}
    return ImageOp("mpsgraph", "resize", settings, ResizeSpec.of(sampler), Evidence.DOCUMENTS)

"""What a call of one of PyTorch's ATen ops means: in an exported program, in a running module, or as text."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from halfpixel._dialects.pytorch import Interpolate
from halfpixel._dialects.pytorch.warps import grid_sample_op, roi_align_op
from halfpixel._limits import MAX_DIM
from halfpixel._sampling.ops import ImageOp
from halfpixel._sampling.spec import Spec

# By op: its mode, its number of dimensions, and whether it antialiases.
RESIZES = {
    **{f"upsample_nearest{n}d": ("nearest", n, False) for n in (1, 2, 3)},
    **{f"_upsample_nearest_exact{n}d": ("nearest-exact", n, False) for n in (1, 2, 3)},
    **{f"adaptive_avg_pool{n}d": ("area", n, False) for n in (1, 2, 3)},
    **{f"_adaptive_avg_pool{n}d": ("area", n, False) for n in (2, 3)},
    "upsample_linear1d": ("linear", 1, False),
    "upsample_bilinear2d": ("bilinear", 2, False),
    "upsample_trilinear3d": ("trilinear", 3, False),
    "upsample_bicubic2d": ("bicubic", 2, False),
    **{f"_upsample_{mode}2d_aa": (mode, 2, True) for mode in ("bilinear", "bicubic", "lanczos")},
}
WARPS = ("grid_sampler", "grid_sampler_2d")
_FX_CALL = re.compile(r"call_function\[target=([\w.]+)\]\(args = (\(.*\)), kwargs = ")
_LONGEST_FX_NODE = 2000


@dataclass(frozen=True)
class AtenCall:
    # Without its namespace and overload.
    op: str
    # Those after the image. One that is computed may be anything but a number.
    arguments: Sequence[Any]

    def interpolate(self, dtype: np.dtype) -> Interpolate | None:
        """None if it is no resize, or if its scale factors are computed."""
        if self.op not in RESIZES:
            return None
        (mode, dimensions, antialias), rest = RESIZES[self.op], list(self.arguments[1:])
        corners = bool(rest) and mode != "area" and not mode.startswith("nearest") and bool(rest.pop(0))
        # One overload takes a list of factors, and the other each by itself.
        factors = [
            x for x in (rest[0] if rest and isinstance(rest[0], list | tuple) else rest) if x is not None
        ]
        if len(factors) not in (0, dimensions) or not all(
            type(x) in (int, float) and 0 < x < MAX_DIM for x in factors
        ):
            return None
        return Interpolate(mode, dtype, corners, antialias, tuple(map(float, factors)) or None, dimensions)

    def warp(self) -> ImageOp[Spec]:
        _, mode, padding, corners = self.arguments
        return grid_sample_op(
            ("bilinear", "nearest", "bicubic")[mode],
            ("zeros", "border", "reflection")[padding],
            bool(corners),
        )

    def regions(self) -> ImageOp[Spec]:
        _, scale, _, _, ratio, aligned = self.arguments
        return roi_align_op(float(scale), int(ratio), bool(aligned))

    def is_plain_pool(self, lengths: Sequence[object]) -> bool:
        """Whether it is an adaptive pool whose windows tile the input, as any runtime's pooling has them."""
        return "adaptive" in self.op and all(
            type(m) is int and (m == 1 or (type(n) is int and m > 0 and n % m == 0))
            for n, m in zip(lengths, self.arguments[0], strict=True)
        )


def read_fx_node(text: str) -> tuple[str, list[Any]] | None:
    """The target and the arguments in a printed FX node. Another node's result is `...`."""
    if not (call := _FX_CALL.search(text[:_LONGEST_FX_NODE])):
        return None
    try:
        return call[1], list(ast.literal_eval(re.sub(r"%\w+", "...", call[2])))
    except (SyntaxError, TypeError, ValueError, MemoryError, RecursionError):
        return None

"""One reading of a node, which can be held against it and written in its place."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.onnx.warps import turns_ties
from halfpixel._formats.onnx.sites import Site
from halfpixel._graph.builder import Builder
from halfpixel._graph.image.onnx_emitter import emit_op
from halfpixel._graph.values import constant_of
from halfpixel._sampling.crops import BoxCropSpec
from halfpixel._sampling.ops import ImageOp, LocatedOp
from halfpixel._sampling.spec import Spec
from halfpixel._sampling.warps import WarpSpec


class Intent(ABC):
    @abstractmethod
    def located(self, site: Site) -> LocatedOp:
        """In its framework's words, at the model's sizes."""

    @abstractmethod
    def fault(self, site: Site) -> str | None:
        """How the node's result in onnxruntime is not this one."""

    @abstractmethod
    def write(self, builder: Builder, name: str, *operands: ir.Value) -> ir.Value:
        """From the site's operands."""


@dataclass(frozen=True)
class Readings:
    """What a file still says of a node's source. The first intent takes the node at its word."""

    intents: Sequence[Intent] = ()
    # Names the readings, where the file does not say which is right.
    doubt: str | None = None


@dataclass(frozen=True)
class OpIntent(Intent):
    """An op that is given no size to work out: a warp, a crop of boxes, or the pooling of regions."""

    op: ImageOp[Spec]

    def located(self, site: Site) -> LocatedOp:
        return replace(site.located, op=self.op)

    def fault(self, site: Site) -> str | None:
        meant = self.op.spec
        if isinstance(meant, WarpSpec) and meant.picks_pixels:
            is_wrong = turns_ties(meant, site.located.input_sides, constant_of(site.operands[1]))
            return (
                "it takes the other pixel for some positions that lie right between two" if is_wrong else None
            )
        if isinstance(meant, BoxCropSpec):
            ties = "a tie is rounded down, " * meant.nearest
            return (
                f"for some boxes {ties}a sample on the image's edge swaps a pixel for the extrapolation "
                "value, and a crop as large as the image ignores its box"
            )
        return None

    def write(self, builder: Builder, name: str, *operands: ir.Value) -> ir.Value:
        image, *others = operands
        if isinstance(self.op.spec, BoxCropSpec):
            others[1:] = (builder.cast(value, np.int32) for value in others[1:])
            others[0] = builder.cast(others[0], np.float32)
        result = emit_op(builder, name, self.op, image, *others)
        return builder.cast(result, np.float16) if image.dtype == ir.DataType.FLOAT16 else result

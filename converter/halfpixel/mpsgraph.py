"""MPSGraph's calls, for `halfpixel.describe`."""

from halfpixel.frontends.calls.mpsgraph import resize, resizeBilinear, resizeNearest
from halfpixel.frontends.calls.mpsgraph_slices import sliceTensor

__all__ = ["resize", "resizeBilinear", "resizeNearest", "sliceTensor"]

"""MPSGraph's calls, for `halfpixel.describe`."""

from halfpixel._formats.descriptions.mpsgraph import resize, resizeBilinear, resizeNearest
from halfpixel._formats.descriptions.mpsgraph_slices import sliceTensor

__all__ = ["resize", "resizeBilinear", "resizeNearest", "sliceTensor"]

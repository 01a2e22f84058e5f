"""MPSGraph's calls, for `halfpixel.describe`."""

from halfpixel.frontends.calls.mpsgraph import resize

__all__ = ["resize"]

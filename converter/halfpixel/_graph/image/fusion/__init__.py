"""Joins a resize of ours and the nodes around it into one call, which the native library runs as one kernel.

The call's function holds those very nodes, so without the library, and for `verify`, nothing changes.
"""

from halfpixel._graph.image.fusion.chains import fuse_resizes, unfused

__all__ = ["fuse_resizes", "unfused"]

"""To take over an op, write one function here and mark it with `takes_over`."""

from halfpixel.frontends.tensorflow.ops import arithmetic, colors, decoding, resize, selection

__all__ = ["arithmetic", "colors", "crop", "decoding", "resize", "selection"]

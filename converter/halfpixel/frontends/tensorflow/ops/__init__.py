"""To take over an op, write one function here and mark it with `takes_over`."""

from halfpixel.frontends.tensorflow.ops import decoding, resize

__all__ = ["decoding", "resize"]

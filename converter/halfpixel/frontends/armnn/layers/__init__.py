"""The handlers of Arm NN's layers, by family. They read a descriptor's fields by slot."""

from halfpixel.frontends.armnn.layers import arithmetic, convolutions, movement, pooling, resize

__all__ = ["arithmetic", "convolutions", "movement", "pooling", "resize"]

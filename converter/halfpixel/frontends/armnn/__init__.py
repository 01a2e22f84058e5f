"""Arm NN's .armnn files, of releases 20.08 to 23.08."""

from halfpixel.frontends.armnn.translation import build

__all__ = ["build"]

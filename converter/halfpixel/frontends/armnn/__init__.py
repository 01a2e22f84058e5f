"""Arm NN's .armnn files, of releases 20.08 to 23.08."""

from halfpixel.frontends.armnn.building import build

__all__ = ["build"]

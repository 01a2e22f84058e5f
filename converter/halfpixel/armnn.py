"""Arm NN's calls, for `halfpixel.describe`."""

from halfpixel.frontends.calls.arm_parameters import Quantization
from halfpixel.frontends.calls.armnn import Resize, ResizeBilinear

__all__ = ["Quantization", "Resize", "ResizeBilinear"]

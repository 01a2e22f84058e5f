"""Arm NN's calls, for `halfpixel.describe`."""

from halfpixel.dialects.arm_tensors import Quantization
from halfpixel.frontends.calls.armnn import Resize, ResizeBilinear

__all__ = ["Quantization", "Resize", "ResizeBilinear"]

"""Arm NN's calls, for `halfpixel.describe`."""

from halfpixel._dialects.arm_tensors import Quantization
from halfpixel._formats.descriptions.armnn import Resize, ResizeBilinear

__all__ = ["Quantization", "Resize", "ResizeBilinear"]

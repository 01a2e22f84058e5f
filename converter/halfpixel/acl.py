"""The Arm Compute Library's calls, for `halfpixel.describe`."""

from halfpixel._dialects.arm_tensors import Quantization
from halfpixel._formats.descriptions.acl import NECropKernel, NECropResize, NEScale

__all__ = ["NECropKernel", "NECropResize", "NEScale", "Quantization"]

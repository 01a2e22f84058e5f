"""The Arm Compute Library's calls, for `halfpixel.describe`."""

from halfpixel.dialects.arm_tensors import Quantization
from halfpixel.frontends.calls.acl import NECropKernel, NECropResize, NEScale

__all__ = ["NECropKernel", "NECropResize", "NEScale", "Quantization"]

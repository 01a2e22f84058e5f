"""The Arm Compute Library's calls, for `halfpixel.describe`."""

from halfpixel.frontends.calls.acl import NECropKernel, NECropResize, NEScale
from halfpixel.frontends.calls.arm_parameters import Quantization

__all__ = ["NECropKernel", "NECropResize", "NEScale", "Quantization"]

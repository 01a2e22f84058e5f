"""Every framework that can be translated to."""

from halfpixel.exporters.calls.arm import ACL, ArmNN
from halfpixel.exporters.calls.mpsgraph import MPSGraph
from halfpixel.exporters.calls.onnx import Onnx
from halfpixel.exporters.calls.target import CallWriter
from halfpixel.exporters.calls.tensorflow import TensorFlow, TFLite
from halfpixel.exporters.calls.training import OpenCV, Pillow, PyTorch

TARGETS: dict[str, CallWriter] = {
    target.name: target
    for target in (Onnx(), TensorFlow(), TFLite(), ArmNN(), ACL(), MPSGraph(), PyTorch(), OpenCV(), Pillow())
}

"""Every framework that can be translated to."""

from halfpixel._translate.targets.arm import ACL, ArmNN
from halfpixel._translate.targets.coreml import CoreML
from halfpixel._translate.targets.mpsgraph import MPSGraph
from halfpixel._translate.targets.onnx import Onnx
from halfpixel._translate.targets.tensorflow import TensorFlow, TFLite
from halfpixel._translate.targets.training import OpenCV, Pillow, PyTorch
from halfpixel._translate.writer import CallWriter

TARGETS: dict[str, CallWriter] = {
    target.name: target
    for target in (
        Onnx(),
        TensorFlow(),
        TFLite(),
        ArmNN(),
        ACL(),
        MPSGraph(),
        PyTorch(),
        OpenCV(),
        Pillow(),
        CoreML(),
    )
}

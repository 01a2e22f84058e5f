"""The frameworks that a description may name. Each has a module here, with a `FRAMEWORK`."""

from dataclasses import replace
from functools import cache
from importlib import import_module

from halfpixel._formats.descriptions.call import Framework
from halfpixel._formats.descriptions.glue import GLUE
from halfpixel._formats.descriptions.loaders import LOADERS

# Name, and its further spellings.
FRAMEWORKS: dict[str, tuple[str, ...]] = {
    "onnx": ("onnxruntime", "ort"),
    "tensorflow": ("tf",),
    "tflite": ("litert", "TensorFlowLite"),
    "mpsgraph": ("mps",),
    "pytorch": ("torch",),
    "opencv": ("cv2", "cv"),
    "pillow": ("pil",),
    "torchvision": ("torchvision.transforms",),
    "armnn": ("Arm NN",),
    "acl": ("arm_compute", "Arm Compute Library", "ComputeLibrary"),
    "coreml": ("Core ML", "MIL", "coremltools"),
}
# Calls that are made of steps, which in turn use these frameworks' resizes.
_COMPOSITES = {"opencv": "opencv_steps", "pillow": "pillow_steps"}


@cache
def load(name: str) -> Framework:
    framework: Framework = import_module(f"{__package__}.{name}").FRAMEWORK
    composites = import_module(f"{__package__}.{_COMPOSITES[name]}").CALLS if name in _COMPOSITES else ()
    return replace(framework, calls=(*framework.calls, *composites, *LOADERS.get(name, ()), *GLUE))

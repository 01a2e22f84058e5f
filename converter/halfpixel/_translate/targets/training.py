"""The libraries that models are trained with: PyTorch, OpenCV and Pillow."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, get_args

import numpy as np

from halfpixel._dialects import opencv, pillow, pytorch
from halfpixel._sampling.ops import ImageOp
from halfpixel._shapes import Shape
from halfpixel._translate.source_resize import SourceResize, lengths
from halfpixel._translate.writer import (
    RESULT,
    CallStep,
    CallWriter,
    Caveat,
    Op,
    listed,
    operands,
    python_call,
)


class PyTorch(CallWriter):
    name, title, layout = "pytorch", "PyTorch", "NCHW"

    def plain_ops(self, task: SourceResize, dtype: np.dtype) -> Iterator[Op]:
        # Its antialiasing gives wrong pixels for an output one pixel wide.
        is_narrow = any(lengths(columns)[1] == 1 for _, columns in task.samples)
        ops = super().plain_ops(task, dtype)
        return (op for op in ops if not (is_narrow and op.settings.get("antialias")))

    def fitted_ops(self, task: SourceResize, dtype: np.dtype) -> Iterator[Op]:
        for factors in task.factors(lambda length, factor: int(length * factor)):
            for op in self.plain_ops(task, dtype):
                corners, antialias = (bool(op.settings.get(key)) for key in ("align_corners", "antialias"))
                yield from pytorch.Interpolate(
                    str(op.settings["mode"]), dtype, corners, antialias, factors
                ).ops()

    def size_keys(self, op: ImageOp[Any], shape: Shape, size: tuple[int, int]) -> dict[str, Any]:
        return {} if "scale_factor" in op.settings else {"size": list(size)}

    def code(self, steps: Sequence[CallStep], input_shape: Shape) -> str:
        lines = (f"{RESULT} = {self._expression(step, operand)}" for step, operand in operands(steps))
        return "\n".join(["import torch", "", *lines])

    def _expression(self, step: CallStep, image: str) -> str:
        if step.op == "Transpose":
            return f"{image}.permute({listed(step.keys['perm'])})"
        if step.op == "Slice":
            return image + step.subscript()
        if step.op == "Cast" and step.dtype.kind in "iu":
            real = step.rescaled(f"{image}.float()")
            return f"{real}.round().clamp({listed(step.limits)}).to(torch.{step.dtype})"
        if step.op == "Cast":
            return f"{image}.to(torch.{step.dtype})"
        size = [f"size=({listed(step.size)})"] if "size" in step.keys else []
        keys = {key: value for key, value in step.keys.items() if key != "size"}
        return python_call("torch.nn.functional.interpolate", image, *size, **keys)


class _NumPyLibrary(CallWriter):
    """A library that resizes one picture, between NumPy's own casts and transposes."""

    layout = "NHWC"
    imports: ClassVar[str]
    current_version: ClassVar[str]
    # Where a version's rule did not begin with its first release.
    releases: ClassVar[Mapping[object, str]] = {}

    def caveat(self, task: SourceResize, op: Op) -> Caveat | None:
        version = op.settings.get("version", self.current_version)
        caveat = Caveat(f"It needs {self.title} {self.releases.get(version, version)}.", is_condition=True)
        return None if version == self.current_version else caveat

    def code(self, steps: Sequence[CallStep], input_shape: Shape) -> str:
        definitions, lines = [], []
        for step, image in operands(steps):
            if step.op == "Transpose":
                value = f"{image}.transpose({listed(step.keys['perm'])})"
            elif step.op == "Slice":
                value = image + step.subscript()
            elif step.op == "Cast" and step.dtype.kind in "iu":
                real = step.rescaled(f"{image}.astype(np.float32)")
                value = f"np.rint({real}).clip({listed(step.limits)}).astype(np.{step.dtype})"
            elif step.op == "Cast":
                value = f"{image}.astype(np.{step.dtype})"
            else:
                definitions = ["def resize(picture):", *(f"    {line}" for line in self._body(step)), ""]
                value = f"np.stack([resize(picture) for picture in {image}])"
            lines.append(f"{RESULT} = {value}")
        return "\n".join([self.imports, "", *definitions, *lines])

    @abstractmethod
    def _body(self, step: CallStep) -> list[str]:
        """Of a function from one HWC picture to its result."""


class OpenCV(_NumPyLibrary):
    name, title, imports = "opencv", "OpenCV", "import cv2\nimport numpy as np"
    current_version = get_args(opencv.Version)[0]

    def fitted_ops(self, task: SourceResize, dtype: np.dtype) -> Iterator[Op]:
        for factors in task.factors(lambda length, factor: round(length * factor)):
            for name in dict.fromkeys(
                str(op.settings["interpolation"]) for op in self.plain_ops(task, dtype)
            ):
                yield from opencv.resize_ops(name, dtype, factors)

    def size_keys(self, op: ImageOp[Any], shape: Shape, size: tuple[int, int]) -> dict[str, Any]:
        return {} if "fx" in op.settings else {"dsize": [size[1], size[0]]}

    def _body(self, step: CallStep) -> list[str]:
        keys = step.keys
        size = (
            f"None, fx={keys['fx']}, fy={keys['fy']}" if "fx" in keys else f"({listed(reversed(step.size))})"
        )
        call = f"cv2.resize({{}}, {size}, interpolation=cv2.INTER_{keys['interpolation']})"
        if step.shape[3] in (1, 2, 3, 4):
            return [f"return np.atleast_3d({call.format('picture')})"]
        # Some of its methods take four channels at most.
        return [f"return np.dstack([{call.format('plane')} for plane in picture.transpose(2, 0, 1)])"]


class Pillow(_NumPyLibrary):
    name, title, imports = "pillow", "Pillow", "import numpy as np\nfrom PIL import Image"
    current_version = get_args(pillow.Version)[0]
    releases: ClassVar[Mapping[object, str]] = {"12": "12, from 12.2 on"}

    def size_keys(self, op: ImageOp[Any], shape: Shape, size: tuple[int, int]) -> dict[str, Any]:
        return {"size": [size[1], size[0]]}

    def plain_ops(self, task: SourceResize, dtype: np.dtype) -> Iterator[Op]:
        # A uint8 picture of two or four channels has an alpha channel, which Pillow treats apart.
        may_have_alpha = dtype == np.uint8 and task.shape[task.layout.index("C")] in (None, 2, 4)
        ops = super().plain_ops(task, dtype)
        return (op for op in ops if not may_have_alpha or op.settings["resample"] == "NEAREST")

    def _body(self, step: CallStep) -> list[str]:
        call = f".resize(({listed(reversed(step.size))}), Image.Resampling.{step.keys['resample']})"
        if step.shape[3] == 3 and step.dtype == np.uint8:
            return [f"return np.asarray(Image.fromarray(picture){call})"]
        return [f"return np.dstack([Image.fromarray(plane){call} for plane in picture.transpose(2, 0, 1)])"]

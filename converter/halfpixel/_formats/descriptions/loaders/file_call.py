"""What the calls that read a file share."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import onnx_ir as ir

from halfpixel._formats.descriptions.call import Call, CallSite
from halfpixel._graph.image.onnx_emitter import emit_op
from halfpixel._graph.values import dtype_of
from halfpixel._sampling.ops import ImageOp
from halfpixel._sampling.spec import Spec


class FileCall(Call):
    operands = ("file",)
    reads_file: ClassVar[bool] = True

    @abstractmethod
    def image_op(self, site: CallSite) -> ImageOp[Spec]: ...

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        (file,) = inputs
        if dtype_of(file) != np.uint8 or len(site.shape(file)) != 1:
            raise site.invalid("it reads a file's bytes, so its input must be uint8 with the shape [null]")
        return emit_op(site.builder, site.name, self.image_op(site), file)

"""Pillow's Image.open, ImageOps.exif_transpose and Image.convert. In a row, they are one op."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import onnx_ir as ir
from PIL import Image, ImageOps

from halfpixel._dialects.loaders import Mode, open_op
from halfpixel._dialects.pillow import GRAY_WEIGHTS
from halfpixel._formats.descriptions.call import Call, CallSite
from halfpixel._formats.descriptions.loaders.file_call import FileCall
from halfpixel._formats.descriptions.steps.channels import Graying, Picking
from halfpixel._graph.image.decoding import withdraw_report
from halfpixel._graph.image.onnx_emitter import emit_op
from halfpixel._report import OpReport
from halfpixel._runtime.input_files.images import as_picture
from halfpixel._sampling.ops import ImageOp
from halfpixel._sampling.spec import Spec

_OPENED = "halfpixel.opened"
_CHANNELS = {"L": 1, "RGB": 3, "RGBA": 4}


@dataclass(frozen=True)
class _Opened:
    """How a tensor came from its file. The tensor carries this, so that the next call can do more at once."""

    file: ir.Value
    report: OpReport
    mode: str | None = None
    exif_transpose: bool = False
    convert_first: bool = False

    def written_instead_of(self, image: ir.Value, site: CallSite) -> ir.Value:
        withdraw_report(site.builder, image, self.report)
        op = open_op(self.mode, self.exif_transpose, self.convert_first)
        result = emit_op(site.builder, site.name, op, self.file)
        result.meta[_OPENED] = replace(self, report=site.builder.reports[-1])
        return result


@dataclass(frozen=True, kw_only=True)
class open(FileCall):
    """A file as uint8 HWC, with the values of `np.asarray(Image.open(file))`."""

    def image_op(self, site: CallSite) -> ImageOp[Spec]:
        return open_op()

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        image = super().emit(site, inputs)
        image.meta[_OPENED] = _Opened(inputs[0], site.builder.reports[-1])
        return image

    def run(self, image: np.ndarray) -> Image.Image:
        return Image.open(io.BytesIO(image.tobytes()))


@dataclass(frozen=True, kw_only=True)
class exif_transpose(Call):
    """Turns an opened file upright."""

    takes_pillow_image = True

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        (image,) = inputs
        opened: _Opened | None = image.meta.get(_OPENED)
        if opened is None:
            raise site.unsupported(
                "its input is mere pixels, and only the file says how they are turned",
                "Read the file with 'open', and put this call right after that or after its 'convert'",
            )
        if opened.exif_transpose:
            return image
        turned = replace(opened, exif_transpose=True, convert_first=opened.mode is not None)
        return turned.written_instead_of(image, site)

    def run(self, image: Image.Image) -> Image.Image:
        return ImageOps.exif_transpose(image)


@dataclass(frozen=True, kw_only=True)
class convert(Call):
    """Converts an opened file, or uint8 pixels with their channels last: L, LA, RGB or RGBA."""

    takes_pillow_image = True
    null_keys = dict.fromkeys(("matrix", "dither", "palette", "colors"), "Only 'mode' converts")

    mode: Mode

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        (image,) = inputs
        opened: _Opened | None = image.meta.get(_OPENED)
        if opened is not None and opened.mode is None:
            return replace(opened, mode=self.mode).written_instead_of(image, site)
        site.check_dtype("image", image, ["uint8"])
        shape = site.shape(image)
        channels = 1 if len(shape) == 2 else shape[-1] if len(shape) in (3, 4) else 0
        if channels is None:
            raise site.unsupported(
                "the mode of its image is not known",
                "Put this call right after 'open', or state the input's number of channels",
            )
        if channels not in (1, 2, 3, 4):
            raise site.invalid("its image must be HW, HWC or NHWC, with 1 to 4 channels")
        if channels == _CHANNELS[self.mode]:
            return image
        if opened is not None and self.mode == "RGBA":
            raise site.unsupported(
                "Pillow carries a file's transparent colour through the convert before",
                "Convert to RGBA first",
            )
        pixels = site.builder.op("Unsqueeze", image, [2]) if len(shape) == 2 else image
        layout = "NHWC"[-max(len(shape), 3) :]
        if self.mode == "L" and channels >= 3:
            return Graying(GRAY_WEIGHTS, layout).emit(site, [pixels])
        picks = [*(range(3) if channels >= 3 else [0] * 3), None if channels % 2 else channels - 1]
        return Picking(picks[: _CHANNELS[self.mode]], layout, [channels]).emit(site, [pixels])

    def run(self, image: Image.Image | np.ndarray) -> Image.Image | np.ndarray:
        if isinstance(image, Image.Image):
            return image.convert(self.mode)
        if image.ndim == 4:
            return np.stack([np.asarray(self.run(each)) for each in image])
        result = np.asarray(as_picture(image).convert(self.mode))
        return result if image.ndim == 2 else np.atleast_3d(result)

"""What a decode op accepts and returns. docs/decoding.md gives each format's pixels."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import numpy.typing as npt

from halfpixel import _limits as limits
from halfpixel._sampling.spec import Family, KernelCall, OpInputs, Role, Spec
from halfpixel._shapes import Shape

# The channel counts that each format decodes to. 0 asks for the file's own.
CHANNELS = {"png": (0, 1, 3, 4), "jpeg": (0, 1, 3), "gif": (0, 3), "bmp": (0, 3, 4), "webp": (0, 3, 4)}


class Frames(StrEnum):
    SINGLE = "single"  # HWC, and an animation is an error
    FIRST = "first"  # HWC
    ALL = "all"  # NHWC
    BY_FORMAT = "by_format"  # NHWC for GIF and WebP, HWC for the rest


@dataclass(frozen=True)
class JpegOptions:
    accurate_dct: bool = False
    fancy_upsampling: bool = True
    # Each dimension is divided by this and rounded up.
    shrink: int = 1
    recover_truncated: bool = False
    # The share of its rows that a truncated file must have.
    min_fraction: float = 1.0


@dataclass(frozen=True)
class DecodeSpec(Spec):
    picks_pixels = True
    family = Family.DECODE

    formats: tuple[str, ...]
    channels: int = 0
    dtype: str = "uint8"
    frames: Frames = Frames.SINGLE
    jpeg: JpegOptions = JpegOptions()
    # A second input, [top, left, height, width], says which part of a JPEG to decode.
    windowed: bool = False

    @property
    def roles(self) -> tuple[Role, ...]:
        return (Role.WINDOW,) if self.windowed else ()

    def describe(self) -> str:
        return f"decodes {', '.join(self.formats)} to {self.channels or 'its own'} channels of {self.dtype}"

    def output_dtype(self, input_dtype: npt.DTypeLike) -> np.dtype:
        return np.dtype(self.dtype)

    def output_shape(self, shape: Shape, size: Shape, boxes: int | None) -> Shape | None:
        """None when the rank depends on the file."""
        image = (*size, self.channels or None)
        if self.frames is Frames.ALL:
            return (None, *image)
        may_move = any(kind in self.formats and self.channels in CHANNELS[kind] for kind in ("gif", "webp"))
        return None if self.frames is Frames.BY_FORMAT and may_move else image

    def kernel_call(self, inputs: OpInputs) -> KernelCall:
        attributes = {
            "formats": ",".join(self.formats),
            "channels": self.channels,
            "frames": str(self.frames),
            "jpeg_dct": "accurate" if self.jpeg.accurate_dct else "fast",
            "jpeg_fancy_upsampling": int(self.jpeg.fancy_upsampling),
            "jpeg_shrink": self.jpeg.shrink,
            "jpeg_recover_truncated": int(self.jpeg.recover_truncated),
            "jpeg_min_fraction": float(self.jpeg.min_fraction),
            "max_pixels": limits.MAX_DECODED_PIXELS,
            "max_frames": limits.MAX_DECODED_FRAMES,
            "max_bytes": limits.MAX_DECODED_BYTES,
        }
        op_type = "DecodeWindow" if self.windowed else f"Decode{self.dtype.capitalize()}"
        return KernelCall(op_type, tuple(inputs.operands[role] for role in self.roles), attributes)


class Colors(StrEnum):
    STORED = "stored"  # whatever the loader makes of the file
    GRAY = "gray"
    RGB = "rgb"
    BGR = "bgr"
    RGBA = "rgba"

    @property
    def channels(self) -> int | None:
        return {"stored": None, "gray": 1}.get(self, len(self))


class Orienting(StrEnum):
    IGNORE = "ignore"
    APPLY = "apply"
    # Pillow forgives some damaged EXIF data only in the image that it opened, and not in a converted copy.
    APPLY_TO_COPY = "apply_to_copy"


@dataclass(frozen=True)
class LoadSpec(Spec):
    """A file's first image, as uint8 HWC, by the rules of one library's loader."""

    picks_pixels = True
    family = Family.DECODE

    loader: str
    colors: Colors
    orienting: Orienting = Orienting.IGNORE
    max_pixels: int = limits.MAX_DECODED_PIXELS

    @property
    def roles(self) -> tuple[Role, ...]:
        return ()

    def describe(self) -> str:
        turning = "ignores" if self.orienting is Orienting.IGNORE else "applies"
        return f"decodes jpeg, png, webp, bmp, gif to {self.colors} channels, and {turning} the orientation"

    def output_dtype(self, input_dtype: npt.DTypeLike) -> np.dtype:
        return np.dtype(np.uint8)

    def output_shape(self, shape: Shape, size: Shape, boxes: int | None) -> Shape:
        return (None, None, self.colors.channels)

    def kernel_call(self, inputs: OpInputs) -> KernelCall:
        attributes = {
            "loader": self.loader,
            "colors": str(self.colors),
            "orientation": str(self.orienting),
            "max_pixels": self.max_pixels,
            "max_bytes": limits.MAX_DECODED_BYTES,
        }
        return KernelCall("LoadImage", (), attributes)

"""What a decode op accepts and returns. docs/decoding.md gives each format's pixels."""

from dataclasses import dataclass
from enum import StrEnum

# The channel counts that each format decodes to. 0 asks for the file's own.
CHANNELS = {"png": (0, 1, 3, 4), "jpeg": (0, 1, 3), "gif": (0, 3), "bmp": (0, 3, 4)}


class Frames(StrEnum):
    SINGLE = "single"  # HWC, and an animation is an error
    FIRST = "first"  # HWC
    ALL = "all"  # NHWC
    BY_FORMAT = "by_format"  # NHWC for GIF, HWC for the rest


@dataclass(frozen=True)
class JpegOptions:
    accurate_dct: bool = False
    fancy_upsampling: bool = True
    # Each side is divided by this and rounded up.
    shrink: int = 1
    recover_truncated: bool = False
    # The share of its rows that a truncated file must have.
    min_fraction: float = 1.0


@dataclass(frozen=True)
class DecodeSpec:
    formats: tuple[str, ...]
    channels: int = 0
    dtype: str = "uint8"
    frames: Frames = Frames.SINGLE
    jpeg: JpegOptions = JpegOptions()
    # A second input, [top, left, height, width], says which part of a JPEG to decode.
    windowed: bool = False

    def output_shape(
        self, height: int | None = None, width: int | None = None
    ) -> tuple[int | None, ...] | None:
        """None when the rank depends on the file."""
        image = (height, width, self.channels or None)
        if self.frames is Frames.ALL:
            return (None, *image)
        may_be_gif = "gif" in self.formats and self.channels in CHANNELS["gif"]
        return None if self.frames is Frames.BY_FORMAT and may_be_gif else image

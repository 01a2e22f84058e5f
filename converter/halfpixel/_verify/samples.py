"""Makes up inputs: seeded, valid where the source shows what is valid, and sharp enough to show a shift."""

import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from halfpixel._limits import MAX_TENSOR_BYTES
from halfpixel._runtime.envelopes import wrapped
from halfpixel._runtime.input_files.images import ImageLayout, default_levels, stored
from halfpixel._runtime.tensors import ValueInfo
from halfpixel._sampling.spec import Role
from halfpixel._verify.photos import photograph
from halfpixel.errors import RunError


@dataclass(frozen=True)
class _Choice:
    """Values for what a model leaves dynamic."""

    batch: int
    height: int
    width: int
    # For an input that is an output size.
    size: tuple[int, int]
    file_format: str
    channels: int = 3
    # Black and white in a float input, where they are not 0 and 1.
    levels: tuple[float, float] | None = None


# Awkward sizes first. A network with skip connections, many strides or a fixed pad needs the later ones.
_CHOICES = (
    _Choice(1, 74, 106, (47, 131), "JPEG"),
    _Choice(2, 64, 96, (103, 38), "PNG"),
    _Choice(1, 224, 224, (64, 96), "JPEG"),
    _Choice(1, 256, 384, (224, 224), "GIF"),
    _Choice(1, 512, 512, (32, 32), "BMP"),
    _Choice(1, 8, 8, (1, 1), "PNG"),
    _Choice(1, 74, 106, (47, 131), "JPEG", channels=1),
    _Choice(1, 64, 96, (103, 38), "PNG", channels=1),
    # For a source that makes nothing of values from 0 to 1.
    _Choice(1, 64, 96, (103, 38), "PNG", levels=(0, 255)),
    _Choice(1, 224, 224, (64, 96), "JPEG", levels=(-2, 2)),
)
_BOXES = 5
# A larger one is tiled, and a smaller one cut out.
_PHOTOGRAPH_SIDES = (32, 512)
_LARGEST_SIZE_INPUT = 5


def made_up_feeds(
    inputs: Sequence[ValueInfo], roles: Sequence[Role | None], levels: tuple[float, float] | None, seed: int
) -> Iterator[list[np.ndarray]]:
    """A few feeds to try. The second holds white noise, and the others photographs."""
    roles = [role or _guessed_role(info, inputs) for info, role in zip(inputs, roles, strict=True)]
    for turn, choice in enumerate(_CHOICES):
        rng = np.random.default_rng([seed, turn])
        maker = _Maker(inputs, roles, choice, rng, levels, is_noise=turn == 1)
        yield [maker.value(info, role) for info, role in zip(inputs, roles, strict=True)]


def _guessed_role(info: ValueInfo, inputs: Sequence[ValueInfo]) -> Role | None:
    """From the shape alone, for an input that reaches its op through arithmetic or control flow."""
    if _holds_boxes(info, inputs):
        return Role.BOXES
    if info.dtype not in (np.int32, np.int64) or info.shape is None or len(info.shape) > 1:
        return None
    if any(_holds_boxes(other, inputs) and (other.shape or ())[:1] == info.shape for other in inputs):
        return Role.BOX_INDICES
    is_short = all(isinstance(dim, int) and dim <= _LARGEST_SIZE_INPUT for dim in info.shape)
    return Role.SIZE if is_short else Role.BOX_INDICES


def _holds_boxes(info: ValueInfo, inputs: Sequence[ValueInfo]) -> bool:
    """Four floats a row, or rows of a dynamic length beside a list of indices."""
    if info.dtype != np.float32 or info.shape is None or len(info.shape) != 2:
        return False
    has_indices = any(other.dtype == np.int32 and other.shape == info.shape[:1] for other in inputs)
    return info.shape[1] == 4 or (info.shape[1] is None and has_indices)


class _Maker:
    def __init__(
        self,
        inputs: Sequence[ValueInfo],
        roles: Sequence[Role | None],
        choice: _Choice,
        rng: np.random.Generator,
        levels: tuple[float, float] | None,
        is_noise: bool,
    ) -> None:
        self._inputs, self._roles = inputs, roles
        self._choice, self._rng, self._levels, self._is_noise = choice, rng, levels, is_noise
        leading = [(role, info.shape[0]) for info, role in zip(inputs, roles, strict=True) if info.shape]
        fixed = [(role, dim) for role, dim in leading if isinstance(dim, int)]
        self._boxes = next((dim for role, dim in fixed if role in (Role.BOXES, Role.BOX_INDICES)), _BOXES)
        batches = [info.shape[0] for info in inputs if info.shape and len(info.shape) == 4]
        self._batch = min((dim for dim in batches if isinstance(dim, int)), default=choice.batch)

    def value(self, info: ValueInfo, role: Role | None) -> np.ndarray:
        dtype, rng, choice = info.dtype, self._rng, self._choice
        if dtype is None or (dtype.kind in "OSUc" and not info.encoded_image):
            raise RunError(f"no value can be made up for input {info.name!r}; give one in a file")
        if info.encoded_image:
            return self._files(info)
        match role:
            case Role.SIZE:
                return self._size(_shape(info, [2])).astype(dtype)
            case Role.WINDOW:
                return np.resize([3, 5, choice.height // 2, choice.width // 2], _shape(info, [4])).astype(
                    dtype
                )
            case Role.SCALE:
                return rng.uniform(0.5, 2, _shape(info, [2])).astype(dtype)
            case Role.MATRICES:
                shape, spread = _shape(info, [self._batch, 8]), [0.3, 0.3, 3, 0.3, 0.3, 3, 1e-3, 1e-3]
                tilt = rng.uniform(-1, 1, shape) * np.resize(spread, shape)
                return np.asarray(np.resize([1, 0, 0, 0, 1, 0, 0, 0], shape) + tilt, dtype)
            case Role.OFFSETS:
                return rng.uniform(-0.2, 1.2, _shape(info, [self._batch, 2])).astype(dtype)
            case Role.BOX_INDICES:
                return rng.integers(0, max(self._batch, 1), _shape(info, [self._boxes])).astype(dtype)
            case Role.BOXES:
                shape = _shape(info, [self._boxes, 4])
                return np.asarray(rng.uniform(-0.05, 0.45, shape) + np.resize([0, 0, 0.6, 0.6], shape), dtype)
        if info.shape == () and dtype.kind == "f" and "size" in info.name.lower():
            # A detector's smallest object, in pixels. A fraction of one would have it enlarge without end.
            return np.array(min(choice.height, choice.width) / 3, dtype)
        return self._tensor(info, dtype)

    def _tensor(self, info: ValueInfo, dtype: np.dtype) -> np.ndarray:
        axes, shape = self._laid_out(info)
        rank = len(shape)
        if math.prod(shape) * 8 > MAX_TENSOR_BYTES:
            raise RunError(f"input {info.name!r} is too large to make up; give one in a file")
        if "H" in axes and "W" in axes and rank <= 4 and not self._is_noise:
            dims = {"N": 1, "C": 1} | dict(zip(axes, shape, strict=True))
            unit = ImageLayout(axes).arranged(_scene(self._rng, *(dims[axis] for axis in "NHWC")))
        else:
            unit = np.asarray(self._rng.random(shape))
        # An integer that is no image may be an index, for which 0 and 1 are the safest.
        may_index = rank < 2 or (rank == 2 and dtype in (np.int32, np.int64))
        levels = (0, 1) if may_index else self._levels or default_levels(dtype)
        if dtype.kind == "f" and not self._levels:
            levels = self._choice.levels or levels
        return stored(unit, dtype, levels)

    def _laid_out(self, info: ValueInfo) -> tuple[str, list[int]]:
        """What each axis is taken for, and its length."""
        layout, rank = ImageLayout.of(info.shape), 4 if info.shape is None else len(info.shape)
        axes = layout.axes if layout else ("N" * (rank - 3) + "HWC" if rank > 2 else "N" * rank)
        if rank == 2 and any(len(other.shape or ()) > 2 for other in self._inputs):
            axes = "NC"
        choice = self._choice
        dims = {"N": self._batch, "H": choice.height, "W": choice.width, "C": choice.channels}
        if rank == 1 and Role.BOXES in self._roles:
            # A list beside boxes holds their scores or classes.
            dims["N"] = self._boxes
        return axes, _shape(info, [dims[axis] for axis in axes])

    def _size(self, shape: list[int]) -> np.ndarray:
        """A height and a width, within an image's other dimensions if it lists them all."""
        images = [self._laid_out(info) for info in self._inputs if info.shape and [len(info.shape)] == shape]
        for axes, dims in images:
            if "H" in axes and "W" in axes:
                dims[axes.index("H")], dims[axes.index("W")] = self._choice.size
                return np.array(dims)
        return np.resize(self._choice.size, shape)

    def _files(self, info: ValueInfo) -> np.ndarray:
        if info.dtype == np.uint8:
            return np.frombuffer(self._file(info), np.uint8)
        shape = _shape(info, [self._batch, 1][: len(info.shape or ())])
        return np.array([self._file(info) for _ in range(math.prod(shape))], object).reshape(shape)

    def _file(self, info: ValueInfo) -> bytes:
        choice, file = self._choice, io.BytesIO()
        # TensorFlow takes a WebP only with its own channels.
        has_alpha = info._takes_webp and choice.file_format == "PNG"
        unit = _scene(self._rng, 1, choice.height, choice.width, 3 + has_alpha)[0]
        pixels = Image.fromarray(stored(unit, np.dtype(np.uint8), (0, 255)))
        pixels.save(file, "WEBP" if info._takes_webp else choice.file_format)
        return wrapped(file.getvalue(), info._envelopes)


def _shape(info: ValueInfo, defaults: Sequence[int]) -> list[int]:
    if info.shape is None:
        return list(defaults)
    padded = ([1] * len(info.shape) + list(defaults))[len(defaults) :]
    return [dim if isinstance(dim, int) else other for dim, other in zip(info.shape, padded, strict=True)]


def _scene(rng: np.random.Generator, batch: int, height: int, width: int, channels: int) -> np.ndarray:
    """NHWC between 0 and 1: a photograph with strong light and colour, and grain that shows a shift."""
    sides = [int(np.clip(length, *_PHOTOGRAPH_SIDES)) for length in (height, width)]
    pixels = photograph(sides[0], sides[1], int(rng.integers(2**32))).astype(np.float32)
    pixels += (pixels - pixels.mean(-1, keepdims=True)) * rng.uniform(0, 1.5)
    low, high = np.quantile(pixels[::4, ::4], [0.01, 0.99])
    # Further images and channels are other parts of it.
    image, row, column, channel = np.ogrid[:batch, :height, :width, :channels]
    tiled = pixels[(row + 17 * image) % sides[0], (column + 13 * (channel // 3)) % sides[1], channel % 3]
    grain = rng.random(tiled.shape, np.float32)
    return np.asarray(0.92 * ((tiled - low) / (high - low)).clip(0, 1) + 0.08 * grain, np.float32)

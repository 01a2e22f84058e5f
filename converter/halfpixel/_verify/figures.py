"""The pictures and plots of the HTML report, as markup that needs no other file."""

import base64
import io
import math

import numpy as np

from halfpixel._runtime.input_files.images import ImageLayout, as_picture
from halfpixel._verify.judging import differences, finite_values
from halfpixel._verify.results import Strip

_LONGEST_DIM = 448
_MOST_ELONGATED = 64
# From no difference to the largest.
_HEAT = np.array([(16, 18, 28), (120, 28, 109), (237, 105, 37), (252, 240, 160)])
_WIDTH, _LEFT, _ROW, _TOP, _BOTTOM = 480, 58, 19, 6, 40
_MOST_TICKS = 10


def pictures(expected: np.ndarray, actual: np.ndarray, tolerance: float, channels_last: bool) -> str:
    """Source, converted and difference, or nothing if the tensors are not images."""
    layout = ImageLayout.of(expected.shape)
    axes = "NHWC"[-expected.ndim :] if channels_last or layout is None else layout.axes
    if expected.ndim not in (3, 4) or actual.ndim != expected.ndim or not expected.size or not actual.size:
        return ""
    source, model = map(ImageLayout(axes).as_nhwc, (expected, actual))
    if expected.dtype.kind in "OSU" or max(source.shape[1:3]) > _MOST_ELONGATED * min(source.shape[1:3]):
        return ""
    shared = tuple(slice(min(pair)) for pair in zip(source.shape, model.shape, strict=True))
    gaps = differences(model[shared], source[shared])
    # The image of the batch that differs most, and its channel that does if they are not colours.
    worst, channel = np.unravel_index(gaps.max(axis=(1, 2)).argmax(), gaps.shape[::3])
    channels = slice(3) if source.shape[3] in (3, 4) and model.shape[3] >= 3 else slice(channel, channel + 1)
    which = f", channel {channel}" if source.shape[3] not in (1, 3, 4) else ""
    values = finite_values(source[worst, ..., channels])
    low, span = (values.min(), np.ptp(values) or 1) if values.size else (0, 1)
    largest = float(gaps[worst].max())
    # A difference that is allowed stays dark.
    top = max(finite_values(gaps[worst]).max(initial=0), 4 * tolerance) or 1
    heat = np.stack(
        [np.interp(_shrunk(gaps[worst].max(axis=2)), np.linspace(0, top, 4), c) for c in _HEAT.T], -1
    )
    figures = [
        _figure(255 * (side[worst, ..., channels].astype(float) - low) / span, name, f"{_size(side)}{which}")
        for name, side in (("Source", source), ("Converted", model))
    ]
    difference = _figure(heat, "Difference", f"up to {largest:.3g}" if largest else "none")
    return f'<div class="pictures">{"".join(figures)}{difference}</div>'


def strip_plot(strip: Strip) -> str:
    """One line for each output pixel, over the input's pixels."""
    count, cells = strip.weights.shape
    cell, bottom = (_WIDTH - _LEFT - 8) / cells, _TOP + count * _ROW

    def across(position: float) -> float:
        return float(_LEFT + np.clip(position - strip.first_pixel + 0.5, 0, cells) * cell)

    parts = []
    for line, output in enumerate(strip.outputs):
        top, middle = _TOP + line * _ROW, _TOP + (line + 0.5) * _ROW
        strongest = np.abs(strip.weights[line]).max() or 1
        parts.append(
            f'<rect class="lane" x="{_LEFT}" y="{top + 1}" width="{cells * cell:.1f}" height="{_ROW - 2}"/>'
        )
        parts += [
            f'<rect class="weight" x="{_LEFT + pixel * cell:.1f}" y="{top + 1}" width="{cell:.1f}" '
            f'height="{_ROW - 2}" opacity="{0.45 * abs(strip.weights[line, pixel]) / strongest:.2f}"/>'
            for pixel in np.flatnonzero(strip.weights[line])
        ]
        source, model = across(strip.source[line]), across(strip.model[line])
        parts += [
            f'<text x="{_LEFT - 8}" y="{middle + 4}" text-anchor="end">{output}</text>',
            f'<path class="gap" d="M{source:.1f} {middle}H{model:.1f}"/>',
            f'<circle class="source" cx="{source:.1f}" cy="{middle}" r="5.5"/>',
            f'<path class="model" d="M{model:.1f} {middle - 4.5}l4.5 4.5-4.5 4.5-4.5-4.5z"/>',
        ]
    for pixel in range(strip.first_pixel, strip.first_pixel + cells, math.ceil(cells / _MOST_TICKS)):
        parts += [
            f'<path class="tick" d="M{across(pixel):.1f} {bottom}v4"/>',
            f'<text x="{across(pixel):.1f}" y="{bottom + 16}">{pixel}</text>',
        ]
    parts += [
        f'<text x="{(_LEFT + _WIDTH) / 2}" y="{bottom + 33}">input {strip.axis}</text>',
        f'<text transform="translate(12 {bottom / 2})rotate(-90)">output {strip.axis}</text>',
    ]
    label = f"Where the source and the converted model sample the input's {strip.axis}s"
    frame = f'viewBox="0 0 {_WIDTH} {bottom + _BOTTOM}" text-anchor="middle"'
    return f'<svg {frame} role="img" aria-label="{label}">{"".join(parts)}</svg>'


def _size(images: np.ndarray) -> str:
    return f"{images.shape[1]} &times; {images.shape[2]}"


def _shrunk(gaps: np.ndarray) -> np.ndarray:
    """Each block's largest value, so that one wrong row of a large image still shows."""
    stride = math.ceil(max(gaps.shape) / _LONGEST_DIM)
    for axis in (0, 1):
        gaps = np.maximum.reduceat(gaps, np.arange(0, gaps.shape[axis], stride), axis)
    return gaps


def _figure(pixels: np.ndarray, name: str, detail: str) -> str:
    levels = np.rint(np.nan_to_num(pixels).clip(0, 255)).astype(np.uint8)
    image = as_picture(levels)
    image.thumbnail((_LONGEST_DIM, _LONGEST_DIM))
    file = io.BytesIO()
    image.save(file, "PNG")
    data = base64.b64encode(file.getvalue()).decode()
    return (
        f'<figure><img alt="{name}" src="data:image/png;base64,{data}">'
        f"<figcaption><b>{name}</b> {detail}</figcaption></figure>"
    )

"""Measures what a resize node does along one axis, with images that vary along that axis alone."""

from dataclasses import dataclass

import numpy as np

from halfpixel._identify.predictions import PaddedTaps
from halfpixel._runtime.tapping import Isolated
from halfpixel._sampling.grids import Axis
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.samplers import Sampler
from halfpixel._verify.results import Strip

# Signals lie between 0 and this, which every element type holds.
PEAK = 127
_STRIP_OUTPUTS = 8


@dataclass(frozen=True)
class AxisProbe:
    """One axis of one resize: the source's rule for it, and the model's answer to noise."""

    # "row" or "column".
    line: str
    sampler: Sampler
    axis: Axis
    signal: np.ndarray
    response: np.ndarray

    def predicted(self, sampler: Sampler) -> np.ndarray:
        return PaddedTaps.of(sampler, self.axis).resample(self.signal[None]).ravel()


def probe_axes(spec: ResizeSpec, alone: Isolated, image: np.ndarray, expected: np.ndarray) -> list[AxisProbe]:
    probes = []
    for axis, line, sampler in ((1, "row", spec.rows), (2, "column", spec.columns)):
        # Neighbours always differ, so that a pixel shows where it came from.
        steps = np.random.default_rng(axis).integers(PEAK // 6, PEAK - PEAK // 6, image.shape[axis])
        signal = np.cumsum(steps) % (PEAK + 1.0)
        lengths = Axis.of(image.shape[axis], expected.shape[axis])
        probes.append(AxisProbe(line, sampler, lengths, signal, _response(alone, image, axis, signal)))
    return probes


def sampling_strips(
    spec: ResizeSpec, alone: Isolated, image: np.ndarray, expected: np.ndarray
) -> tuple[Strip, ...]:
    """For each axis, a few output pixels around the one where source and model differ most."""
    strips = []
    for axis, probe in enumerate(probe_axes(spec, alone, image, expected), start=1):
        wanted = probe.predicted(probe.sampler)
        count = min(len(wanted), len(probe.response))
        gaps = np.abs(wanted[:count] - probe.response[:count])
        first = max(0, min(int(np.argmax(gaps * (gaps > 1))) - _STRIP_OUTPUTS // 2, count - _STRIP_OUTPUTS))
        strips.append(_strip(probe, range(first, min(first + _STRIP_OUTPUTS, count)), alone, image, axis))
    return tuple(strips)


def _strip(probe: AxisProbe, outputs: range, alone: Isolated, image: np.ndarray, axis: int) -> Strip:
    taps, length = probe.sampler.taps(probe.axis), image.shape[axis]
    indices, weights = taps.indices.numpy()[outputs].clip(0, length - 1), taps.divided_weights()[outputs]
    margin = 2 + length // len(probe.response)
    low, high = max(int(indices.min()) - margin, 0), min(int(indices.max()) + margin, length - 1)
    table = np.zeros((len(outputs), high - low + 1))
    np.add.at(table, (np.arange(len(outputs))[:, None], indices - low), weights)
    # A resized ramp holds each output's centre of weight. A steep one does so in 8 bits too.
    slope = PEAK // (high - low) if 0 < high - low <= PEAK else PEAK / max(high - low, 1)
    ramp = (np.arange(length).clip(low, high) - low) * slope
    measured = _response(alone, image, axis, ramp)[outputs] / slope
    return Strip(probe.line, outputs, low + table @ np.arange(table.shape[1]), low + measured, low, table)


def _response(alone: Isolated, image: np.ndarray, axis: int, signal: np.ndarray) -> np.ndarray:
    line = signal.reshape([-1 if each == axis else 1 for each in range(4)])
    dtype = alone.site.image.dtype
    result = alone(np.broadcast_to(line if dtype.kind == "f" else np.rint(line), image.shape).astype(dtype))
    lines = np.moveaxis(result[0, :, :, 0], axis - 1, 1)
    return np.asarray(lines[len(lines) // 2], np.float64)

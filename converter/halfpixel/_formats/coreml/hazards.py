"""Where Apple's converters are known to write another op than their source had. The file is the truth."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from halfpixel._formats.coreml.package import Package
from halfpixel._formats.coreml.stages import described, stages_of
from halfpixel._report import Hazard
from halfpixel._sampling.grids import Alignment, InverseFactorGrid
from halfpixel._sampling.ops import LocatedOp
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.samplers import Nearest

_KIND = "coremltools"
_SOURCE_KEY = "com.github.apple.coremltools.source"
_LAYERS = ("Upsample", "ResizeBilinear")
_TILES = (
    "Keras 3's nearest UpSampling2D becomes tile and reshape. This model has a tile, which keeps those "
    "pixels, and is not listed as an image op."
)


def origin(package: Package) -> str:
    """The framework that the file says it came from: torch, tensorflow, or nothing."""
    stated = package.model.description.metadata.userDefined.get(_SOURCE_KEY, "")
    return next((name for name in ("torch", "tensorflow") if name in stated.lower()), "")


def model_notes(package: Package, function: str | None) -> list[str]:
    stages = stages_of(package.model, *described(package, function), package)
    ops = (op for stage in stages if stage.network for op in stage.network.operations)
    has_tile = any(op.type == "tile" if hasattr(op, "type") else op.HasField("tile") for op in ops)
    return [_TILES] * (has_tile and origin(package) == "tensorflow")


def op_hazards(at: LocatedOp, source: str) -> Iterator[Hazard]:
    spec = at.op.spec
    if not isinstance(spec, ResizeSpec):
        return
    factors = [at.op.settings.get(f"scale_factor_{side}") for side in ("height", "width")]
    ratios = [
        m / n if n and m else factor for (n, m), factor in zip(at.sampled_lengths, factors, strict=True)
    ]
    # An unknown ratio may be any.
    shrinks = [not isinstance(ratio, float) or ratio < 1 for ratio in ratios]
    is_fractional = any(not isinstance(ratio, float) or ratio % 1 for ratio in ratios)
    if spec.picks_pixels:
        if source != "tensorflow" and _misses_factor(at, spec, factors):
            yield Hazard(
                _KIND,
                "Its factor does not give a whole size. PyTorch's nearest then steps by 1 / factor, and "
                "Core ML by input / output, so other pixels are taken. Resize by size in the source.",
            )
        return
    if source != "torch" and all(shrinks):
        yield Hazard(
            _KIND,
            "coremltools writes TensorFlow's nearest as this bilinear resize, if it shrinks both sides.",
        )
    elif at.op.op_type in _LAYERS and is_fractional and spec.rows.grid.plain_alignment is Alignment.CORNERS:
        yield Hazard(
            _KIND,
            "In a NeuralNetwork, coremltools writes a nearest resize as this bilinear one, unless it "
            "enlarges by whole factors. If the source's was nearest, save an ML Program.",
        )
    if source != "tensorflow" and any(shrinks):
        yield Hazard(
            _KIND,
            "coremltools drops PyTorch's antialias=True without an error. This resize does not antialias.",
        )


def _misses_factor(at: LocatedOp, spec: ResizeSpec, factors: list[object]) -> bool:
    if not (axes := at.known_axes):
        return any(isinstance(factor, float) and factor % 1 for factor in factors)
    for sampler, axis, factor, (n, m) in zip(spec.samplers, axes, factors, at.sampled_lengths, strict=True):
        # A size is written as (m + 0.0001) / n.
        if (
            isinstance(factor, float)
            and isinstance(sampler, Nearest)
            and abs((n or 0) * factor - (m or 0)) > 0.01
        ):
            meant = replace(sampler, grid=InverseFactorGrid(Alignment.ORIGIN, factor))
            if not np.array_equal(meant.indices(axis).numpy(), sampler.indices(axis).numpy()):
                return True
    return False

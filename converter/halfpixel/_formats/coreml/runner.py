"""A Core ML model as the source of a verification: on a Mac, Core ML itself. That path has not been run."""

import json
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np
from PIL import Image

from halfpixel._formats.coreml.building import LABELS_KEY
from halfpixel._formats.coreml.package import MANIFEST
from halfpixel._formats.options import Options
from halfpixel._formats.source import Source
from halfpixel._formats.stand_in import StandInRunner
from halfpixel._runtime.child import ChildRunner
from halfpixel._runtime.runner import REFERENCE, Arrays, SourceInfo
from halfpixel._runtime.tensors import ValueInfo
from halfpixel._shapes import as_shape, merged_shape

# Apple's own tests expect the processors to differ, so the report names the ones that ran.
VARIANTS = {f"Core ML (compute units {units})": units for units in ("CPU_ONLY", "ALL")}
_NO_DEVICE = "Core ML runs only on a Mac. Elsewhere, give verify the model's source, a twin or a recording."


class ReferenceRunner(StandInRunner):
    def describe(self) -> SourceInfo:
        info = super().describe()
        is_half = any(each._coreml and each._coreml.float16 for each in info.inputs)
        lineages = tuple(
            replace(lineage, rounded=is_half, unit=1 if output.dtype == np.uint8 else None)
            for lineage, output in zip(info.lineages, self._session.outputs, strict=True)
        )
        return replace(info, lineages=lineages, notes=(_NO_DEVICE,))


class DeviceRunner(ReferenceRunner):
    """Single image ops still run in NumPy."""

    def __init__(self, source: Source, options: Options) -> None:
        super().__init__(source, options)
        assert source.path is not None
        # Core ML opens a package by its folder alone.
        path = next((x for x in list(source.path.parents)[2:3] if (x / MANIFEST).is_file()), source.path)
        labels = json.loads(self.metadata.get(LABELS_KEY, "{}"))
        recipe = str(path), options.signature, super().describe(), labels
        self._device = ChildRunner("Core ML", Predictor, *recipe)

    def describe(self) -> SourceInfo:
        info = super().describe()
        inputs = tuple(
            replace(x, shape=merged_shape(as_shape(x.shape or ()), tuple(x._coreml.default_shape)))
            if x._coreml
            else x
            for x in info.inputs
        )
        return replace(info, inputs=inputs, variants=tuple(VARIANTS), notes=(), can_be_exact=False)

    def run(self, feed: Arrays, variant: str) -> list[np.ndarray]:
        ours = super().run(feed, REFERENCE)
        if variant == REFERENCE:
            return ours
        # Core ML adds axes of length 1, an alpha channel, and wider types.
        theirs = (
            given[..., : own.shape[-1]] if own.dtype == np.uint8 and given.ndim == 3 else given
            for given, own in zip(self._device.run(feed, variant), ours, strict=True)
        )
        return [
            given.astype(own.dtype).reshape(own.shape if given.size == own.size else given.shape)
            for given, own in zip(theirs, ours, strict=True)
        ]

    def close(self) -> None:
        self._device.close()


class Predictor:
    """The child's side."""

    def __init__(
        self, path: str, function: str | None, info: SourceInfo, labels: dict[str, list[Any]]
    ) -> None:
        self._path, self._function, self._info, self._labels = path, function, info, labels
        self._models: dict[str, Any] = {}

    def run(self, feed: Arrays, variant: str) -> list[np.ndarray]:
        if variant not in self._models:
            coremltools = import_module("coremltools")
            units = coremltools.ComputeUnit[VARIANTS[variant]]
            self._models[variant] = coremltools.models.MLModel(
                self._path, compute_units=units, function_name=self._function
            )
        given = {
            info.name: _feature(info, array) for info, array in zip(self._info.inputs, feed, strict=True)
        }
        results = self._models[variant].predict(given)
        return [_array(results[name], self._labels.get(name, ())) for name in self._info.output_names]


def _feature(info: ValueInfo, array: np.ndarray) -> object:
    if info._coreml and info._coreml.colors:
        return Image.fromarray(array[..., 0] if array.shape[-1] == 1 else array)
    return array if array.ndim else array.item()


def _array(result: Any, labels: Sequence[Any]) -> np.ndarray:
    return np.array([result[label] for label in labels] if isinstance(result, dict) else result)

"""Runs a description in the library that it names, where that is installed."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from halfpixel._formats.descriptions import frameworks
from halfpixel._formats.descriptions.description import read
from halfpixel._formats.descriptions.glue import Cast
from halfpixel._formats.options import Options
from halfpixel._formats.source import Source
from halfpixel._formats.stand_in import StandInRunner
from halfpixel._runtime.flow import Lineage
from halfpixel._runtime.runner import REFERENCE, Arrays, SourceInfo
from halfpixel.errors import RunError


class DescriptionRunner(StandInRunner):
    """Our own reference still runs single ops, and whatever the library cannot."""

    def __init__(self, source: Source, options: Options) -> None:
        super().__init__(source, options)
        self._description = read(source)
        self._library = frameworks.load(self._description.framework).library

    def describe(self) -> SourceInfo:
        info = super().describe()
        info = replace(info, lineages=tuple(map(self._rescaled, info.output_names, info.lineages)))
        if self._library is None:
            return info
        try:
            name = f"{self._library.name} {self._library.version()}"
        except ImportError:
            return replace(info, notes=(f"Install {self._library.name} to compare the model with it.",))
        can_be_exact = not any(report.op.inexact_because for report in self._reports)
        return replace(info, variants=(name, REFERENCE), can_be_exact=can_be_exact)

    def run(self, feed: Arrays, variant: str) -> list[np.ndarray]:
        if variant == REFERENCE:
            return super().run(feed, variant)
        if self._as_installed and not all(
            map(np.array_equal, super().run(feed, REFERENCE), self._as_installed.run(feed, REFERENCE))
        ):
            raise RunError(f"{variant} gives other pixels here than the version that the description states")
        tensors = {each.name: array for each, array in zip(self._description.inputs, feed, strict=True)}
        for call in self._description.calls:
            try:
                tensors[call.output] = call.run(*(tensors[name] for name in call.inputs))
            except Exception as error:  # each library has errors of its own
                raise RunError(f"{variant} failed: {' '.join(str(error).split())}") from error
        return [tensors[name] for name in self._description.outputs]

    @cached_property
    def _as_installed(self) -> StandInRunner | None:
        """The description with the installed version's rules, if it states others."""
        assert self._library is not None
        settings = self._library.settings(self._library.version())
        if settings == self._description.settings:
            return None
        described = replace(self._description, settings=settings).to_dict()
        return StandInRunner(self._source.format.source(described), self._options)

    def _rescaled(self, output: str, lineage: Lineage) -> Lineage:
        """A Cast that scales an integer image scales its steps."""
        calls, scales = {call.output: call for call in self._description.calls}, []
        while call := calls.get(output):
            if isinstance(call, Cast):
                scales.append(abs(call.scale))
                if np.dtype(call.dtype).kind in "iu":
                    break
            output = call.inputs[0]
        return replace(
            lineage, unit=lineage.unit and lineage.unit * math.prod(scales[: None if call is None else -1])
        )

"""Runs a description in the libraries that it names, where those are installed."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from halfpixel._formats.descriptions import frameworks
from halfpixel._formats.descriptions.building import Resolved, resolve, write_calls
from halfpixel._formats.descriptions.call import Composite, Library, Link
from halfpixel._formats.descriptions.description import Description, Entry
from halfpixel._formats.descriptions.glue import GLUE
from halfpixel._formats.options import Options
from halfpixel._formats.source import Source
from halfpixel._formats.stand_in import StandInRunner
from halfpixel._graph.builder import Builder
from halfpixel._graph.values import dtype_of
from halfpixel._runtime.flow import Lineage
from halfpixel._runtime.runner import REFERENCE, Arrays, SourceInfo, Stage
from halfpixel._spelling import shortened
from halfpixel.errors import RunError

# Normalising rounds too, so two values that are one step apart may end a little further apart.
_STEP_MARGIN = 1.001


class DescriptionRunner(StandInRunner):
    """`source` holds a Description. Our own reference runs single ops, and what the libraries cannot."""

    def __init__(self, source: Source, options: Options) -> None:
        super().__init__(source, options)
        assert isinstance(source.content, Description)
        self._description = source.content
        self._calls, _ = resolve(self._description)
        self._links = {link.output: link for call in self._calls for link in call.links}
        self._libraries = [_library(entry) for entry in self._description.entries if _needs_library(entry)]

    def describe(self) -> SourceInfo:
        info = super().describe()
        info = replace(info, lineages=tuple(map(self._lineage, info.output_names, info.lineages)))
        is_pipeline = self._description.is_pipeline
        if not self._libraries or any(
            not x or (x.only_for_pipelines and not is_pipeline) for x in self._libraries
        ):
            return info
        if missing := [each.name for each, version in self._versions.items() if version is None]:
            return replace(info, notes=(f"Install {' and '.join(missing)} to compare the model with it.",))
        name = " and ".join(f"{each.name} {version}" for each, version in self._versions.items())
        return replace(info, variants=(name, REFERENCE), can_be_exact=not info.inexact_ops)

    def run(self, feed: Arrays, variant: str) -> list[np.ndarray]:
        if variant == REFERENCE:
            return super().run(feed, variant)
        if self._as_installed and not all(
            map(np.array_equal, super().run(feed, REFERENCE), self._as_installed.run(feed, REFERENCE))
        ):
            raise RunError(
                f"{variant} gives other pixels here than the version that the description means. "
                "State the installed one there, or install the other"
            )
        tensors = self._tensors(feed)
        try:
            for call in self._calls:
                _run_call(call, tensors)
        except Exception as error:  # each library has errors of its own
            raise RunError(f"{variant} failed: {shortened(str(error)) or repr(error)}") from error
        return [_array(tensors[name]) for name in self._description.outputs]

    def stages(self, feed: Arrays) -> list[Stage]:
        tensors, (lineage, *_) = self._tensors(feed), super().describe().lineages
        links = list(self._path(self._description.outputs[0]))[::-1]
        try:
            for link in links:
                _run_link(link, tensors)
        except Exception as error:
            raise RunError(f"the steps cannot be run one by one: {error!r}") from error
        # A loader's calls become one op.
        fused = {link.inputs[0] for link in links if link.step.takes_pillow_image}
        return [
            Stage(
                link.output, str(link.step), _array(tensors[link.output]), self._lineage(link.output, lineage)
            )
            for link in links
            if link.output not in fused
        ]

    def _tensors(self, feed: Arrays) -> dict[str, Any]:
        return {each.name: array for each, array in zip(self._description.inputs, feed, strict=True)}

    @cached_property
    def _dtypes(self) -> dict[str, np.dtype]:
        tensors = write_calls(self._description, Builder(), self._options)
        return {name: dtype_of(value) for name, value in tensors.items()}

    @cached_property
    def _versions(self) -> dict[Library, str | None]:
        return {library: library.version() for library in self._libraries if library}

    @cached_property
    def _as_installed(self) -> StandInRunner | None:
        """The description with the installed versions' rules, if it states others."""

        def installed(entry: Entry) -> Entry:
            library = _library(entry)
            version = self._versions.get(library) if library else None
            return (
                replace(entry, settings=library.settings(version))
                if library and library.settings and version
                else entry
            )

        entries = tuple(map(installed, self._description.entries))
        if [each.settings for each in entries] == [each.settings for each in self._description.entries]:
            return None
        return StandInRunner(
            self._source.format.source(replace(self._description, entries=entries)), self._options
        )

    def _path(self, output: str) -> Iterator[Link]:
        """The steps that lead to a tensor, the last first."""
        while link := self._links.get(output):
            yield link
            output = link.inputs[0]

    def _lineage(self, output: str, whole: Lineage) -> Lineage:
        """Steps that scale an integer image scale its unit."""
        unit, gain, is_exact = None, 1.0, True
        interpolating = {op.name for op in self._interpolating}
        for link in list(self._path(output))[::-1]:
            unit = unit and unit * link.step.gain * (1 if link.step.gain == 1 else _STEP_MARGIN)
            gain *= link.step.gain
            is_exact &= link.output not in interpolating
            if not is_exact and self._dtypes[link.output].kind in "iu":
                unit = np.ceil(unit or 1)
        return replace(whole, unit=unit and float(unit), gain=gain)


def _library(entry: Entry) -> Library | None:
    return entry.call.library or frameworks.load(entry.framework).library


def _needs_library(entry: Entry) -> bool:
    return type(entry.call) not in GLUE and not entry.call.is_ours


def _run_call(call: Resolved, tensors: dict[str, Any]) -> None:
    whole = call.entry.call
    if isinstance(whole, Composite) and (
        results := whole.live(_array(tensors[whole.inputs[0]]), call.context)
    ):
        tensors.update(zip(whole.outputs, results, strict=True))
        return
    for link in call.links:
        _run_link(link, tensors)


def _run_link(link: Link, tensors: dict[str, Any]) -> None:
    image, *others = (tensors[name] for name in link.inputs)
    tensors[link.output] = link.step.run(image if link.step.takes_pillow_image else _array(image), *others)


def _array(image: Any) -> np.ndarray:
    """A gray Pillow image keeps its channel axis, as our loaders give it."""
    return image if isinstance(image, np.ndarray) else np.atleast_3d(image)

"""Core ML's files, and coremltools' live models, as a source."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from halfpixel._formats.options import Options
from halfpixel._formats.source import Format, InputTraits, Source
from halfpixel._graph.builder import Builder
from halfpixel._report import Hazard
from halfpixel._runtime.runner import Runner
from halfpixel._sampling.ops import LocatedOp

# A package's and a compiled model's, whatever the folder is called.
_MARKS = ("Data/com.apple.CoreML", "coremldata.bin")


class CoreMLFormat(Format):
    name, suffixes, accepted_options = "Core ML model", (".mlmodel",), ("signature",)
    unjudged_because = None if sys.platform == "darwin" else "Core ML runs only on a Mac"

    def sniff(self, given: object, head: bytes) -> Source | None:
        is_folder = (
            isinstance(given, Path)
            and not head
            and (
                given.suffix.lower() in (".mlpackage", ".mlmodelc")
                or any((given / x).exists() for x in _MARKS)
            )
        )
        full_name = getattr(getattr(type(given), "DESCRIPTOR", None), "full_name", None)
        is_live = type(given).__name__ == "MLModel" or full_name == "CoreML.Specification.Model"
        return self.source(given) if is_folder or is_live else super().sniff(given, head)

    def build(self, source: Source, builder: Builder, options: Options) -> None:
        from halfpixel._formats.coreml.building import build
        from halfpixel._formats.coreml.package import Package

        build(Package.of(source), builder, options)

    def input_traits(self, source: Source, options: Options) -> Iterator[InputTraits]:
        from halfpixel._formats.coreml.features import Feature
        from halfpixel._formats.coreml.package import Package
        from halfpixel._formats.coreml.stages import described

        for feature in map(Feature.of, described(Package.of(source), options.signature)[0].input):
            if feature.default is None:
                yield InputTraits(channels_first=not feature.colors, scales_pixels=bool(feature.colors))

    def judge_ops(
        self, source: Source, options: Options, ops: Sequence[LocatedOp]
    ) -> tuple[Sequence[Sequence[Hazard]], Sequence[str]]:
        from halfpixel._formats.coreml.hazards import model_notes, op_hazards, origin
        from halfpixel._formats.coreml.package import Package

        package = Package.of(source)
        return [list(op_hazards(at, origin(package))) for at in ops], model_notes(package, options.signature)

    def runner(self, source: Source, options: Options, exact: bool) -> Runner:
        from halfpixel._formats.coreml.runner import DeviceRunner, ReferenceRunner

        has_device = not self.unjudged_because and source.path is not None
        return (DeviceRunner if has_device else ReferenceRunner)(source, options)

"""Call descriptions and pipelines as a source, alone or in front of a model."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import onnx_ir as ir

from halfpixel._formats.descriptions.building import build
from halfpixel._formats.descriptions.call import Call
from halfpixel._formats.descriptions.description import Description
from halfpixel._formats.options import Options
from halfpixel._formats.pipelines.reading import CONFIG_FILES, is_processor, read_pipeline
from halfpixel._formats.pipelines.transforms import is_transform
from halfpixel._formats.source import Format, Source
from halfpixel._graph.builder import Builder
from halfpixel._report import Report
from halfpixel._runtime.runner import Runner

if TYPE_CHECKING:
    from halfpixel._formats.pipelines.joining import Joint


class DescriptionFormat(Format):
    name, suffixes, only_image_ops = "call description", (".json",), True
    accepted_options = ("decode", "backend")

    def sniff(self, given: object, head: bytes) -> Source | None:
        is_folder = isinstance(given, Path) and not head and any((given / x).is_file() for x in CONFIG_FILES)
        is_object = (
            isinstance(given, Mapping | Call | Description) or is_processor(given) or is_transform(given)
        )
        return self.source(given) if is_folder or is_object else super().sniff(given, head)

    def build(self, source: Source, builder: Builder, options: Options) -> None:
        build(read_pipeline(source.path or source.content, options), builder, options)

    def to_tflite(self, source: Source, options: Options, exact: bool) -> tuple[bytes, Report]:
        from halfpixel._formats.tflite.writing.prepending import pipeline_builder, standalone

        if not read_pipeline(source.path or source.content, options).is_pipeline:
            return super().to_tflite(source, options, exact)
        return standalone(source.build(pipeline_builder(options.target), options))

    def runner(self, source: Source, options: Options, exact: bool) -> Runner:
        from halfpixel._formats.descriptions.runner import DescriptionRunner

        return DescriptionRunner(self.source(read_pipeline(source.path or source.content, options)), options)


class JoinedFormat(Format):
    """Its source's content is the model's source, and the pipeline as it was given."""

    name = "model with its pipeline"

    def to_onnx(self, source: Source, options: Options, exact: bool) -> tuple[ir.Model, Report]:
        return _joint(source, options).to_onnx(exact)

    def to_tflite(self, source: Source, options: Options, exact: bool) -> tuple[bytes, Report]:
        return _joint(source, options).to_tflite(exact)

    def runner(self, source: Source, options: Options, exact: bool) -> Runner:
        return _joint(source, options).runner(exact)


def joined(model: Source, pipeline: object) -> Source:
    model = replace(model, format=model.format.behind_pipeline())
    pipeline = Path(pipeline) if isinstance(pipeline, str | os.PathLike) else pipeline
    return Source(JoinedFormat(), model.path, (model, pipeline), given_path=model.given_path)


def _joint(source: Source, options: Options) -> "Joint":
    from halfpixel._formats.pipelines.joining import Joint

    assert isinstance(source.content, tuple)
    model, pipeline = source.content
    # The converted model's inputs are the pipeline's.
    model = replace(model, converted=source.converted and replace(source.converted, inputs=()))
    return Joint.of(model, read_pipeline(pipeline, options), DescriptionFormat(), options)

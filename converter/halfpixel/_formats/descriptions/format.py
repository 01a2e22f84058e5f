"""Call descriptions as a source."""

from collections.abc import Mapping

from halfpixel._formats.descriptions.call import Call
from halfpixel._formats.descriptions.description import build
from halfpixel._formats.options import Options
from halfpixel._formats.source import Format, Source
from halfpixel._graph.builder import Builder
from halfpixel._runtime.runner import Runner


class DescriptionFormat(Format):
    name, suffixes, only_image_ops = "call description", (".json",), True

    def sniff(self, given: object, head: bytes) -> Source | None:
        return self.source(given) if isinstance(given, Mapping | Call) else super().sniff(given, head)

    def build(self, source: Source, builder: Builder, options: Options) -> None:
        build(source, builder, options)

    def runner(self, source: Source, options: Options, exact: bool) -> Runner:
        from halfpixel._formats.descriptions.runner import DescriptionRunner

        return DescriptionRunner(source, options)

"""Arm NN's files as a source."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from halfpixel._formats.options import Options
from halfpixel._formats.source import Format, InputTraits, Source
from halfpixel._graph.builder import Builder
from halfpixel.errors import HalfpixelError


class ArmnnFormat(Format):
    name, identifier, suffixes = "Arm NN model", b"ARMN", (".armnn",)

    def sniff(self, given: object, head: bytes) -> Source | None:
        """Arm NN's serializer leaves out its schema's identifier, so only reading may tell."""
        # A FlatBuffers file starts with the offset of its root, which is near. Few others need be read.
        if (source := super().sniff(given, head)) or not head or (isinstance(given, Path) and any(head[1:4])):
            return source
        from halfpixel._formats.armnn.reader import read

        with suppress(HalfpixelError):
            return self.source(given) if read(self.source(given).read()).outputs else None
        return None

    def build(self, source: Source, builder: Builder, options: Options) -> None:
        from halfpixel._formats.armnn.building import build

        build(source.read(), builder, options)

    def input_traits(self, source: Source, options: Options) -> Iterator[InputTraits]:
        from halfpixel._formats.armnn.reader import read

        for (info,) in (layer.outputs for layer in read(source.read()).inputs):
            yield InputTraits(
                (float(info.scales[0]), info.offset) if info.data_type.startswith("Q") else None
            )

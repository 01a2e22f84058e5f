"""TFLite as a source."""

from collections.abc import Iterator

from halfpixel._formats.options import Options
from halfpixel._formats.source import Format, InputTraits, Source
from halfpixel._formats.tflite.session import litert_runner
from halfpixel._graph.builder import Builder
from halfpixel._report import Report
from halfpixel._runtime.runner import Runner


class TfliteFormat(Format):
    name, identifier = "TFLite model", b"TFL3"
    accepted_options = ("signature", "as_armnn", "inputs", "outputs")

    def build(self, source: Source, builder: Builder, options: Options) -> None:
        from halfpixel._formats.tflite.building import build

        data = _read(source, options)
        if disputed := build(data, builder, options):
            from halfpixel._formats.tflite.stale_shapes import confirm

            confirm(data, options, disputed)

    def behind_pipeline(self) -> Format:
        return _TfliteNetwork()

    def input_traits(self, source: Source, options: Options) -> Iterator[InputTraits]:
        from halfpixel._formats.tflite.reader import read

        graph = read(_read(source, options), options.signature)
        for tensor in (graph.tensors[index] for index in graph.inputs):
            pairs = list(zip(tensor.scales.tolist(), tensor.zero_points.tolist() or [0], strict=False))
            yield InputTraits(pairs[0] if pairs else None, channels_first=False)

    def runner(self, source: Source, options: Options, exact: bool) -> Runner | None:
        return None if options.as_armnn else litert_runner(_read(source, options), options, exact)


class _TfliteNetwork(TfliteFormat):
    def to_tflite(self, source: Source, options: Options, exact: bool) -> tuple[bytes, Report]:
        return _read(source, options), Report(())


def _read(source: Source, options: Options) -> bytes:
    from halfpixel._formats.tflite.cutting import cut

    return cut(source.read(), options)

"""TFLite as a source."""

from collections.abc import Iterator

from halfpixel._formats.options import Options
from halfpixel._formats.source import Format, InputTraits, Listing, Source
from halfpixel._formats.tflite.session import litert_runner
from halfpixel._graph.builder import Builder
from halfpixel._report import Report
from halfpixel._runtime.runner import Runner
from halfpixel._sampling.ops import ImageOp, LocatedOp

_WARP = "TransformTensorBilinear"
_WARP_NOTE = "This custom op of MediaPipe's warps the image by a matrix, which halfpixel does not describe."


class TfliteFormat(Format):
    name, identifier, accepted_options = "TFLite model", b"TFL3", ("signature", "as_armnn")

    def build(self, source: Source, builder: Builder, options: Options) -> None:
        from halfpixel._formats.tflite.building import build

        build(source.read(), builder, options)

    def list_ops(self, source: Source, options: Options, use_framework: bool = True) -> Listing:
        from halfpixel._formats.tflite.reader import read

        listing, warp = (
            super().list_ops(source, options),
            ImageOp("tflite", _WARP, {}, None, notes=(_WARP_NOTE,)),
        )
        if not listing.notes:
            return listing
        graph, ops = read(source.read(), options.signature), list(listing.ops)
        for node in graph.operators:
            if node.kind == _WARP and node.inputs and node.inputs[0] is not None and node.outputs:
                image, result = graph.tensors[node.inputs[0]], graph.tensors[node.outputs[0]]
                ops.append(
                    LocatedOp(
                        result.name, warp, image.shape, image.type.lower(), result.shape, result.type.lower()
                    )
                )
        return Listing(tuple(ops), listing.notes)

    def behind_pipeline(self) -> Format:
        return _TfliteNetwork()

    def input_traits(self, source: Source, options: Options) -> Iterator[InputTraits]:
        from halfpixel._formats.tflite.reader import read

        graph = read(source.read(), options.signature)
        for tensor in (graph.tensors[index] for index in graph.inputs):
            pairs = list(zip(tensor.scales.tolist(), tensor.zero_points.tolist() or [0], strict=False))
            yield InputTraits(pairs[0] if pairs else None, channels_first=False)

    def runner(self, source: Source, options: Options, exact: bool) -> Runner | None:
        return None if options.as_armnn else litert_runner(source.read(), options, exact)


class _TfliteNetwork(TfliteFormat):
    def to_tflite(self, source: Source, options: Options, exact: bool) -> tuple[bytes, Report]:
        return source.read(), Report(())

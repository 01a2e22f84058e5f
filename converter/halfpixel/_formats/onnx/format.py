"""ONNX models, whose image ops are listed. Nothing is converted or run."""

import onnx

from halfpixel._formats.options import Options
from halfpixel._formats.source import Format, Listing, Source
from halfpixel._graph.builder import Builder
from halfpixel._runtime.runner import Runner
from halfpixel.errors import InvalidInputError, UnsupportedError


class OnnxFormat(Format):
    name, suffixes = "ONNX model", (".onnx",)

    def sniff(self, given: object, head: bytes) -> Source | None:
        return self.source(given) if isinstance(given, onnx.ModelProto) else super().sniff(given, head)

    def build(self, source: Source, builder: Builder, options: Options) -> None:
        raise UnsupportedError(
            f"{source} is an ONNX model already. Give the model that it was made from, "
            "or a pipeline to put in front of it with --preprocess."
        )

    def behind_pipeline(self) -> Format:
        from halfpixel._formats.onnx.network import OnnxNetwork

        return OnnxNetwork()

    def list_ops(self, source: Source, options: Options, use_framework: bool = True) -> Listing:
        from halfpixel._formats.onnx.listing import list_ops
        from halfpixel._formats.onnx.shapes import load

        return list_ops(load(source, options))

    def runner(self, source: Source, options: Options, exact: bool) -> Runner:
        raise InvalidInputError(
            f"{source} is an ONNX model. Name the source first, then the converted model."
        )

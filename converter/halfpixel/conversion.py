"""halfpixel.convert."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import onnx
import onnx_ir as ir

from halfpixel.errors import InvalidInputError, RunError, UnsupportedError
from halfpixel.frontends.options import Options
from halfpixel.frontends.sources import build, open_source
from halfpixel.graph.builder import Builder
from halfpixel.graph.decoding import reads_files
from halfpixel.graph.finish import finish
from halfpixel.graph.storage import save_model, without_weights
from halfpixel.report import Report
from halfpixel.running import session


@dataclass(frozen=True)
class Conversion:
    """A converted model, and the report on its image ops."""

    model: onnx.ModelProto = field(repr=False)
    report: Report

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model. A failure leaves an earlier file whole. Weights past 2 GB go beside it."""
        if Path(path).suffix.lower() == ".tflite":
            raise InvalidInputError(f"cannot write an ONNX model to {str(path)!r}. Name an .onnx file.")
        save_model(self.model, Path(path))


def convert(
    source: object,
    exact: bool = False,
    *,
    inline: bool = False,
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    signature: str | None = None,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    as_armnn: bool = False,
) -> Conversion:
    """Convert a model to ONNX, or raise a HalfpixelError. The result is not run: `verify` does that.

    Args:
        source: A path, a call description (dict), a tf.function, a concrete function or a Keras model.
        exact: Give the source's very bits in every image op, when run with the native library.
        inline: Expand our ops into standard ones, for runtimes that do not read model-local functions.
        shapes: Input shapes by name, to fix open dimensions. None leaves one open.
        signature: Which signature of a SavedModel or TFLite model to convert.
        inputs: The input tensors of a frozen GraphDef, where they cannot be inferred.
        outputs: Its output tensors, likewise.
        as_armnn: Convert a TFLite model as Arm NN runs it, whose parser drops most resize flags.
    """
    if exact and inline:
        raise InvalidInputError(
            "an inlined model cannot be exact, since no native kernel runs in it. Drop one option."
        )
    builder = Builder(exact=exact)
    build(open_source(source), builder, Options.checked(shapes, signature, inputs, outputs, as_armnn))
    model, report = finish(builder, inline=inline), Report(tuple(builder.reports), reads_files(builder))
    _check_loads(model, report)
    return Conversion(ir.to_proto(model), report)


def _check_loads(model: ir.Model, report: Report) -> None:
    """Valid ONNX may still hold an op and type for which onnxruntime has no kernel."""
    try:
        session(without_weights(model), native=report.needs_library, optimize=False, threads=1)
    except RunError as error:
        raise UnsupportedError(f"the converted model would not run: {error}") from error

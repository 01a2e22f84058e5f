"""halfpixel.convert."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, overload

import onnx

from halfpixel._convert.deploying import check_opset, deployed
from halfpixel._dialects.onnx.runtimes import ONNXRUNTIME, runtime_named
from halfpixel._files import replacing
from halfpixel._formats.options import Options, names_of
from halfpixel._formats.quantization import QuantizationRequest
from halfpixel._formats.table import open_source
from halfpixel._graph.nchw import NchwNames
from halfpixel._graph.storage import save_model
from halfpixel._graph.target import Target
from halfpixel._report import Report
from halfpixel.errors import InvalidInputError


@dataclass(frozen=True)
class Conversion:
    """A converted model, and the report on its image ops."""

    model: onnx.ModelProto = field(repr=False)
    report: Report

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model. A failure leaves an earlier file whole. Weights past 2 GB go beside it."""
        if Path(path).suffix.lower() == ".tflite":
            raise InvalidInputError(
                f'cannot write an ONNX model to {str(path)!r}. Pass to="tflite" to halfpixel.convert, '
                "or name an .onnx file."
            )
        save_model(self.model, Path(path))


@dataclass(frozen=True)
class TfliteConversion:
    """The bytes of a .tflite file, and the report on its image ops."""

    model: bytes = field(repr=False)
    report: Report

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model. A failure leaves an earlier file whole."""
        if Path(path).suffix.lower() == ".onnx":
            raise InvalidInputError(
                f'cannot write a TFLite model to {str(path)!r}. Leave to="tflite" out of halfpixel.convert, '
                "or name a .tflite file."
            )
        with replacing(Path(path)) as file:
            file.write(self.model)


@overload
def convert(
    source: object, exact: bool = ..., *, to: Literal["onnx"] = ..., **options: Any
) -> Conversion: ...
@overload
def convert(
    source: object, exact: bool = ..., *, to: str, **options: Any
) -> Conversion | TfliteConversion: ...
def convert(  # type: ignore[misc]
    source: object,
    exact: bool = False,
    *,
    to: str = "onnx",
    inline: bool = False,
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    signature: str | None = None,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    as_armnn: bool = False,
    preprocess: object = None,
    decode: bool = False,
    backend: str | None = None,
    like: str | None = None,
    runtime: str | None = None,
    opset: int | None = None,
    inputs_as_nchw: Sequence[str] = (),
    outputs_as_nchw: Sequence[str] = (),
    quantize: str | None = None,
    samples: object = None,
    value_range: tuple[float, float] | None = None,
) -> Conversion | TfliteConversion:
    """Convert a model, or raise a HalfpixelError. The result is not run: `verify` does that.

    Args:
        source: A path, a call description (dict), a pipeline, a tf.function, a Keras model, a PyTorch
            module or ExportedProgram, an MLModel, or an ONNX model to repair.
        exact: Give the source's very bits in every image op, when run with the native library.
        to: "onnx", or "tflite" for a TensorFlow or Keras source, and for a TFLite one with `preprocess`.
        inline: Expand our ops into standard ones, for runtimes that do not read model-local functions,
            and for LiteRT without our delegate.
        shapes: Input shapes by name, to fix dynamic dimensions. None leaves one dynamic. A PyTorch module
            needs them, by the names of `forward`'s parameters.
        signature: Which signature of a SavedModel or TFLite model, or function of a Core ML one, to convert.
        inputs: The tensors at which a frozen GraphDef or a TFLite model is to begin.
        outputs: Those at which it is to end.
        as_armnn: Convert a TFLite model as Arm NN runs it, whose parser drops most resize flags.
        preprocess: A pipeline to put in front of the model: a Hugging Face or timm config,
            its dict or folder, a live processor or transform, or a call description.
        decode: The pipeline takes an image file's bytes, and not pixels.
        backend: Which of its two processors a Hugging Face config means: "pillow" or "torchvision".
        like: Whose pixels an ONNX model was meant to give: "pytorch", "tensorflow", "onnx" or "onnxruntime".
            By default, those of its producer.
        runtime: Write only what "openvino" or "opencv" computes correctly. By default "onnxruntime".
        opset: The ONNX opset to write, from 11 on. By default 18, or an ONNX source's own.
        inputs_as_nchw: The channels-last inputs that are to be channels first.
        outputs_as_nchw: And the outputs.
        quantize: For a TensorFlow or Keras source as .tflite: "int8", "float16" or "dynamic".
        samples: For int8, typical inputs: image, .npy and .npz files or folders, an array of them, or any
            iterable of what `Session.run` takes.
        value_range: The values of black and white in an image input, for samples that are image files.
    """
    if to not in ("onnx", "tflite"):
        raise InvalidInputError(f'halfpixel converts to "onnx" or "tflite", not to {to!r}.')
    check_opset(opset)
    chosen = runtime_named(runtime)
    target = Target(opset, bool(inline) or chosen is not ONNXRUNTIME, chosen)
    as_nchw = NchwNames(names_of(inputs_as_nchw), names_of(outputs_as_nchw))
    onnx_only = {"runtime": chosen is not ONNXRUNTIME, "as_armnn": as_armnn, "opset": opset}
    onnx_only |= {"inputs_as_nchw": bool(as_nchw.inputs), "outputs_as_nchw": bool(as_nchw.outputs)}
    if to == "tflite" and (option := next(filter(onnx_only.get, onnx_only), None)):
        raise InvalidInputError(f"{option} is for ONNX output. Drop that option.")
    request = QuantizationRequest.checked(quantize, samples, value_range)
    if request and to == "onnx":
        raise InvalidInputError(
            "quantize is for .tflite output. Quantize an ONNX model with onnxruntime's own tools."
        )
    if exact and target.inline:
        model = "an inlined model" if inline else f"a model for {chosen.words}"
        raise InvalidInputError(
            f"{model} cannot be exact, since no native kernel runs in it. Drop one option."
        )
    opened = open_source(source, preprocess)
    options = Options.checked(shapes, signature, inputs, outputs, as_armnn, decode, backend, like)
    options = replace(options, target=target, as_nchw=as_nchw, quantize=request)
    if to == "tflite":
        return TfliteConversion(*opened.format.to_tflite(opened, options, exact))
    return Conversion(*deployed(opened, options, exact))

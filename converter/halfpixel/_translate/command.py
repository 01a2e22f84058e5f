"""halfpixel translate."""

from typing import Annotated

import typer

from halfpixel._cli import arguments, console
from halfpixel.errors import InvalidInputError

_TARGETS = "onnx, tensorflow, tflite, armnn, acl, mpsgraph, coreml, pytorch, opencv or pillow"


def translate(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A model of any kind, or a call description.")
    ],
    target: Annotated[str | None, typer.Argument(metavar="[TARGET]", help=f"{_TARGETS}.")] = None,
    to: Annotated[
        str | None, typer.Option("--to", "--target", metavar="TARGET", help="The target, as an option.")
    ] = None,
    shapes: arguments.ShapeOption = None,
    signature: arguments.SignatureOption = None,
    inputs: arguments.InputsOption = None,
    outputs: arguments.OutputsOption = None,
    as_json: console.JsonOption = False,
) -> None:
    """Print each resize and crop as another framework's call.

    \b
    Example:
      halfpixel translate model.tflite --to mpsgraph
    """
    named = [name for name in (target, to) if name is not None]
    if len(named) != 1:
        raise InvalidInputError(f"name one target, as in --to onnx: {_TARGETS}.")
    options = arguments.source_options(shapes, signature, inputs, outputs)
    with console.progress("Translating"):
        from halfpixel._translate import api

        result = api.translate(source, named[0], **options)
    console.show(result, as_json)

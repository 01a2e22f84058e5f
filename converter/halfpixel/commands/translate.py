"""halfpixel translate."""

from typing import Annotated

import typer

from halfpixel.commands import arguments, console


def translate(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A model of any kind, or a call description.")
    ],
    target: Annotated[
        str,
        typer.Option(
            "--to",
            metavar="TARGET",
            help="onnx, tensorflow, tflite, armnn, acl, mpsgraph, pytorch, opencv or pillow.",
        ),
    ],
    shapes: arguments.ShapeOption = None,
    signature: arguments.SignatureOption = None,
    inputs: arguments.InputsOption = None,
    outputs: arguments.OutputsOption = None,
    as_json: console.JsonOption = False,
) -> None:
    """Print each resize and crop as another framework's call."""
    options = arguments.source_options(shapes, signature, inputs, outputs)
    with console.progress("Translating"):
        from halfpixel import translation

        result = translation.translate(source, target, **options)
    console.show(result, as_json)

"""halfpixel inspect."""

from typing import Annotated

import typer

from halfpixel._cli import arguments, console


def inspect(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A model of any kind, or a call description.")
    ],
    shapes: arguments.ShapeOption = None,
    signature: arguments.SignatureOption = None,
    inputs: arguments.InputsOption = None,
    outputs: arguments.OutputsOption = None,
    decode: arguments.DecodeOption = False,
    backend: arguments.BackendOption = None,
    as_json: console.JsonOption = False,
) -> None:
    """List a model's image ops and their hazards, without running it."""
    options = arguments.source_options(shapes, signature, inputs, outputs)
    with console.progress("Reading"):
        from halfpixel._inspect import api

        result = api.inspect(model, decode=decode, backend=backend, **options)
    console.show(result, as_json)

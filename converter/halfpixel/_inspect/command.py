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
    like: arguments.LikeOption = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 if an op needs repair.")] = False,
    as_json: console.JsonOption = False,
) -> None:
    """List a model's image ops and their hazards, without running it.

    \b
    Example:
      halfpixel inspect exported.onnx --strict
    """
    options = arguments.source_options(shapes, signature, inputs, outputs)
    with console.progress("Reading"):
        from halfpixel._inspect import api

        result = api.inspect(model, decode=decode, backend=backend, like=like, **options)
    console.show(result, as_json)
    if strict and result.needs_repair:
        raise typer.Exit(console.DIFFERENT)

"""halfpixel convert."""

from pathlib import Path
from typing import Annotated

import typer

from halfpixel.commands import arguments, console


def convert(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A model file or folder, or a call description.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT", help="The model to write.")],
    exact: Annotated[
        bool, typer.Option("--exact", help="Give the source's very bits in every image op.")
    ] = False,
    inline: Annotated[bool, typer.Option("--inline", help="Expand our ops into standard ones.")] = False,
    shape: arguments.ShapeOption = None,
    signature: arguments.SignatureOption = None,
    inputs: arguments.InputsOption = None,
    outputs: arguments.OutputsOption = None,
    no_verify: Annotated[
        bool, typer.Option("--no-verify", help="Skip the check against the source.")
    ] = False,
    as_json: console.JsonOption = False,
) -> None:
    """Convert a model, check it against its source, and report on each image op."""
    options = arguments.source_options(shape, signature, inputs, outputs)
    console.check_output(output, source)
    with console.progress("Converting", "Converted"):
        from halfpixel import conversion

        result = conversion.convert(source, exact, inline=inline, **options)
    result.save(output)
    console.show(result.report, as_json)

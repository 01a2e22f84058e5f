"""halfpixel identify."""

from pathlib import Path
from typing import Annotated

import typer

from halfpixel.commands import console


def identify(
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="What went in: an image, a .npy or a .npz file.")
    ],
    result: Annotated[Path, typer.Argument(metavar="OUTPUT", help="What came out.")],
    layout: Annotated[
        str | None, typer.Option(help="HW, HWC, CHW, NHWC or NCHW, where the shapes leave a doubt.")
    ] = None,
    probe: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write the input that best tells the matches apart: .png, .npy or .npz."
        ),
    ] = None,
    as_json: console.JsonOption = False,
) -> None:
    """Find the resize settings that turned an input into an output."""
    if probe:
        console.check_output(probe, source, result)
    with console.progress("Trying every known resize"):
        from halfpixel import identification

        found = identification.identify(source, result, layout=layout, probe=probe)
    console.show(found, as_json)
    if not found.matched:
        raise typer.Exit(console.DIFFERENT)

"""halfpixel identify."""

from pathlib import Path
from typing import Annotated, Any

import typer

from halfpixel._cli import arguments, console


def identify(
    source: Annotated[
        Path | None, typer.Argument(metavar="INPUT", help="What went in: an image, a .npy or a .npz file.")
    ] = None,
    result: Annotated[Path | None, typer.Argument(metavar="OUTPUT", help="What came out.")] = None,
    layout: Annotated[
        str | None, typer.Option(help="HW, HWC, CHW, NHWC or NCHW, where the shapes leave a doubt.")
    ] = None,
    probe: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write the input that best tells the matches apart: .png, .npy or .npz. "
            "It needs no INPUT or OUTPUT.",
        ),
    ] = None,
    shape: Annotated[
        str | None, typer.Option(metavar="480,640,3", help="The shape of a probe that has no INPUT to go by.")
    ] = None,
    as_json: console.JsonOption = False,
) -> None:
    """Find the resize, and the steps around it, that turned an input into an output.

    \b
    Example:
      halfpixel identify photo.png tensor.npy
    """
    if probe:
        console.check_output(probe, source, result)
    dims: Any = None if shape is None else next(iter(arguments.parse_shapes([shape]).values()))
    with console.progress("Trying every known resize"):
        from halfpixel._identify import api

        found = api.identify(source, result, layout=layout, probe=probe, shape=dims)
    console.show(found, as_json)
    if found.groups and not found.matched:
        raise typer.Exit(console.DIFFERENT)

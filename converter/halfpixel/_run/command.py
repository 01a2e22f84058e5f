"""halfpixel run."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from halfpixel._cli import arguments, console
from halfpixel._runtime.build import library_lack


def run(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="An .onnx or .tflite model.")],
    files: arguments.FilesArgument = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT.npz", help="Save the outputs, by name.")
    ] = None,
    value_range: arguments.RangeOption = None,
    as_json: console.JsonOption = False,
) -> None:
    """Run a model on images, arrays or a folder of them, with halfpixel's kernels.

    \b
    Example:
      halfpixel run model.onnx photos/ -o outputs.npz
    """
    levels = arguments.parse_range(value_range)
    if output:
        console.check_output(output, model, *arguments.named_paths(files))
    with console.progress("Running") as advance:
        from halfpixel._run.running import run_files

        result = run_files(model, files or (), levels, output, advance)
    if lack := library_lack():
        console.write(f"halfpixel: our ops run at the equivalent level, since {lack}.", sys.stderr)
    console.show(result, as_json)

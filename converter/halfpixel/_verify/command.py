"""halfpixel verify."""

from pathlib import Path
from typing import Annotated

import typer

from halfpixel._cli import arguments, console
from halfpixel.errors import RunError


def verify(
    source: arguments.SourceArgument,
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="An .onnx or .tflite model, from any converter.")
    ],
    files: arguments.FilesArgument = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="Ask for the source's very bits in every image op.")
    ] = False,
    report: Annotated[
        Path | None, typer.Option("--report", metavar="OUT.html", help="Write the findings as one page.")
    ] = None,
    seed: Annotated[int, typer.Option("--seed", metavar="N", help="For the inputs that are made up.")] = 0,
    value_range: arguments.RangeOption = None,
    preprocess: arguments.PreprocessOption = None,
    decode: arguments.DecodeOption = False,
    backend: arguments.BackendOption = None,
    like: arguments.LikeOption = None,
    shape: arguments.ShapeOption = None,
    signature: arguments.SignatureOption = None,
    inputs: arguments.InputsOption = None,
    outputs: arguments.OutputsOption = None,
    as_armnn: arguments.AsArmnnOption = False,
    runtime: arguments.RuntimeOption = None,
    as_json: console.JsonOption = False,
) -> None:
    """Compare a model with its source, and say where and why they differ.

    \b
    Example:
      halfpixel verify model.tflite model.onnx photo.jpg --report report.html
    """
    options = arguments.source_options(shape, signature, inputs, outputs)
    options |= {"preprocess": preprocess, "decode": decode, "backend": backend, "like": like}
    levels = arguments.parse_range(value_range)
    if report:
        console.check_output(report, source, model, preprocess, *arguments.named_paths(files))
    with console.progress("Verifying"):
        from halfpixel._verify import api

        result = api.verify(
            source,
            model,
            files,
            exact=exact,
            report=report,
            seed=seed,
            value_range=levels,
            as_armnn=as_armnn,
            runtime=runtime,
            **options,
        )
    if result.obstacle and not result.cause:
        raise RunError(f"cannot verify: {result.obstacle}.")
    console.show(result, as_json)
    if not result:
        raise typer.Exit(console.DIFFERENT)

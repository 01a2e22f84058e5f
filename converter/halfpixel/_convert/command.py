"""halfpixel convert."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from halfpixel._cli import arguments, console
from halfpixel._limits import OUT_OF_MEMORY
from halfpixel.errors import HalfpixelError

if TYPE_CHECKING:
    from halfpixel._report import Report
    from halfpixel._verify.results import Verification


@dataclass(frozen=True)
class _Outcome:
    report: "Report"
    verification: "Verification | None"
    written: Path | None

    def to_dict(self) -> dict[str, Any]:
        return {
            "output": self.written and str(self.written),
            **self.report.to_dict(),
            "verification": None if self.verification is None else self.verification.to_dict(),
        }

    def __str__(self) -> str:
        checked = self.verification
        if checked is None:
            verdict = "The model is unverified: --no-verify was given."
        else:
            verdict = str(checked) if checked.cause else checked.brief
        ending = f"Wrote {str(self.written)!r}." if self.written else "Nothing was written."
        return f"{self.report}\n{verdict}\n{ending}"


def convert(
    source: arguments.SourceArgument,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT", help="The .onnx or .tflite file to write.")
    ],
    exact: Annotated[
        bool, typer.Option("--exact", help="Give the source's very bits in every image op.")
    ] = False,
    inline: Annotated[bool, typer.Option("--inline", help="Expand our ops into standard ones.")] = False,
    preprocess: arguments.PreprocessOption = None,
    decode: arguments.DecodeOption = False,
    backend: arguments.BackendOption = None,
    like: arguments.LikeOption = None,
    shape: arguments.ShapeOption = None,
    signature: arguments.SignatureOption = None,
    inputs: arguments.InputsOption = None,
    outputs: arguments.OutputsOption = None,
    as_armnn: arguments.AsArmnnOption = False,
    no_verify: Annotated[
        bool, typer.Option("--no-verify", help="Skip the check against the source.")
    ] = False,
    as_json: console.JsonOption = False,
) -> None:
    """Convert a model, and check it against its source."""
    options = {**arguments.source_options(shape, signature, inputs, outputs), "as_armnn": as_armnn}
    options |= {"preprocess": preprocess, "decode": decode, "backend": backend}
    target = "tflite" if output.suffix.lower() == ".tflite" else "onnx"
    console.check_output(output, source, *filter(None, [preprocess]))
    with console.progress("Converting", "Converted"):
        from halfpixel._convert import api

        result = api.convert(source, exact, to=target, inline=inline, like=like, **options)
    checked = None
    if not no_verify:
        with console.progress("Checking against the source", "Checked"):
            checked = _verified(source, result, exact, {**options, "like": result.report.like})
        if checked.cause:
            console.show(_Outcome(result.report, checked, None), as_json)
            console.write("halfpixel: the model differs from its source, so it was not written.", sys.stderr)
            raise typer.Exit(console.DIFFERENT)
    result.save(output)
    console.show(_Outcome(result.report, checked, output), as_json)


def _verified(source: str, model: object, exact: bool, options: dict[str, Any]) -> "Verification":
    """A check that cannot be made does not keep a user from the model."""
    from halfpixel._verify.api import verify
    from halfpixel._verify.results import Verification

    try:
        return verify(source, model, exact=exact, **options)
    except Exception as error:
        if console.is_debugging():
            raise
        cause = str(error) if isinstance(error, HalfpixelError) else f"the check failed with {error!r}"
        cause = f"the check ran {OUT_OF_MEMORY}" if isinstance(error, MemoryError) else cause
        return Verification("its source", exact, obstacle=cause.rstrip("."))

"""halfpixel convert."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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

_MANY_WEIGHTS = 1 << 24
# Each takes three to six lines.
_MOST_OPS_IN_FULL = 6


@dataclass(frozen=True)
class _Outcome:
    report: "Report"
    verification: "Verification | None"
    written: Path | None
    details: bool

    def to_dict(self) -> dict[str, Any]:
        return {
            "output": self.written and str(self.written),
            **self.report.to_dict(),
            "verification": None if self.verification is None else self.verification.to_dict(),
        }

    def __str__(self) -> str:
        checked, in_full = self.verification, self.details or len(self.report.ops) <= _MOST_OPS_IN_FULL
        report = self.report if in_full else f"{self.report._summary()}\nAdd --details to see each op."
        if checked is None:
            verdict = "The model is unverified: --no-verify was given."
        elif checked.cause:
            verdict = str(checked)
        else:
            verdict = checked.brief if in_full else checked._summary
        ending = f"Wrote {str(self.written)!r}." if self.written else "Nothing was written."
        return f"{report}\n{verdict}\n{ending}"


@dataclass(frozen=True)
class _Bundle:
    outcomes: list[_Outcome]

    def to_dict(self) -> dict[str, Any]:
        return {"models": [each.to_dict() for each in self.outcomes]}

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.outcomes))


def convert(
    source: arguments.SourceArgument,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT", help="The .onnx or .tflite file to write.")
    ],
    more_samples: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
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
    runtime: arguments.RuntimeOption = None,
    opset: Annotated[
        int | None, typer.Option("--opset", metavar="N", help="The ONNX opset to write, from 11 on.")
    ] = None,
    inputs_as_nchw: Annotated[
        list[str] | None,
        typer.Option("--inputs-as-nchw", metavar="A,B", help="Make these inputs channels first."),
    ] = None,
    outputs_as_nchw: Annotated[
        list[str] | None,
        typer.Option("--outputs-as-nchw", metavar="C", help="Make these outputs channels first."),
    ] = None,
    quantize: Annotated[
        str | None,
        typer.Option("--quantize", metavar="HOW", help="For .tflite output: int8, float16 or dynamic."),
    ] = None,
    samples: Annotated[
        list[str] | None,
        typer.Option(
            "--samples", metavar="FILES", help="For int8: typical images, .npy or .npz files, or folders."
        ),
    ] = None,
    value_range: arguments.RangeOption = None,
    no_verify: Annotated[
        bool, typer.Option("--no-verify", help="Skip the check against the source.")
    ] = False,
    details: Annotated[
        bool, typer.Option("--details", help="List each image op, however many there are.")
    ] = False,
    as_json: console.JsonOption = False,
) -> None:
    """Convert a model, and check it against its source.

    \b
    Examples:
      halfpixel convert model.tflite -o model.onnx
      halfpixel convert resnet.onnx --preprocess preprocessor_config.json --decode -o served.onnx
    """
    options = {**arguments.source_options(shape, signature, inputs, outputs), "as_armnn": as_armnn}
    options |= {"preprocess": preprocess, "decode": decode, "backend": backend, "runtime": runtime}
    deployment: dict[str, Any] = {"opset": opset, "inputs_as_nchw": arguments.listed_names(inputs_as_nchw)}
    deployment["outputs_as_nchw"] = arguments.listed_names(outputs_as_nchw)
    # A shell makes several arguments of --samples *.jpg.
    if more_samples and not samples:
        raise typer.BadParameter(f"unexpected extra argument {more_samples[0]!r}: convert takes one source.")
    files, levels = [*samples, *(more_samples or ())] if samples else None, arguments.parse_range(value_range)
    deployment |= {"quantize": quantize, "samples": files, "value_range": levels}
    target = "tflite" if output.suffix.lower() == ".tflite" else "onnx"
    from halfpixel._formats.table import bundled_models

    members = bundled_models(Path(source))
    jobs = {source: output}
    if len(members) > 1:
        jobs = {str(Path(source, member)): _beside(output, member, members) for member in members}
    for path in jobs.values():
        console.check_output(path, source, preprocess, *arguments.named_paths(files))
    # A bundle is written whole or not at all.
    results = []
    for each, path in jobs.items():
        with console.progress("Converting", "Converted"), _naming(each if each != source else None):
            from halfpixel._convert import api

            result = api.convert(each, exact, to=target, inline=inline, like=like, **options, **deployment)
        checked = None
        if not no_verify:
            with console.progress("Checking against the source", "Checked"):
                keywords = {**options, "like": result.report.like, "data": files, "value_range": levels}
                checked = _verified(each, result, exact, keywords)
            if checked.cause:
                console.show(_Outcome(result.report, checked, None, details), as_json)
                subject = "the model" if each == source else repr(each)
                console.write(
                    f"halfpixel: {subject} differs from its source, so it was not written.", sys.stderr
                )
                raise typer.Exit(console.DIFFERENT)
        results.append((result, _Outcome(result.report, checked, path, details)))
    for path, (result, _) in zip(jobs.values(), results, strict=True):
        result.save(path)
    outcomes = [outcome for _, outcome in results]
    console.show(outcomes[0] if len(outcomes) == 1 else _Bundle(outcomes), as_json)


def _beside(output: Path, member: str, members: Sequence[str]) -> Path:
    """Where one of a bundle's models goes: into the folder, or beside the file that was named."""
    names = [".".join(re.sub(r"\.(tflite|task)$", "", x) for x in Path(each).parts) for each in members]
    name, position = names[members.index(member)], members.index(member)
    # Some file systems ignore case.
    if [each.lower() for each in names].count(name.lower()) > 1:
        name = f"{name}.{position + 1}"
    if os.path.isdir(output):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        return output / f"{name}.onnx"
    return output.with_name(f"{output.stem}.{name}{output.suffix or '.onnx'}")


@contextmanager
def _naming(member: str | None) -> Iterator[None]:
    try:
        yield
    except HalfpixelError as error:
        if member is None:
            raise
        raise type(error)(f"in {member!r}: {error} To convert another model alone, give its path.") from error


def _verified(source: str, model: object, exact: bool, options: dict[str, Any]) -> "Verification":
    """A check that cannot be made does not keep a user from the model."""
    from halfpixel._verify.api import verify
    from halfpixel._verify.results import Verification

    try:
        if obstacle := _not_worth_checking(source, model, options["preprocess"]):
            return Verification("its source", exact, obstacle=obstacle)
        return verify(source, model, exact=exact, **options)
    except Exception as error:
        if console.is_debugging():
            raise
        cause = str(error) if isinstance(error, HalfpixelError) else f"the check failed with {error!r}"
        cause = f"the check ran {OUT_OF_MEMORY}" if isinstance(error, MemoryError) else cause
        return Verification("its source", exact, obstacle=cause.rstrip("."))


def _not_worth_checking(source: str, result: Any, preprocess: object) -> str | None:
    from halfpixel._formats.table import open_source
    from halfpixel._graph.storage import holds_many_weights

    if isinstance(result.model, bytes) or not holds_many_weights(result.model, _MANY_WEIGHTS):
        return None
    cause = open_source(source, preprocess).format.unjudged_because
    return cause and (
        f"{cause}, and for a model this large only `halfpixel verify` compares with halfpixel's own reference"
    )

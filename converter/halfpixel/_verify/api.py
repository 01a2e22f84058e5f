"""halfpixel.verify."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from halfpixel._dialects.onnx.runtimes import runtime_named
from halfpixel._files import check_output_path
from halfpixel._formats.options import Options
from halfpixel._formats.recording import RecordingFormat
from halfpixel._formats.source import Converted
from halfpixel._formats.stand_in import StandInRunner
from halfpixel._formats.table import open_source
from halfpixel._verify.candidate import OnnxCandidate, open_candidate
from halfpixel._verify.precision import lost_precision
from halfpixel._verify.remedies import remedy
from halfpixel._verify.results import Verification
from halfpixel._verify.trials import File, Request
from halfpixel._verify.verifier import Verifier
from halfpixel.errors import InvalidInputError, MissingDependencyError, RunError


def verify(
    source: object,
    model: object,
    data: File | Sequence[File] | Mapping[str, Any] | np.ndarray | bytes | None = None,
    *,
    exact: bool = False,
    report: File | None = None,
    seed: int = 0,
    value_range: tuple[float, float] | None = None,
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    signature: str | None = None,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    as_armnn: bool = False,
    preprocess: object = None,
    decode: bool = False,
    backend: str | None = None,
    like: str | None = None,
    runtime: str | None = None,
) -> Verification:
    """Compare a model with its source: end to end, and each image op alone. The result is true if they match.

    Args:
        source: Whatever `convert` takes, a Python function of the model's inputs, or a recording.
        model: An ONNX or TFLite model from any converter: a path, bytes, a ModelProto or a conversion result.
        data: What to run on: image, .npy and .npz files, recordings, or one run's arrays. Made up by default.
        exact: Ask for the source's very bits in every image op.
        report: Where to write the findings as an HTML page.
        seed: For the inputs that are made up.
        value_range: The values of black and white in an image input.
        shapes, signature, inputs, outputs, as_armnn, preprocess, decode, backend: As given to `convert`.
        like: Take an ONNX source to mean this framework's pixels. By default it is taken as it runs, unless
            `model` is its repair.
        runtime: Where to run an ONNX model: "openvino" or "opencv". By default "onnxruntime".
    """
    if not isinstance(seed, int) or seed < 0:
        raise InvalidInputError(f"the seed must be a whole number from 0 up, not {seed!r}.")
    if report is not None:
        check_output_path(Path(report))
    chosen = runtime_named(runtime)
    opened = open_source(source, preprocess)
    options = Options.checked(shapes, signature, inputs, outputs, as_armnn, decode, backend, like)
    if isinstance(opened.format, RecordingFormat):
        data = [opened.path, *Request(data).files]  # type: ignore[list-item]
    request = Request(data, exact, seed, value_range, illustrate=report is not None)
    with open_candidate(model, chosen) as candidate:
        if exact and isinstance(candidate, OnnxCandidate) and candidate.lack:
            raise MissingDependencyError(f"the very bits need the native library, and {candidate.lack}.")
        opened = replace(opened, converted=Converted(candidate.inputs, candidate.outputs, candidate.metadata))
        precision = lost_precision(opened, candidate.stored, exact)
        try:
            with closing(
                opened.format.runner(opened, options, exact) or StandInRunner(opened, options)
            ) as runner:
                result = Verifier(runner, candidate, request, precision).verify()
        except RunError as error:
            result = Verification(
                "its source", exact, obstacle=f"the source cannot be run: {error}".rstrip(".")
            )
        if result.cause and isinstance(candidate, OnnxCandidate):
            result = replace(result, remedy=remedy(opened, options, model, result, chosen))
    if report is not None:
        from halfpixel._verify.page import write_page

        title = os.fspath(model) if isinstance(model, str | os.PathLike) else "the converted model"
        write_page(Path(report), result, str(opened.given_path or opened.path or opened), str(title))
    return result

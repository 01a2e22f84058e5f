"""The command that gives a right model, where one differs from its source."""

import os
import shlex
import subprocess
from contextlib import suppress
from typing import Any

from halfpixel._dialects.onnx.runtimes import ONNXRUNTIME, Runtime
from halfpixel._formats.onnx.format import OnnxFormat
from halfpixel._formats.options import Options
from halfpixel._formats.pytorch.format import PyTorchFormat
from halfpixel._formats.source import OnlyVerified, Source
from halfpixel._graph.storage import read_model
from halfpixel._inspect.api import inspect
from halfpixel._report import REPAIR
from halfpixel._shapes import shape_text
from halfpixel._verify.results import OpCheck, Verdict, Verification
from halfpixel.errors import HalfpixelError

_AFTER_A_TOOL = (
    "convert the source at fixed sizes, with --shape and --inline, before the tool that made this model. "
    "Have that leave out the nodes that compute boxes, grids or scales"
)


def remedy(
    source: Source, options: Options, model: object, result: Verification, runtime: Runtime
) -> str | None:
    """Repair, if that would rewrite every node that diverges. Otherwise a conversion of the source."""
    wrong = [op for op in result.ops if op.verdict is Verdict.DIFFER]
    like = next(
        (op.source.framework for op in wrong if op.source.framework in ("pytorch", "tensorflow")), None
    )
    path = os.fspath(model) if isinstance(model, str | os.PathLike) else None
    if runtime is not ONNXRUNTIME:
        is_mendable = wrong or read_model(model).functions
        return _command(path, "model", like=like, runtime=runtime.name) if is_mendable else None
    if result.precision:
        return _AFTER_A_TOOL if wrong or result.failure else None
    if like and _would_be_repaired(model, like, wrong):
        return _command(path, "model", like=like)
    if isinstance(source.format, OnlyVerified) or read_model(model).producer_name == "halfpixel":
        return None
    path = None if source.path is None else str(source.given_path or source.path)
    if isinstance(source.format, OnnxFormat):
        moved = _command(path, "source", like="onnxruntime", exact=True)
        return (
            f"{moved}, before the tool that made this model: other tools leave our ops alone"
            if wrong
            else None
        )
    if isinstance(source.format, PyTorchFormat) and not path:
        return "halfpixel.convert(module, shapes=...), or halfpixel.convert(program)"
    if not wrong and not isinstance(source.format, PyTorchFormat):
        return None
    # Without these the command would give another model, and only a file can be named as its pipeline.
    pipeline = source.content[1] if isinstance(source.content, tuple) else None
    if pipeline is not None and not isinstance(pipeline, os.PathLike):
        return None
    given = {key: getattr(options, key) for key in options.given()}
    return _command(path, "source", preprocess=pipeline and str(pipeline), shapes=options.shapes, **given)


def _would_be_repaired(model: object, like: str, wrong: list[OpCheck]) -> bool:
    with suppress(HalfpixelError):
        ops = inspect(model, like=like).ops
        repaired = {op.source.name for op in ops if any(warning.kind == REPAIR for warning in op.warnings)}
        return all(op.node and op.node.name in repaired for op in wrong)
    return False


def _command(path: str | None, variable: str, **options: Any) -> str:
    """For the shell where there is a file, and else for Python."""
    options = {key: value for key, value in options.items() if value}
    if path is None:
        return f"halfpixel.convert({', '.join([variable, *(f'{key}={x!r}' for key, x in options.items())])})"
    flags = [word for key, value in options.items() for word in _flags(key, value)]
    joined = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return joined(["halfpixel", "convert", path, "-o", "fixed.onnx", *flags])


def _flags(key: str, value: Any) -> list[str]:
    if key == "shapes":
        texts = (f"{name}={shape_text(shape)}".removeprefix("=") for name, shape in value.items())
        return [word for text in texts for word in ("--shape", text)]
    flag = f"--{key.replace('_', '-')}"
    return [flag] if value is True else [flag, value if isinstance(value, str) else ",".join(value)]

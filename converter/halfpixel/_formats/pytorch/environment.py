"""Imports PyTorch, and keeps its noise and its errors from the user."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from halfpixel.errors import HalfpixelError, MissingDependencyError

_LONGEST_CAUSE = 400
_LOGGERS = ("torch.onnx", "torch.export", "torch._export", "onnxscript", "onnx_ir")


def require(package: str = "torch") -> Any:
    try:
        return import_module(package)
    except ImportError as error:
        remedy = "pip install torchvision" if package == "torchvision" else "pip install 'halfpixel[pytorch]'"
        raise MissingDependencyError(f"a PyTorch source needs the package {package}: {remedy}") from error


@contextmanager
def failing_as(what: str, kind: type[HalfpixelError], remedy: str = "") -> Iterator[None]:
    """PyTorch wraps a cause in pages of advice, so the innermost error's first paragraph is kept."""
    levels = {logger: logger.level for logger in map(logging.getLogger, _LOGGERS)}
    try:
        for logger in levels:
            logger.setLevel(logging.CRITICAL)
        with warnings.catch_warnings(action="ignore"):
            yield
    except (HalfpixelError, MemoryError):
        raise
    except Exception as error:
        root: BaseException = error
        while root.__cause__ is not None:
            root = root.__cause__
        cause = " ".join(_first_paragraph(root).split())[:_LONGEST_CAUSE].rstrip(".")
        raise kind(f"{what}: {cause or type(root).__name__}. {remedy}".strip()) from error
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


def _first_paragraph(error: BaseException) -> str:
    """With the second, if it only leads up to that."""
    first, *rest = str(error).strip().split("\n\n")
    return f"{first} {rest[0]}" if first.endswith(":") and rest else first

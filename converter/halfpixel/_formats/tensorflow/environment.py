"""Imports TensorFlow when it is needed, keeps it quiet, and words its errors."""

import importlib
import logging
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

from halfpixel._spelling import shortened
from halfpixel.errors import HalfpixelError, InvalidModelError, MissingDependencyError

_LOGGERS = ("tensorflow", "tf2onnx", "absl")
# tf2onnx keeps the graph that it works on in module variables.
_LOCK = RLock()


def require(package: str) -> None:
    try:
        importlib.import_module(package)
    except ImportError as error:
        raise MissingDependencyError(
            f"TensorFlow and Keras models need the package {package}, which cannot be imported "
            f"({cause_of(error)}): pip install 'halfpixel[tensorflow]'"
        ) from error


@contextmanager
def tensorflow_at_work() -> Iterator[None]:
    """TensorFlow is imported within, and says nothing. One thread enters at a time."""
    with _LOCK, warnings.catch_warnings(action="ignore"):
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
        require("tensorflow")
        levels = {logger: logger.level for logger in map(logging.getLogger, _LOGGERS)}
        for logger in levels:
            logger.setLevel(logging.CRITICAL)
        try:
            yield
        finally:
            for logger, level in levels.items():
                logger.setLevel(level)


@contextmanager
def failing_as(what: str, kind: type[HalfpixelError] = InvalidModelError) -> Iterator[None]:
    """TensorFlow and Keras report a damaged model with exceptions of every type."""
    try:
        yield
    except HalfpixelError:
        raise
    except Exception as error:
        raise kind(f"{what}: {cause_of(error)}.") from error


def cause_of(error: BaseException) -> str:
    """An exception as part of one line."""
    # Keras puts a layer's whole configuration before the cause.
    text = str(getattr(error, "message", error)).rpartition("Exception encountered: ")[2]
    text = re.sub(r"\x1b\[\d+m", "", text)
    # A trace through the user's function ends with the cause.
    if text.startswith("in user code:"):
        text = text.rpartition("\n\n    ")[2]
    # So does the trace of a node that failed while it ran.
    text = re.sub(r"(?s)^Graph execution error:.*\n +File [^\n]*", "", text)
    return shortened("".join(c if c.isprintable() else " " for c in text)).rstrip(".") or type(error).__name__

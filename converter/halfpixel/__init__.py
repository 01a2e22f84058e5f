"""Convert vision models between frameworks without changing their pixels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from halfpixel.errors import HalfpixelError

if TYPE_CHECKING:
    from halfpixel.conversion import convert
    from halfpixel.running import session

__version__ = "0.1.0"
__all__ = [
    "HalfpixelError",
    "convert",
    "session",
]

# Each name's module is imported on first use, which keeps start-up quick.
_MODULES = {
    "convert": "halfpixel.conversion",
    "session": "halfpixel.running",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)

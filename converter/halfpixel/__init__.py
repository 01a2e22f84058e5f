"""Convert vision models between frameworks without changing their pixels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from halfpixel.errors import HalfpixelError

if TYPE_CHECKING:
    from halfpixel import acl, armnn, mpsgraph
    from halfpixel.conversion import convert
    from halfpixel.describing import describe
    from halfpixel.identification import identify
    from halfpixel.inspection import inspect
    from halfpixel.running import session
    from halfpixel.translation import translate
    from halfpixel.verifying import verify

__version__ = "0.1.0"
__all__ = [
    "HalfpixelError",
    "acl",
    "armnn",
    "convert",
    "describe",
    "identify",
    "inspect",
    "mpsgraph",
    "session",
    "translate",
    "verify",
]

# Each name's module is imported on first use, which keeps start-up quick.
_MODULES = {
    "convert": "halfpixel.conversion",
    "describe": "halfpixel.describing",
    "identify": "halfpixel.identification",
    "inspect": "halfpixel.inspection",
    "session": "halfpixel.running",
    "translate": "halfpixel.translation",
    "verify": "halfpixel.verifying",
}


def __getattr__(name: str) -> Any:
    if name in __all__ and name not in _MODULES:  # one framework's calls
        return import_module(f"{__name__}.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)

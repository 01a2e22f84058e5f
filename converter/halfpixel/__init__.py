"""Convert vision models between frameworks without changing their pixels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from halfpixel.errors import HalfpixelError

if TYPE_CHECKING:
    from halfpixel import acl, armnn, mpsgraph
    from halfpixel._convert.api import convert
    from halfpixel._formats.descriptions.api import describe
    from halfpixel._identify.api import identify
    from halfpixel._inspect.api import inspect
    from halfpixel._runtime.session import session
    from halfpixel._translate.api import translate
    from halfpixel._verify.api import verify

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
    "convert": "halfpixel._convert.api",
    "describe": "halfpixel._formats.descriptions.api",
    "identify": "halfpixel._identify.api",
    "inspect": "halfpixel._inspect.api",
    "session": "halfpixel._runtime.session",
    "translate": "halfpixel._translate.api",
    "verify": "halfpixel._verify.api",
}


def __getattr__(name: str) -> Any:
    if name in __all__ and name not in _MODULES:  # one framework's calls
        return import_module(f"{__name__}.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)

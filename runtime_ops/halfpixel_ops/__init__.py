"""Where halfpixel's native libraries are. They hold no Python, so any host can load them."""

import sys
from importlib import resources

__all__ = ["get_delegate_path", "get_library_path"]

_SUFFIXES = {"darwin": "dylib", "win32": "dll"}


def get_library_path() -> str:
    """Return the path to give to onnxruntime's `SessionOptions.register_custom_ops_library`."""
    return _find_library("halfpixel_ops")


def get_delegate_path() -> str:
    """Return the path to give to LiteRT's `load_delegate`."""
    return _find_library("halfpixel_delegate")


def _find_library(name: str) -> str:
    file_name = f"lib{name}.{_SUFFIXES.get(sys.platform, 'so')}"
    # An editable install keeps built files apart from this one, where `__file__` would miss them.
    library = resources.files(__name__) / file_name
    if not library.is_file():
        raise FileNotFoundError(
            f"{file_name} has not been built: run `pip install .` in halfpixel's source folder, "
            "once a C++17 compiler is installed (g++ on Debian, Xcode's command line tools, or MinGW-w64)"
        )
    return str(library)

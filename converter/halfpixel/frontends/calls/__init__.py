"""Call descriptions: a framework's calls, listed in its own words as a dict or a JSON file."""

from halfpixel.frontends.calls.description import build, read

__all__ = ["build", "read"]

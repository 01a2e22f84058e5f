"""Convert vision models between frameworks without changing their pixels."""

from halfpixel.errors import HalfpixelError

__all__ = ["HalfpixelError"]

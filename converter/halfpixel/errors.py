"""The errors that halfpixel raises. Each message is one line that a user can act on."""


class HalfpixelError(Exception):
    """Base of every error that halfpixel raises."""


class InvalidModelError(HalfpixelError):
    """A model or call description is damaged, contradicts itself, or is not what it claims to be."""

    @classmethod
    def at(cls, node: str | None, fault: str) -> "InvalidModelError":
        return cls(f"node {node!r} is not valid: {fault}.")


class InvalidInputError(HalfpixelError):
    """An argument, a path or an input tensor cannot be used."""


class UnsupportedError(HalfpixelError):
    """A valid model holds something that cannot be carried over faithfully."""

    @classmethod
    def at(cls, node: str, cause: str, remedy: str) -> "UnsupportedError":
        return cls(f"cannot convert node {node!r}: {cause}. {remedy}.")


class LimitError(HalfpixelError):
    """A file, tensor or graph is past one of the documented limits."""


class MissingDependencyError(HalfpixelError):
    """An optional package or the native library is needed and is not installed."""


class RunError(HalfpixelError):
    """A runtime could not load or run a model."""

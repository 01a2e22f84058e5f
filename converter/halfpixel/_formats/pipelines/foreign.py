"""The base of calls that come from a config or a live object, and that no description can name."""

from dataclasses import dataclass

from halfpixel._formats.descriptions.call import Composite


@dataclass(frozen=True)
class ForeignCall(Composite):
    def __post_init__(self) -> None:
        """Its fields are no parameters, and were checked as they were read."""

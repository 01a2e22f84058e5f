"""What a user may say about a source, beyond the source itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Options:
    # Input name to shape. None leaves a dimension open.
    shapes: Mapping[str, tuple[int | None, ...]] = field(default_factory=dict)
    signature: str | None = None
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()

"""Which function converts which op of a format."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from importlib import import_module
from pkgutil import iter_modules
from typing import TypeVar

from halfpixel._spelling import first_few
from halfpixel.errors import InvalidModelError

_Handler = TypeVar("_Handler")


class Handlers(dict[str, _Handler]):
    def register(self, *op_types: str) -> Callable[[_Handler], _Handler]:
        """A decorator for the function that converts these ops."""

        def add(handler: _Handler) -> _Handler:
            assert self.keys().isdisjoint(op_types), f"one of {op_types} has two handlers"
            self.update(dict.fromkeys(op_types, handler))
            return handler

        return add


class CheckedNode(ABC):
    """What a handler asks of its node, in a format whose files nothing else has checked."""

    @abstractmethod
    def invalid(self, cause: str) -> InvalidModelError: ...

    def require(self, condition: object, cause: str) -> None:
        if not condition:
            raise self.invalid(cause)

    def axis(self, axis: int, rank: int) -> int:
        """Counted from the front."""
        self.require(-rank <= axis < rank, f"axis {axis} lies outside {rank} dimensions")
        return axis % rank


def load_handlers(package: str) -> None:
    """Import each module of a package, so that a new one need not be listed anywhere."""
    for module in iter_modules(import_module(package).__path__):
        import_module(f"{package}.{module.name}")


def listed_by_type(ops: Iterable[tuple[str, str]]) -> str:
    """For a message: each type among these (type, name) pairs, with where it stands. Empty if none."""
    names: dict[str, list[str]] = {}
    for op_type, name in ops:
        names.setdefault(op_type, []).append(name)
    return "; ".join(f"{op_type} (at {first_few(found)})" for op_type, found in names.items())

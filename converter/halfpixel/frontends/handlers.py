"""Which function converts which op of a format."""

from collections.abc import Callable
from typing import TypeVar

_Handler = TypeVar("_Handler")


class Handlers(dict[str, _Handler]):
    def register(self, *op_types: str) -> Callable[[_Handler], _Handler]:
        """A decorator for the function that converts these ops."""

        def add(handler: _Handler) -> _Handler:
            assert self.keys().isdisjoint(op_types), f"one of {op_types} has two handlers"
            self.update(dict.fromkeys(op_types, handler))
            return handler

        return add

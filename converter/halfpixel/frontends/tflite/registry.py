"""Which function converts which op."""

from collections.abc import Callable

from halfpixel.frontends.tflite.node import Node

Handler = Callable[[Node], None]

BUILTINS: dict[str, Handler] = {}
CUSTOM_OPS: dict[str, Handler] = {}


def converts(*kinds: str, custom: bool = False) -> Callable[[Handler], Handler]:
    """Register a handler for builtins, by their schema names, or for custom ops."""
    handlers = CUSTOM_OPS if custom else BUILTINS

    def register(handler: Handler) -> Handler:
        for kind in kinds:
            assert kind not in handlers, f"{kind} has two handlers"
            handlers[kind] = handler
        return handler

    return register

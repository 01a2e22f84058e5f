"""Which function converts which op. Builtins go by their schema names."""

from collections.abc import Callable

from halfpixel.frontends.handlers import Handlers
from halfpixel.frontends.tflite.node import TfliteNode

BUILTINS = Handlers[Callable[[TfliteNode], None]]()
CUSTOM_OPS = Handlers[Callable[[TfliteNode], None]]()
converts, converts_custom = BUILTINS.register, CUSTOM_OPS.register

"""Which function converts which op. Builtins go by their schema names."""

from collections.abc import Callable

from halfpixel._formats.handlers import Handlers
from halfpixel._formats.tflite.node import TfliteNode

BUILTINS = Handlers[Callable[[TfliteNode], None]]()
CUSTOM_OPS = Handlers[Callable[[TfliteNode], None]]()
converts, converts_custom = BUILTINS.register, CUSTOM_OPS.register

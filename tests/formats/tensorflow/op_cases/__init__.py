"""What each checked op is tried on: its attributes, and the operands where converters slip."""

from tests.formats.tensorflow.op_cases import (  # noqa: F401
    axes,
    control_flow,
    elementwise,
    images,
    indices,
    keras_layers,
    layers,
    lists,
    matrices,
    patterns,
    quantization,
    ragged,
    shapes,
)
from tests.formats.tensorflow.op_cases.table import CASES

__all__ = ["CASES"]

"""How a .tflite file holds one of TensorFlow's own ops: its options are the op's name and its NodeDef."""

from dataclasses import dataclass
from typing import Any

from flatbuffers import flexbuffers

from halfpixel._formats.tensorflow.messages import parse
from halfpixel._formats.tensorflow.scan.facts import attributes_of
from halfpixel._formats.tflite.model import Operator
from halfpixel.errors import InvalidModelError

FLEX_PREFIX = "Flex"


def is_flex(operator: Operator) -> bool:
    return operator.is_custom and operator.kind.startswith(FLEX_PREFIX)


@dataclass(frozen=True)
class FlexNode:
    definition: bytes
    op_type: str
    attributes: dict[str, Any]

    @classmethod
    def of(cls, operator: Operator) -> "FlexNode":
        try:
            definition = bytes(flexbuffers.GetRoot(operator.custom_options).AsVector[1].AsStringBytes)
            node = parse("Node", definition)
            return cls(definition, str(node.op), attributes_of(node))
        except Exception as error:  # flexbuffers checks nothing, so it fails in every way
            raise InvalidModelError(f"the options of {operator.kind!r} are damaged.") from error

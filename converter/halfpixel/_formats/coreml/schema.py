"""Apple's schema, from the coremltools that is installed. That package is read, and never imported.

Its import would load TensorFlow and PyTorch, and log failures. Our own pool leaves a user's import alone.
"""

import ast
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from halfpixel.errors import MissingDependencyError

# A protobuf message of Apple's.
Message = Any


@cache
def model_class() -> Any:
    package = find_spec("coremltools")
    if package is None or package.origin is None:
        raise MissingDependencyError(
            "a Core ML model needs the package coremltools: pip install 'halfpixel[coreml]'"
        )
    folder, pool = Path(package.origin).with_name("proto"), descriptor_pool.DescriptorPool()

    @cache
    def add(name: str) -> None:
        module = ast.parse((folder / name.replace(".proto", "_pb2.py")).read_bytes())
        literals = (node.value for node in ast.walk(module) if isinstance(node, ast.Constant))
        descriptor = max((each for each in literals if isinstance(each, bytes)), key=len)
        for other in descriptor_pb2.FileDescriptorProto.FromString(descriptor).dependency:
            add(other)
        pool.AddSerializedFile(descriptor)

    add("Model.proto")
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("CoreML.Specification.Model"))


def chosen(message: Message) -> tuple[str, Message]:
    """The name and the value of its one `oneof`. No name if it is unset, or newer than the schema."""
    name = message.WhichOneof(message.DESCRIPTOR.oneofs[0].name) or ""
    return name, getattr(message, name, None)


def enum_name(message: Message, field: str) -> str:
    """Raises ValueError for a number that the schema lacks."""
    number = getattr(message, field)
    value = message.DESCRIPTOR.fields_by_name[field].enum_type.values_by_number.get(number)
    if value is None:
        raise ValueError(f"its {field} is {number}, which this coremltools does not know")
    return str(value.name)

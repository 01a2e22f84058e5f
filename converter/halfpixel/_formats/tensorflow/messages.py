"""The few fields of TensorFlow's protobuf messages that show a graph's image ops."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from halfpixel.errors import InvalidInputError, UnsupportedError

_Field = descriptor_pb2.FieldDescriptorProto
# "type name number". A type that ends in * repeats. A map is a repeated pair of key and value.
_MESSAGES = {
    "SavedModel": "MetaGraph* meta_graphs 2",
    "MetaGraph": "Graph graph_def 2, SignatureEntry* signature_def 5",
    "SignatureEntry": "string key 1, Signature value 2",
    "Signature": "TensorInfoEntry* inputs 1, TensorInfoEntry* outputs 2",
    "TensorInfoEntry": "string key 1, Named value 2",
    "Named": "string name 1",
    "Graph": "Node* node 1, Library library 2",
    "Library": "Function* function 1",
    "Function": "Op signature 1, Node* node_def 3, TextEntry* ret 4, ArgumentEntry* arg_attr 7",
    "Op": "string name 1, Named* input_arg 2, Named* output_arg 3",
    "TextEntry": "string key 1, string value 2",
    "ArgumentEntry": "uint32 key 1, Attributes value 2",
    "Attributes": "AttributeEntry* attr 1",
    "Node": "string name 1, string op 2, string* input 3, AttributeEntry* attr 5",
    "AttributeEntry": "string key 1, Attribute value 2",
    "Attribute": "List list 1, bytes s 2, int64 i 3, float f 4, bool b 5, int32 type 6, Shape shape 7, "
    "Tensor tensor 8, Named func 10",
    "List": "bytes* s 2, int64* i 3, float* f 4, int32* type 6, Shape* shape 7, Named* func 9",
    "Shape": "Dimension* dim 2, bool unknown_rank 3",
    "Dimension": "int64 size 1",
    "Tensor": "int32 dtype 1, Shape tensor_shape 2, bytes tensor_content 4, float* float_val 5, "
    "int32* int_val 7, int64* int64_val 10",
}
DEFAULT_SIGNATURE = "serving_default"
DTYPES = {
    1: "float32", 2: "float64", 3: "int32", 4: "uint8", 5: "int16", 6: "int8", 7: "object",
    9: "int64", 10: "bool", 14: "bfloat16", 17: "uint16", 19: "float16",
    21: "variant", 22: "uint32", 23: "uint64",
}  # fmt: skip


def parse(message: str, data: bytes) -> Any:
    """Raises protobuf's DecodeError."""
    return message_factory.GetMessageClass(_pool().FindMessageTypeByName(message)).FromString(data)


@cache
def _pool() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="graph.proto")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for kind, field_name, number in map(str.split, fields.split(",")):
            label = _Field.LABEL_REPEATED if kind.endswith("*") else _Field.LABEL_OPTIONAL
            field = message.field.add(name=field_name, number=int(number), label=label)
            kind = kind.rstrip("*")
            if kind in _MESSAGES:
                field.type_name = kind
            field.type = _Field.TYPE_MESSAGE if kind in _MESSAGES else getattr(_Field, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool


def node_name(tensor: str) -> str:
    return str(tensor).removeprefix("^").partition(":")[0]


def tensor_aliases(names: Iterable[str]) -> dict[str, str]:
    """A user may name a node's first output with its ":0" or without."""
    return {alias: name for name in names for alias in (f"{name}:0", name.removesuffix(":0"))}


def chosen_signature(found: Iterable[str], wanted: str | None, any_will_do: bool = False) -> str:
    keys = sorted(key for key in found if not str(key).startswith("__"))
    if not keys:
        raise UnsupportedError(
            "the model has no signature and no traced function of its own, so there is no graph to convert. "
            "Save it with tf.saved_model.save(..., signatures=...)."
        )
    takes_first = len(keys) == 1 or (any_will_do and DEFAULT_SIGNATURE not in keys)
    if (key := wanted or (keys[0] if takes_first else DEFAULT_SIGNATURE)) not in keys:
        listed = ", ".join(map(repr, keys))
        raise InvalidInputError(f"the model has no signature {key!r}. Choose one with --signature: {listed}.")
    return key

"""Finds what a graph unwraps between a string input and its decoder."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import tensorflow as tf

from halfpixel._dialects.tensorflow.decoding import DECODE_OPS
from halfpixel._formats.tensorflow.frozen import Frozen
from halfpixel._formats.tensorflow.messages import node_name
from halfpixel._formats.tensorflow.preparing import plain_attributes
from halfpixel._runtime.envelopes import BASE64, Envelope

PARSE_OPS = ("ParseExample", "ParseExampleV2", "ParseSingleExample")
# They take bytes, where other ops take text.
UNWRAPPING_OPS = (*PARSE_OPS, "DecodeBase64", "DecodeRaw")


def envelopes_of(frozen: Frozen) -> dict[str, tuple[Envelope, ...]]:
    """By input, the outermost first."""
    functions = {each.signature.name: each for each in frozen.graph_def.library.function}
    found: dict[str, tuple[Envelope, ...]] = {}
    for each in (each for each in frozen.inputs if each.dtype == object):
        kinds: dict[bool, Envelope] = {}
        for node, nodes in _downstream(frozen.graph_def.node, [node_name(each.tensor)], functions):
            if node.op in DECODE_OPS:
                break
            if node.op in (*PARSE_OPS, "DecodeBase64"):
                kinds.setdefault(
                    node.op in PARSE_OPS, _features(node, nodes) if node.op in PARSE_OPS else BASE64
                )
        if kinds:
            found[each.name] = tuple(kinds.values())
    return found


def _downstream(
    nodes: Sequence[Any], sources: list[str], functions: dict[str, Any]
) -> Iterator[tuple[Any, Sequence[Any]]]:
    """Each node that depends on the sources, the nearest first, with the graph or body that it is in."""
    readers = defaultdict(list)
    for node in nodes:
        for name in node.input:
            readers[node_name(name)].append(node)
    for source in sources:
        for node in readers.pop(source, ()):
            sources.append(node.name)
            yield node, nodes
            for attribute in node.attr.values():
                if body := functions.get(attribute.func.name):
                    others = {name: each for name, each in functions.items() if each is not body}
                    yield from _downstream(body.node_def, [x.name for x in body.signature.input_arg], others)


def _features(node: Any, nodes: Sequence[Any]) -> Envelope:
    stated = plain_attributes(node)
    types = [*stated["sparse_types"], *stated["Tdense"], *stated.get("ragged_value_types", ())]
    counts = [1] * len(stated["sparse_types"]) + [math.prod(filter(None, x)) for x in stated["dense_shapes"]]
    keys = [*stated.get("sparse_keys", ()), *stated.get("dense_keys", ())]
    constants = {each.name: each.attr["value"].tensor for each in nodes if each.op == "Const"}
    for name in () if keys else map(node_name, node.input[2:]):
        if name in constants and constants[name].dtype == tf.string:
            keys += [key.decode(errors="replace") for key in tf.make_ndarray(constants[name]).flat]
    return dict(zip(keys, zip(types, counts + [1] * len(types), strict=False), strict=False))

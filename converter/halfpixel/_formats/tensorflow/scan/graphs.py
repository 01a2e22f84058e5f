"""Lists the image ops of a SavedModel or a GraphDef from the file alone, without TensorFlow."""

import graphlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from google.protobuf.message import DecodeError

from halfpixel._dialects.tensorflow import FRAMEWORK
from halfpixel._dialects.tensorflow.decoding import DECODE_OPS
from halfpixel._dialects.tensorflow.nodes import OPS, SETTINGS, image_op
from halfpixel._formats.options import Options
from halfpixel._formats.source import Listing, Source
from halfpixel._formats.tensorflow.messages import chosen_signature, node_name, parse, tensor_aliases
from halfpixel._formats.tensorflow.scan.facts import Fact, attributes_of, derive
from halfpixel._limits import MAX_NESTING, MAX_NODES, check_limit
from halfpixel._parameters import read_value
from halfpixel._sampling.ops import ImageOp, LocatedOp, locate
from halfpixel._sampling.spec import Role
from halfpixel._shapes import Shape, merged_shape
from halfpixel.errors import InvalidModelError, UnsupportedError

_CALLS = ("PartitionedCall", "StatefulPartitionedCall")
_BRANCHES = ("If", "StatelessIf", "Case", "StatelessCase")
# The graph, the node of each input by its name, the outputs, and notes on what the file leaves unsaid.
Contents = tuple[Any, dict[str, str], list[str], tuple[str, ...]]


def list_ops(source: Source, options: Options, read: Callable[[Source, Options], Contents]) -> Listing:
    try:
        graph, inputs, outputs, notes = read(source, options)
    except DecodeError as error:
        raise InvalidModelError(f"{source} is not a {source.format.name}, or is damaged.") from error
    shapes = options.input_shapes(dict.fromkeys(inputs), tensor_aliases(inputs))
    given = {inputs[name]: Fact(shape) for name, shape in shapes.items() if shape is not None}
    walk = _Walk(graph.library.function)
    try:
        walk.run(graph.node, given, outputs, depth=0)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InvalidModelError(f"{source} is damaged: its nodes do not fit together.") from error
    return Listing(tuple(walk.found), notes)


def read_graph_def(source: Source, options: Options) -> Contents:
    graph = parse("Graph", source.read())
    if not graph.node or not all(isinstance(node.name, str) and node.op for node in graph.node):
        raise DecodeError
    inputs = [node.name for node in graph.node if node.op == "Placeholder"]
    named = {name: node_name(name) for name in options.inputs or inputs}
    return graph, named, list(options.outputs) or [node.name for node in graph.node], ()


def read_saved_model(source: Source, options: Options) -> Contents:
    assert source.path is not None
    if not (source.path / "saved_model.pb").is_file():
        raise UnsupportedError(f"{source} is a SavedModel in text form. Save it again, without as_text.")
    models = parse("SavedModel", replace(source, path=source.path / "saved_model.pb").read()).meta_graphs
    if not models or not models[0].graph_def.node:
        raise DecodeError
    signatures = {
        each.key: each.value for each in models[0].signature_def if not str(each.key).startswith("__")
    }
    if not signatures:
        note = "The SavedModel has no signature, so its image ops are listed only when it is converted."
        return models[0].graph_def, {}, [], (note,)
    key = chosen_signature(signatures, options.signature, any_will_do=True)
    notes = (f"This is the signature {key!r}, of {list(signatures)}.",) if len(signatures) > 1 else ()
    named = {each.key: node_name(each.value.name) for each in signatures[key].inputs}
    return models[0].graph_def, named, [each.value.name for each in signatures[key].outputs], notes


class _Walk:
    """Visits the nodes that the outputs need, inputs first, and each function at each of its calls."""

    def __init__(self, functions: Iterable[Any]) -> None:
        self.found: list[LocatedOp] = []
        self._functions = {function.signature.name: function for function in functions}
        self._visits = 0

    def run(
        self, nodes: Iterable[Any], given: Mapping[str, Fact], outputs: Sequence[str], depth: int
    ) -> list[Fact]:
        check_limit("the depth to which the model's functions nest", depth, MAX_NESTING)
        by_name = {node.name: node for node in nodes if node.name not in given}
        results: dict[str, list[Fact]] = {name: [fact] for name, fact in given.items()}

        def fact(tensor: str) -> Fact:
            # Within a function, an output is named too, as in "node:output:0".
            index = tensor.rpartition(":")[2] if ":" in tensor else "0"
            known = results.get(node_name(tensor), [])
            return known[int(index)] if index.isdecimal() and int(index) < len(known) else Fact()

        for node in _needed(by_name, outputs):
            self._visits += 1
            check_limit("the number of nodes in the model", self._visits, MAX_NODES)
            results[node.name] = self._visit(
                node, [fact(each) for each in node.input if each[:1] != "^"], depth
            )
        return [fact(output) for output in outputs]

    def _visit(self, node: Any, inputs: list[Fact], depth: int) -> list[Fact]:
        attributes = attributes_of(node)
        stated = attributes.get("_output_shapes") or [None]
        facts = [derive(node.op, attributes, inputs)]
        if node.op in OPS:
            self.found.append(_located(node.name, node.op, attributes, inputs, stated[0]))
            facts = [Fact(self.found[-1].output_shape)]
        elif node.op in _CALLS or node.op in self._functions:
            facts = self._call(attributes["f"].name if node.op in _CALLS else node.op, inputs, depth)
        else:
            values = [
                each
                for value in attributes.values()
                for each in (value if isinstance(value, list) else [value])
            ]
            for name in [value.name for value in values if hasattr(value, "name")]:
                # A loop's body sees other values in each round.
                self._call(name, inputs[1:] if node.op in _BRANCHES else [], depth)
        facts += [Fact()] * (len(stated) - len(facts))
        return [
            replace(fact, shape=merged_shape(fact.shape, shape))
            for fact, shape in zip(facts, [*stated, *[None] * len(facts)], strict=False)
        ]

    def _call(self, name: str, inputs: Sequence[Fact], depth: int) -> list[Fact]:
        if (function := self._functions.get(name)) is None:
            return []
        stated = {each.key: attributes_of(each.value).get("_output_shapes") for each in function.arg_attr}
        given = {}
        for index, argument in enumerate(function.signature.input_arg):
            fact = inputs[index] if index < len(inputs) else Fact()
            given[argument.name] = replace(
                fact, shape=merged_shape(fact.shape, (stated.get(index) or [None])[0])
            )
        returned = {each.key: each.value for each in function.ret}
        outputs = [returned[argument.name] for argument in function.signature.output_arg]
        return self.run(function.node_def, given, outputs, depth + 1)


def _needed(nodes: Mapping[str, Any], outputs: Sequence[str]) -> list[Any]:
    sources: dict[str, list[str]] = {}
    pending = [node_name(output) for output in outputs]
    for name in pending:
        if name in nodes and name not in sources:
            feeding = [each for each in map(node_name, nodes[name].input) if each in nodes]
            pending += feeding
            # TensorFlow 1's loops close through this op.
            sources[name] = [each for each in feeding if nodes[each].op != "NextIteration"]
    in_file_order = {name: sources[name] for name in nodes if name in sources}
    return [nodes[name] for name in graphlib.TopologicalSorter(in_file_order).static_order()]


def _located(
    name: str, op_type: str, attributes: Mapping[str, Any], inputs: Sequence[Fact], stated: Shape | None
) -> LocatedOp:
    dtype = "object" if op_type in DECODE_OPS else attributes.get("T", attributes.get("dtype", "float32"))
    for key in attributes.keys() & SETTINGS.keys() - {"noise"}:
        read_value(SETTINGS[key], attributes[key], f"node {name!r}: {key!r}")
    try:
        op = image_op(name, op_type, attributes, [fact.constant for fact in inputs])
    except UnsupportedError as error:
        # What lies outside the image changes no shape.
        plain = {"noise": "zero", "uniform_noise": False, "interpolation": "BILINEAR", "fill_value": 0.0}
        at = _located(name, op_type, plain, inputs, stated)
        return replace(at, op=ImageOp(FRAMEWORK, op_type, {}, None, notes=(str(error),)))
    facts = dict(zip(op.spec.roles, inputs[1:], strict=False))
    # A size may be known in part.
    values = {role: fact.value if role is Role.SIZE else fact.constant for role, fact in facts.items()}
    at = locate(name, op, inputs[0].shape, dtype, {role: fact.shape for role, fact in facts.items()}, values)
    return replace(at, output_shape=merged_shape(at.output_shape, stated))

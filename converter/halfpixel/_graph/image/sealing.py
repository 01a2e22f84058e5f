"""Moves the float arithmetic of sizes, positions and tables into functions.

Tools that quantize a model or make it float16 change every float32 tensor of its graph, and onnxslim takes
what follows from a shape for whole numbers. All leave functions alone, and onnxruntime expands them on load.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import onnx_ir as ir

from halfpixel._graph.builder import DOMAIN, DOMAIN_VERSION
from halfpixel._graph.image.catalog import SEAL_NAME, is_op_body, own_op
from halfpixel._graph.image.functions.body import Body
from halfpixel._graph.naming import Namer, assign_names, namer_beside, source_name
from halfpixel._graph.target import DEFAULT_TARGET
from halfpixel._graph.values import constant_tensor, new_constant, nodes_within

_DOMAIN = f"{DOMAIN}.positions"
_FIRST_OPSET_WITH_CAST_LIKE = 15
_FLOATS = (ir.DataType.FLOAT, ir.DataType.DOUBLE)
_MEASURES = ("Shape", "Size")
# A larger constant is no part of a size.
_MOST_LENGTHS = 16


def seal_positions(model: ir.Model, exact: bool) -> None:
    """Only in a model that holds functions of ours already."""
    if not any(map(is_op_body, model.functions.values())):
        return
    chosen: set[ir.Node] = set()
    for node in model.graph.all_nodes():
        if op := own_op(node):
            chosen |= (written := _written_for(node))
            # An exact model is not to be rounded, and keeps its ops in sight.
            if not exact and op.takes_positions and _reads_only_constants(node, written):
                chosen.add(node)
    if model.producer_name == "halfpixel":
        sizes = _size_arithmetic(model.graph)
        chosen.update(x for x in sizes if _has_floats(x, (ir.DataType.FLOAT,)))
    sealer = _Sealer(model)
    for graph in (model.graph, *model.graph.subgraphs()):
        for group in _stages(graph, chosen):
            sealer.seal(graph, group)
    if sealer.anchor.uses():
        model.graph.register_initializer(sealer.anchor)
    if chosen:
        model.graph.sort()


def _written_for(op: ir.Node) -> set[ir.Node]:
    """The nodes that compute an op's tables or positions, if any is in floats. They bear the op's name."""
    name, found, pending = source_name(op), set[ir.Node](), list(op.inputs[1:])
    while name and pending:
        node = value.producer() if (value := pending.pop()) else None
        if (
            node
            and node not in found
            and _is_plain(node)
            and str(node.name).startswith((f"{name}/", f"{name}:"))
        ):
            found.add(node)
            pending += node.inputs
    return found if any(map(_has_floats, found)) else set()


def _reads_only_constants(op: ir.Node, written: set[ir.Node]) -> bool:
    """Such boxes and positions would be halved on their way into the op, so it joins them in the function."""
    read = {*op.inputs[1:], *(value for node in written for value in node.inputs)}
    return all(x.dtype not in _FLOATS or x.producer() in written or _stored(x) is not None for x in read if x)


def _stored(value: ir.Value) -> ir.TensorProtocol | None:
    """A graph input's initializer is only a default."""
    return None if value.is_graph_input() else constant_tensor(value)


def _size_arithmetic(graph: ir.Graph) -> Iterator[ir.Node]:
    """The nodes that read nothing but the lengths of tensors, and a few numbers."""
    lengths: set[ir.Value] = set()
    for node in graph.all_nodes():
        given = [x for x in node.inputs if x and ((held := _stored(x)) is None or held.size > _MOST_LENGTHS)]
        if node.op_type in _MEASURES:
            lengths.update(node.outputs)
        elif _is_plain(node) and given and lengths.issuperset(given):
            lengths.update(node.outputs)
            yield node


def _is_plain(node: ir.Node) -> bool:
    is_typed = all(isinstance(x.type, ir.TensorType) for x in (*node.inputs, *node.outputs) if x)
    return is_typed and not node.domain and node.op_type not in (*_MEASURES, "Constant", "If", "Loop", "Scan")


def _has_floats(node: ir.Node, dtypes: Sequence[ir.DataType] = _FLOATS) -> bool:
    return any(x is not None and x.dtype in dtypes for x in (*node.inputs, *node.outputs))


def _stages(graph: ir.Graph, chosen: set[ir.Node]) -> list[list[ir.Node]]:
    """Groups that no path leaves and enters again: each step from a chosen node to another begins a stage."""
    stages: dict[ir.Node, int] = {}
    groups: dict[int, list[ir.Node]] = defaultdict(list)
    for node in graph if chosen else ():
        feeders = (
            feeder for inner in nodes_within(node) for feeder in inner.predecessors() if feeder in stages
        )
        stages[node] = max((stages[x] + (x in chosen and node not in chosen) for x in feeders), default=0)
        if node in chosen:
            groups[stages[node]].append(node)
    parts = (part for group in groups.values() for part in _connected(group))
    return [part for part in parts if any(map(_has_floats, part))]


def _connected(nodes: Sequence[ir.Node]) -> Iterator[list[ir.Node]]:
    """The parts that share no computed value. One call for them all would tie unrelated branches together."""
    places = {node: at for at, node in enumerate(nodes)}
    seen: set[ir.Value] = set()
    while places:
        pending, part = [next(iter(places))], {}
        while pending:
            if (node := pending.pop()) in places:
                part[places.pop(node)] = node
                shared = {x for x in (*node.inputs, *node.outputs) if x and _stored(x) is None} - seen
                seen |= shared
                pending += [each for x in shared for each in (x.producer(), *x.consumers()) if each]
        yield [part[at] for at in sorted(part)]


class _Sealer:
    def __init__(self, model: ir.Model) -> None:
        self._model, self._opset = model, model.opset_imports[""]
        self._functions = Namer(function.name for function in model.functions.values())
        self._nodes = Namer(node.name for node in model.graph.all_nodes())
        # A tool makes this float16 with the rest, and the floats that leave a function follow it.
        self.anchor = new_constant(0, np.float32)
        self.anchor.name = namer_beside([model.graph]).unique("halfpixel/float")

    def seal(self, graph: ir.Graph, group: Sequence[ir.Node]) -> None:
        members, made = set(group), (value for node in group for value in node.outputs)
        leaving = [x for x in made if x.is_graph_output() or not members.issuperset(x.consumers())]
        inside, inputs = self._copied(group, leaving)
        # In our own domain if it holds an op of ours, so that the graph still shows that it has one.
        domain, name = DOMAIN if any(map(own_op, group)) else _DOMAIN, self._functions.unique(SEAL_NAME)
        inside.opset_imports.update(
            {"": self._opset} | ({DOMAIN: DOMAIN_VERSION} if domain == DOMAIN else {})
        )
        self._model.functions[domain, name, ""] = ir.Function(domain, name, graph=inside, attributes=[])
        self._model.opset_imports.setdefault(domain, 1)
        outputs = [ir.Value(name=x.name, type=x.type, shape=x.shape) for x in leaving]
        call = ir.node(
            name, inputs, domain=domain, outputs=outputs, name=self._nodes.unique(f"halfpixel/{name}")
        )
        graph.insert_after(group[-1], call)
        ir.convenience.replace_all_uses_with(leaving, outputs, replace_graph_outputs=True)
        read = [
            x for node in group for x in node.inputs if x and x.is_initializer() and not x.is_graph_input()
        ]
        graph.remove(group, safe=True)
        for value in read:
            if value.graph is not None and not value.uses() and not value.is_graph_output():
                del value.graph.initializers[str(value.name)]

    def _copied(
        self, group: Sequence[ir.Node], leaving: Sequence[ir.Value]
    ) -> tuple[ir.Graph, list[ir.Value]]:
        """A function's body, with its constants inside. And the values that a call must give it."""
        body = Body({}, self._opset, DEFAULT_TARGET)
        formals: dict[ir.Value, ir.Value] = {}
        inner: dict[ir.Value, ir.Value] = {}
        for node in group:
            for value in (x for x in node.inputs if x is not None and x not in inner):
                if (held := _stored(value)) is not None:
                    inner[value] = body.op("Constant", value=ir.tensor(held.numpy()))
                else:
                    formal = formals[value] = ir.val("input")
                    inner[value] = (
                        body.cast(formal, np.float32) if value.dtype == ir.DataType.FLOAT else formal
                    )
            inner.update({value: ir.val(node.op_type) for value in node.outputs})
            inputs, outputs = [x and inner[x] for x in node.inputs], [inner[x] for x in node.outputs]
            body.nodes.append(
                ir.Node(
                    node.domain,
                    node.op_type,
                    inputs,
                    node.attributes.values(),
                    outputs=outputs,
                    name=node.name,
                )
            )
        for value in leaving if self._opset >= _FIRST_OPSET_WITH_CAST_LIKE else ():
            if value.dtype == ir.DataType.FLOAT:
                inner[value] = body.op(
                    "CastLike", inner[value], formals.setdefault(self.anchor, ir.val("like"))
                )
        inside = ir.Graph(
            list(formals.values()), [inner[x] for x in leaving], nodes=body.nodes, name="positions"
        )
        assign_names(inside)
        return inside, list(formals)

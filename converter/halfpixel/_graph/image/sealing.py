"""Moves the float arithmetic of sizes, positions and tables into functions.

Tools that quantize a model or make it float16 change every float32 tensor of its graph, and onnxslim takes
what follows from a shape for whole numbers. All leave functions alone, and onnxruntime expands them on load.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import onnx_ir as ir

from halfpixel._graph.builder import DOMAIN
from halfpixel._graph.image.catalog import SEAL_NAME, own_op
from halfpixel._graph.naming import Namer, namer_beside, source_name
from halfpixel._graph.outlining import outline
from halfpixel._graph.values import ancestors, new_constant, read_by, stored_tensor

_DOMAIN = f"{DOMAIN}.positions"
_FLOATS = (ir.DataType.FLOAT, ir.DataType.DOUBLE)
_MEASURES = ("Shape", "Size")
# A larger constant is no part of a size.
_MOST_LENGTHS = 16


def seal_positions(model: ir.Model, exact: bool) -> None:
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
    functions = Namer(function.name for function in model.functions.values())
    nodes = Namer(node.name for node in model.graph.all_nodes())
    like = new_constant(0, np.float32)
    like.name = namer_beside([model.graph]).unique("halfpixel/float")
    for group in [x for graph in (model.graph, *model.graph.subgraphs()) for x in _stages(graph, chosen)]:
        members, made = set(group), (value for node in group for value in node.outputs)
        leaving = [x for x in made if x.is_graph_output() or not members.issuperset(x.consumers())]
        # In our own domain if it holds an op of ours, so that the graph still shows that it has one.
        domain, name = DOMAIN if any(map(own_op, group)) else _DOMAIN, functions.unique(SEAL_NAME)
        outline(model, group, leaving, (domain, name), like).name = nodes.unique(f"halfpixel/{name}")
    if like.uses():
        model.graph.register_initializer(like)
    if chosen:
        model.graph.sort()


def _written_for(op: ir.Node) -> set[ir.Node]:
    """The nodes that compute an op's tables or positions, if any is in floats. They bear the op's name."""
    name = source_name(op)

    def is_its_own(node: ir.Node) -> bool:
        return bool(name) and _is_plain(node) and str(node.name).startswith((f"{name}/", f"{name}:"))

    found = set(filter(is_its_own, ancestors(op.inputs[1:], is_its_own)))
    return found if any(map(_has_floats, found)) else set()


def _reads_only_constants(op: ir.Node, written: set[ir.Node]) -> bool:
    """Such boxes and positions would be halved on their way into the op, so it joins them in the function."""
    read = {*op.inputs[1:], *(value for node in written for value in node.inputs)}
    return all(
        x.dtype not in _FLOATS or x.producer() in written or stored_tensor(x) is not None for x in read if x
    )


def _size_arithmetic(graph: ir.Graph) -> Iterator[ir.Node]:
    """The nodes that read nothing but the lengths of tensors, and a few numbers."""
    lengths: set[ir.Value] = set()
    for node in graph.all_nodes():
        given = [
            x for x in node.inputs if x and ((held := stored_tensor(x)) is None or held.size > _MOST_LENGTHS)
        ]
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
        feeders = (x for value in read_by(node) if (x := value.producer()) in stages)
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
                shared = {x for x in (*node.inputs, *node.outputs) if x and stored_tensor(x) is None} - seen
                seen |= shared
                pending += [each for x in shared for each in (x.producer(), *x.consumers()) if each]
        yield [part[at] for at in sorted(part)]

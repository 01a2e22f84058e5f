"""Moves nodes of a finished graph into a function, and leaves a call in their place."""

from collections.abc import Sequence

import numpy as np
import onnx_ir as ir

from halfpixel._graph.builder import DOMAIN, DOMAIN_VERSION
from halfpixel._graph.image.functions.body import Body
from halfpixel._graph.naming import assign_names
from halfpixel._graph.target import DEFAULT_TARGET
from halfpixel._graph.values import stored_tensor

FIRST_OPSET_WITH_CAST_LIKE = 15


def outline(
    model: ir.Model,
    group: Sequence[ir.Node],
    leaving: Sequence[ir.Value],
    function: tuple[str, str],
    like: ir.Value,
    first_inputs: Sequence[ir.Value] = (),
) -> ir.Node:
    """Returns the call, which gives the values `leaving`. `function` is its domain and name.

    Those of the type of `like` keep to it, should a tool make it float16.
    Those nodes of the group that others still read stay in the graph too.
    """
    graph, (domain, name), opset = group[-1].graph, function, model.opset_imports[""]
    assert graph is not None
    formals = {value: ir.val("input") for value in first_inputs}
    inside = _copied(group, leaving, formals, like, opset)
    inside.opset_imports.update({"": opset} | ({DOMAIN: DOMAIN_VERSION} if domain == DOMAIN else {}))
    model.functions[domain, name, ""] = ir.Function(domain, name, graph=inside, attributes=[])
    model.opset_imports.setdefault(domain, 1)
    outputs = [ir.Value(name=x.name, type=x.type, shape=x.shape) for x in leaving]
    call = ir.node(name, list(formals), domain=domain, outputs=outputs)
    graph.insert_after(group[-1], call)
    ir.convenience.replace_all_uses_with(leaving, outputs, replace_graph_outputs=True)
    read = [x for node in group for x in node.inputs if x and x.is_initializer() and not x.is_graph_input()]
    for node in reversed(group):
        if not any(value.uses() or value.is_graph_output() for value in node.outputs):
            graph.remove(node, safe=True)
    for value in read:
        if value.graph is not None and not value.uses() and not value.is_graph_output():
            del value.graph.initializers[str(value.name)]
    return call


def _copied(
    group: Sequence[ir.Node],
    leaving: Sequence[ir.Value],
    formals: dict[ir.Value, ir.Value],
    like: ir.Value,
    opset: int,
) -> ir.Graph:
    """The body, with its constants inside. `formals` gains the values that a call must give it."""
    body = Body({}, opset, DEFAULT_TARGET)
    inner: dict[ir.Value, ir.Value] = {}
    for node in group:
        for value in (x for x in node.inputs if x is not None and x not in inner):
            if (held := stored_tensor(value)) is not None:
                inner[value] = body.op("Constant", value=ir.tensor(held.numpy()))
            else:
                formal = formals.setdefault(value, ir.val("input"))
                inner[value] = body.cast(formal, np.float32) if value.dtype == ir.DataType.FLOAT else formal
        inner.update({value: ir.val(node.op_type) for value in node.outputs})
        inputs, outputs = [x and inner[x] for x in node.inputs], [inner[x] for x in node.outputs]
        body.nodes.append(
            ir.Node(
                node.domain, node.op_type, inputs, node.attributes.values(), outputs=outputs, name=node.name
            )
        )
    for value in leaving if opset >= FIRST_OPSET_WITH_CAST_LIKE else ():
        if value.dtype == like.dtype:
            inner[value] = body.op("CastLike", inner[value], formals.setdefault(like, ir.val("like")))
    inside = ir.Graph(list(formals.values()), [inner[x] for x in leaving], nodes=body.nodes, name="body")
    assign_names(inside)
    return inside

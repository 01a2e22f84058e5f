"""Respells a finished model, or a piece that is to go into one, in an older opset.

It must know each op whose meaning has changed. ONNX's checker finds whatever else an opset lacks.
"""

from collections.abc import Sequence
from contextlib import suppress

import onnx
import onnx_ir as ir

from halfpixel._graph.inference import infer_outputs
from halfpixel._graph.naming import all_values, assign_names
from halfpixel._graph.respelling import Respelling
from halfpixel._graph.storage import without_weights
from halfpixel._spelling import shortened

OLDEST_OPSET = 11


def lower(piece: ir.Model, opset: int, is_whole: bool = False) -> str | None:
    """Returns what that opset lacks, if anything. The piece is then of no further use.

    In a model that `is_whole`, a tensor may be empty, as detections are, and a Pad may name only some axes.
    """
    own = piece.opset_imports[""]
    # What is learnt from these callers need not hold of later ones.
    stated = {x: (x.type, x.shape) for each in piece.functions.values() for x in all_values(each.graph)}
    for function in piece.functions.values():
        callers = [node for node in piece.graph.all_nodes() if node.op_identifier() == function.identifier()]
        _learn_types(function, callers, own)
        if opset < 12:
            _fix_attributes(function, callers)
    for graph in (piece.graph, *(function.graph for function in piece.functions.values())):
        for node in list(graph.all_nodes()):
            if not node.domain and (lack := Respelling(node, own, opset, is_whole).apply()):
                return f"node {node.name!r} is a {node.op_type} {lack}"
        graph.opset_imports[""] = opset
    for function in piece.functions.values():
        for value in all_values(function.graph):
            value.type, value.shape = stated.get(value, (None, None))
        assign_names(function.graph, ["output"])
    # The checker wants the rank of each input. A whole model is loaded afterwards, which checks it too.
    if is_whole and any(value.shape is None for value in piece.graph.inputs):
        return None
    try:
        onnx.checker.check_model(without_weights(piece), full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        cause, _, place = str(error).partition("==> Context: Bad node spec for node. Name:")
        name, _, kind = (part.strip() for part in place.rpartition("OpType:"))
        return shortened(f"node {name!r} ({kind}): {cause}" if place else cause)
    return None


def _learn_types(function: ir.Function, callers: Sequence[ir.Node], opset: int) -> None:
    """The types of a body's values, as far as all its callers agree on them."""
    for formal, *given in zip(function.inputs, *(node.inputs for node in callers), strict=False):
        if len(dtypes := {value and value.dtype for value in given}) == 1 and (dtype := dtypes.pop()):
            formal.dtype = dtype
    for node in function.all_nodes():
        stated = dict(node.attributes)
        node.attributes.update(as_given(stated, callers[0]))
        # An unknown type only leaves an op as it is.
        with suppress(onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
            if all(value is None or value.dtype for value in node.inputs):
                infer_outputs(node, opset)
        node.attributes.update(stated)
        for value in node.outputs:
            value.shape = None


def _fix_attributes(function: ir.Function, callers: Sequence[ir.Node]) -> None:
    """Before opset 12, a body cannot read a number from an attribute, so it takes its callers' own."""
    for node in function.all_nodes():
        given = [as_given(dict(node.attributes), caller) for caller in callers]
        if all([x.value for x in each.values()] == [x.value for x in given[0].values()] for each in given):
            node.attributes.update(given[0])


def as_given(attributes: dict[str, ir.Attr], caller: ir.Node) -> dict[str, ir.Attr]:
    return {
        key: ir.Attr(key, attribute.type, caller.attributes[str(attribute.ref_attr_name)].value)
        for key, attribute in attributes.items()
        if attribute.ref_attr_name in caller.attributes
    }

"""Loads an ONNX model, and works out every shape and small value that its input shapes decide."""

import onnx_ir as ir
from onnx_ir.passes.common import InlinePass

from halfpixel._formats.options import Options
from halfpixel._formats.source import Source
from halfpixel._graph.builder import DOMAIN
from halfpixel._graph.inference import folded_outputs, infer_outputs
from halfpixel._graph.storage import read_model
from halfpixel._graph.values import shape_of
from halfpixel._limits import MAX_NESTING, MAX_NODES, check_limit
from halfpixel.errors import InvalidModelError


def load(source: Source, options: Options) -> ir.Model:
    """The model, with the given input shapes and with every function but ours expanded."""
    try:
        model = ir.from_proto(read_model(source.path or source.content))
        check_limit("the number of nodes in the model", _expanded_size(model, model.graph, {}, 0), MAX_NODES)
        InlinePass(lambda function: function.domain != DOMAIN)(model)
    except (RuntimeError, ValueError, KeyError) as error:
        raise InvalidModelError(f"{source} is not an ONNX model, or is damaged.") from error
    if source.path is not None:
        ir.external_data.set_base_dir(model.graph, source.path.absolute().parent)
    fix_input_shapes(model, options)
    return model


def fix_input_shapes(model: ir.Model, options: Options) -> None:
    inputs = {str(value.name): value for value in model.graph.inputs if not value.is_initializer()}
    for name, shape in options.input_shapes({name: shape_of(x) for name, x in inputs.items()}).items():
        inputs[name].shape = completed(None if shape is None else ir.Shape(shape), inputs[name].shape)


def learn_results(node: ir.Node, opset: int) -> None:
    """Add what the node's inputs say of its results to what the file states."""
    stated = [(value.type, value.shape) for value in node.outputs]
    if node.op_type == "If":
        _learn_from_branches(node)
    elif not node.domain and not any(a.type == ir.AttributeType.GRAPH for a in node.attributes.values()):
        try:
            infer_outputs(node, opset)
            for value, array in zip(node.outputs, folded_outputs(node, opset) or (), strict=False):
                value.const_value = ir.Tensor(array, name=value.name)
        except Exception:
            # An op that onnx does not know, or an input of unknown type, only leaves these results dynamic.
            pass
    for value, (kind, shape) in zip(node.outputs, stated, strict=True):
        value.type = value.type or kind
        value.shape = completed(value.shape, shape)


def completed(shape: ir.Shape | None, other: ir.Shape | None) -> ir.Shape | None:
    """`shape`, with its dynamic dimensions taken from `other`."""
    if shape is None or other is None or len(shape) != len(other):
        return other if shape is None else shape
    return ir.Shape([a if isinstance(a, int) else b for a, b in zip(shape, other, strict=True)])


def _learn_from_branches(node: ir.Node) -> None:
    branches = [a.as_graph().outputs for a in node.attributes.values() if a.type == ir.AttributeType.GRAPH]
    for value, *results in zip(node.outputs, *branches, strict=False):
        if results and len({(result.dtype, shape_of(result)) for result in results}) == 1:
            value.type, value.shape = results[0].type, results[0].shape


def _expanded_size(model: ir.Model, graph: ir.Graph, sizes: dict[object, int], depth: int) -> int:
    check_limit("the depth to which the model's functions nest", depth, MAX_NESTING)
    total = 0
    for node in graph.all_nodes():
        key = node.op_identifier()
        if key not in sizes:
            is_call = key in model.functions and node.domain != DOMAIN
            sizes[key] = _expanded_size(model, model.functions[key].graph, sizes, depth + 1) if is_call else 1
        total += sizes[key]
    return total

"""Opens an ONNX model, and works out every shape and small value that its input shapes decide."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import onnx
import onnx_ir as ir
from onnx_ir.passes.common import InlinePass

from halfpixel._formats.options import Options
from halfpixel._formats.source import Source
from halfpixel._graph.builder import DOMAIN
from halfpixel._graph.image.catalog import LOADER, LayoutRule, OwnOp, is_op_body, own_op
from halfpixel._graph.image.sizes import trace_entries
from halfpixel._graph.inference import folded_outputs, infer_outputs
from halfpixel._graph.naming import all_values
from halfpixel._graph.opsets import as_given
from halfpixel._graph.values import dtype_of, rank_of, shape_of, size_of, subgraphs_of
from halfpixel._limits import MAX_NESTING, MAX_NODES, MAX_RANK, check_limit, check_tensor_size
from halfpixel._sampling.decoding import Colors
from halfpixel._sampling.resize import AXIS_ATTRIBUTES
from halfpixel.errors import InvalidModelError

IMAGE_OPS = ("Resize", "Upsample", "GridSample", "RoiAlign")


def opened(source: Source, proto: onnx.ModelProto, options: Options, *, expands_ours: bool) -> ir.Model:
    """With `shapes` applied. A function with an image op is expanded, since each call has its own sizes.

    Those in which halfpixel has fused or sealed its ops cannot be made again from their nodes.
    """

    @cache
    def is_expanded(key: ir.OperatorIdentifier) -> bool:
        function = model.functions.get(key)
        if function is None or is_op_body(function) or (function.domain == DOMAIN and not expands_ours):
            return False
        return any(
            node.op_type in IMAGE_OPS or node.domain == DOMAIN or is_expanded(node.op_identifier())
            for node in function.all_nodes()
        )

    try:
        model = as_ir(proto)
        _check_limits(model, proto)
        # Both steps refuse a cycle, of nodes or of calls, on which no walk would end.
        for graph in (model.graph, *(function.graph for function in model.functions.values())):
            graph.sort()
        InlinePass().requires(model)
        if expanded := set(filter(is_expanded, model.functions)):
            InlinePass(lambda function: function.identifier() in expanded)(model)
    except (RuntimeError, ValueError, KeyError, TypeError, ir.passes.InvariantError) as error:
        raise InvalidModelError(f"{source} is not an ONNX model, or is damaged.") from error
    if source.path is not None:
        ir.external_data.set_base_dir(model.graph, source.path.absolute().parent)
    fix_input_shapes(model, options)
    return model


def as_ir(proto: onnx.ModelProto) -> ir.Model:
    """The standard domain has two names, and here only the empty one."""
    model = ir.from_proto(proto)
    for imports in (model.opset_imports, *(function.opset_imports for function in model.functions.values())):
        if "ai.onnx" in imports:
            imports.setdefault("", imports.pop("ai.onnx"))
    return model


def fix_input_shapes(model: ir.Model, options: Options) -> None:
    inputs = {str(value.name): value for value in model.graph.inputs if not value.is_initializer()}
    for name, shape in options.input_shapes({name: shape_of(x) for name, x in inputs.items()}).items():
        inputs[name].shape = completed(None if shape is None else ir.Shape(shape), inputs[name].shape)


def opset_of(model: ir.Model) -> int:
    return model.opset_imports.get("", 1)


def walk(model: ir.Model, graph: ir.Graph, is_read: Callable[[ir.Node], bool]) -> None:
    """Give each node's results their shapes, in order, unless `is_read` takes the node."""
    for node in graph:
        if not is_read(node):
            for body in subgraphs_of(node):
                walk(model, body, is_read)
            learn_results(model, node)
        for value in node.outputs:
            _check_size(value)


@contextmanager
def as_stated(model: ir.Model) -> Iterator[None]:
    """Afterwards the model's values forget what was learnt of them, unless that contradicts the file."""

    def made() -> dict[object, ir.Value]:
        """A value that replaces another has its name."""
        return {(value.graph, value.name): value for value in all_values(model.graph) if value.producer()}

    stated = {key: (value.type, value.shape) for key, value in made().items()}
    yield
    for key, value in made().items():
        if key not in stated:
            continue
        kind, shape = stated[key]
        value.const_value = None
        if kind is None and (node := value.producer()) and (node.domain == DOMAIN or node.op_type == "If"):
            # Nothing could infer it again.
            continue
        if kind is None or value.type is None:
            value.type = kind
        if shape is None or value.shape is None or len(shape) != len(value.shape):
            value.shape = shape
        else:
            pairs = zip(shape, value.shape, strict=True)
            value.shape = ir.Shape([b if isinstance(a, int) and isinstance(b, int) else a for a, b in pairs])


def learn_results(model: ir.Model, node: ir.Node) -> None:
    """Add what the node's inputs say of its results to what the file states."""
    stated, opset = [(value.type, value.shape) for value in node.outputs], opset_of(model)
    if node.op_type == "If":
        _learn_from_branches(node)
    elif (called := model.functions.get(node.op_identifier())) is not None and not is_op_body(called):
        _learn_from_body(model, node)
    elif not node.domain and not subgraphs_of(node):
        try:
            infer_outputs(node, opset)
            _mend_inference(node)
            for value, array in zip(node.outputs, folded_outputs(node, opset) or (), strict=False):
                value.const_value = ir.Tensor(array, name=value.name)
        except Exception:
            # An op that onnx does not know, or an input of unknown type, only leaves these results dynamic.
            pass
    elif (op := own_op(node)) and node.outputs and node.outputs[0].type is None:
        _learn_from_own_op(node, op)
    elif node.domain != DOMAIN and node.outputs and node.outputs[0].type is None:
        node.outputs[0].type = _likely_type(node)
    for value, (kind, shape) in zip(node.outputs, stated, strict=True):
        value.type = value.type or kind
        value.shape = completed(value.shape, shape)


def first_misfit(model: ir.Model, start: ir.Node) -> ir.Node | None:
    """After a walk, the first node that depends on `start` and cannot take the shapes of its inputs."""
    reached = {start}
    for node in model.graph.all_nodes():
        inputs = [value for value in node.inputs if value is not None]
        if reached.isdisjoint(value.producer() for value in inputs):
            continue
        reached.add(node)
        if node.domain or node.op_type in IMAGE_OPS or any(None in (x.type, x.shape) for x in inputs):
            continue
        if node.op_type == "Reshape":
            before, after = size_of(inputs[0]), size_of(node.outputs[0])
            if None not in (before, after) and before != after:
                return node
        if not subgraphs_of(node):
            try:
                infer_outputs(node, opset_of(model))
            except onnx.shape_inference.InferenceError:
                return node
            learn_results(model, node)
    return None


def completed(shape: ir.Shape | None, other: ir.Shape | None) -> ir.Shape | None:
    """`shape`, with its dynamic dimensions taken from `other`."""
    if shape is None or other is None or len(shape) != len(other):
        return other if shape is None else shape
    return ir.Shape([a if isinstance(a, int) else b for a, b in zip(shape, other, strict=True)])


def _mend_inference(node: ir.Node) -> None:
    """Where onnx's own knows too little, or is not what onnxruntime and PyTorch do."""
    if node.op_type == "Reshape" and (entries := trace_entries(node.inputs[1])):
        given = ir.Shape([x if isinstance(x, int) and x > 0 else None for x in entries])
        node.outputs[0].shape = completed(node.outputs[0].shape, given)
    elif node.op_type.endswith("Pool") and node.attributes.get_int("ceil_mode"):
        # A last window that starts in the padding is dropped.
        sides, shape = (shape_of(node.inputs[0]) or ())[2:], list(shape_of(node.outputs[0]) or ())  # type: ignore[arg-type]
        strides, pads = (
            node.attributes.get_ints(key, [x] * len(sides)) for key, x in (("strides", 1), ("pads", 0))
        )
        for axis, (side, stride, pad) in enumerate(zip(sides, strides, pads, strict=False), 2):
            if side and (length := shape[axis]) and (length - 1) * stride >= side + pad:
                shape[axis] = length - 1
        for value in node.outputs if shape else ():
            value.shape = completed(ir.Shape(shape), value.shape)


def _likely_type(node: ir.Node) -> ir.TypeProtocol | None:
    """Of an op from outside the standard, as quantizers and optimisers leave them without stating it."""
    inputs = [value for value in node.inputs if value is not None and value.dtype is not None]
    if node.op_type.startswith("QLinear"):
        return next(
            (x.type for x in reversed(inputs) if x.dtype in (ir.DataType.UINT8, ir.DataType.INT8)), None
        )
    return next((x.type for x in inputs[:1] if x.dtype and x.dtype.is_floating_point() and node.domain), None)


def _learn_from_own_op(node: ir.Node, op: OwnOp) -> None:
    """For one that stood in a function, where no type is stated."""
    image, result = node.inputs[0], node.outputs[0]
    if image is None or (op.output_dtype or image.dtype) is None:
        return
    result.type = ir.TensorType(ir.DataType.from_numpy(np.dtype(op.output_dtype or dtype_of(image))))
    if op.layout is LayoutRule.SPATIAL_AXES and (shape := list(shape_of(image) or ())):
        for key, table in zip(AXIS_ATTRIBUTES, op.first_tables(node), strict=True):
            shape[node.attributes[key].as_int()] = ((table and shape_of(table)) or (None,))[0]
        result.shape = ir.Shape(shape)
    elif op.name == LOADER:
        result.shape = ir.Shape([None, None, Colors(node.attributes["colors"].as_string()).channels])


def _learn_from_branches(node: ir.Node) -> None:
    branches = [branch.outputs for branch in subgraphs_of(node)]
    for value, *results in zip(node.outputs, *branches, strict=False):
        if results and len({(result.dtype, shape_of(result)) for result in results}) == 1:
            value.type, value.shape = results[0].type, results[0].shape


def _learn_from_body(model: ir.Model, call: ir.Node) -> None:
    body = model.functions[call.op_identifier()].graph.clone()
    for value in all_values(body):
        value.type = value.shape = None
    for node in body.all_nodes():
        node.attributes.update(as_given(dict(node.attributes), call))
    for formal, given in zip(body.inputs, call.inputs, strict=False):
        if given is not None:
            formal.type, formal.shape, formal.const_value = given.type, given.shape, given.const_value
    walk(model, body, lambda node: False)
    for value, result in zip(call.outputs, body.outputs, strict=False):
        value.type, value.shape, value.const_value = result.type, result.shape, result.const_value


def _check_limits(model: ir.Model, proto: onnx.ModelProto) -> None:
    @cache
    def expanded_count(graph: ir.Graph, depth: int) -> int:
        """onnxruntime expands every call as it loads a model."""
        check_limit("the depth to which the model's functions and subgraphs nest", depth, MAX_NESTING)
        called = (model.functions.get(node.op_identifier()) for node in graph)
        bodies = [each.graph for each in called if each is not None]
        bodies += [body for node in graph for body in subgraphs_of(node)]
        return len(graph) + sum(expanded_count(body, depth + 1) for body in bodies)

    check_limit("the number of nodes in the model", expanded_count(model.graph, 0), MAX_NODES)
    for graph in model.graphs():
        for value in (*graph.inputs, *graph.initializers.values()):
            check_limit(f"the rank of tensor {value.name!r}", rank_of(value) or 0, MAX_RANK)
            _check_size(value)
            # What the graph states of a weight need not be what the weight itself does.
            if (held := value.const_value) is not None:
                _check_size(ir.val(value.name, held.dtype, held.shape.numpy()))
    for sparse in proto.graph.sparse_initializer:
        _check_size(ir.val(sparse.values.name, ir.DataType(sparse.values.data_type), list(sparse.dims)))


def _check_size(value: ir.Value) -> None:
    check_tensor_size(str(value.name), shape_of(value) or (), dtype_of(value).itemsize if value.dtype else 1)

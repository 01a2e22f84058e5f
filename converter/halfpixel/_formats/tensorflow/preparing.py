"""Gets a frozen GraphDef ready for tf2onnx."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_def_registry
from tensorflow.python.grappler import tf_optimizer

from halfpixel._formats.tensorflow.frozen import all_nodes
from halfpixel._formats.tensorflow.scan.facts import shape_of
from halfpixel._formats.tensorflow.to_onnx.registry import ONLY_SIGN
from halfpixel._limits import MAX_NODES, check_limit


def simplified(graph_def: Any, inputs: Sequence[str], outputs: Sequence[str]) -> Any:
    """A copy with calls inlined and constants folded, by the passes that TensorFlow itself runs a graph with.

    Folding turns a division by a constant into a product, so sizes computed in floats round as in TensorFlow.
    """
    meta_graph = tf.compat.v1.MetaGraphDef(graph_def=graph_def)
    for node in all_nodes(meta_graph.graph_def):
        # This would take If and While apart into Switch and Merge.
        node.attr.pop("_lower_using_switch_merge", None)
        # This would keep calls from being inlined.
        node.attr.pop("_XlaMustCompile", None)
        node.device = ""
    for function in meta_graph.graph_def.library.function:
        for attribute in ("_XlaMustCompile", "_noinline"):
            function.attr.pop(attribute, None)
    meta_graph.collection_def["train_op"].node_list.value.extend([*inputs, *outputs])
    config = tf.compat.v1.ConfigProto()
    rewrites = config.graph_options.rewrite_options
    rewrites.optimizers[:] = ["function", "constfold", "dependency"]
    rewrites.min_graph_nodes = -1
    rewrites.experimental_disable_folding_quantization_emulation = True
    return tf_optimizer.OptimizeGraph(config, meta_graph)


def separate_bodies(graph_def: Any) -> None:
    """Give each loop and branch its own copy of its functions, since tf2onnx rewires them in place."""
    functions = {function.signature.name: function for function in graph_def.library.function}
    library = type(graph_def.library)()
    pending = list(graph_def.node)
    for node in pending:
        for attribute in (node.attr[name] for name in sorted(node.attr)):
            if attribute.HasField("func") and attribute.func.name in functions:
                copy = library.function.add()
                copy.CopyFrom(functions[attribute.func.name])
                copy.signature.name = attribute.func.name = f"{attribute.func.name}_{len(library.function)}"
                pending.extend(copy.node_def)
        check_limit("the number of nodes in the model, with its functions expanded", len(pending), MAX_NODES)
    graph_def.library.CopyFrom(library)


def mark_sign_tests(graph_def: Any, outputs: Sequence[str]) -> None:
    """Mark each Bitcast of a float32 of which nothing but the sign bit is read."""
    bodies = [(function.node_def, function.ret.values()) for function in graph_def.library.function]
    for nodes, results in [(graph_def.node, outputs), *bodies]:
        masks = {node.name for node in nodes if _is_sign_mask(node)}
        read_whole = {name.partition(":")[0] for name in results}
        for node in nodes:
            operands = {name.partition(":")[0] for name in node.input}
            if node.op != "BitwiseAnd" or not operands & masks:
                read_whole |= operands
        for node in nodes:
            if node.op == "Bitcast" and node.name not in read_whole:
                types = node.attr["T"].type, node.attr["type"].type
                node.attr[ONLY_SIGN].b = types == (tf.float32, tf.int32)


def _is_sign_mask(node: Any) -> bool:
    if node.op != "Const" or node.attr["dtype"].type != tf.int32:
        return False
    return bool((tf.make_ndarray(node.attr["value"].tensor) == tf.int32.min).all())


def plain_attributes(node: Any) -> dict[str, Any]:
    """A NodeDef's attributes as Python values, with types by name, and its tensors as arrays."""
    plain: dict[str, Any] = {}
    # A file may leave out those that have their default.
    declared = getattr(op_def_registry.get(node.op), "attr", ())
    defaults = {each.name: each.default_value for each in declared if each.HasField("default_value")}
    for name, attribute in (defaults | dict(node.attr)).items():
        match attribute.WhichOneof("value"):
            case "b" | "i" | "f" as kind:
                plain[name] = getattr(attribute, kind)
            case "s":
                plain[name] = attribute.s.decode(errors="replace")
            case "type":
                plain[name] = tf.as_dtype(attribute.type).name
            case "list":
                plain[name] = _plain_list(attribute.list)
            case "shape":
                plain[name] = shape_of(attribute.shape)
            case "tensor":
                plain[name] = tf.make_ndarray(attribute.tensor)
    return plain


def _plain_list(entries: Any) -> list[Any]:
    texts = (text.decode(errors="replace") for text in entries.s)
    types = (tf.as_dtype(code).name for code in entries.type)
    return [*entries.i, *entries.f, *texts, *types, *map(shape_of, entries.shape)]

"""Keeps one of our resizes from pulling a U-Net's skip connection out of onnxruntime's blocked layout.

On x86-64 it holds feature maps in blocks of channels, which no custom op can read, and a Concat stays in
blocks only if all its inputs are. A pool of one pixel puts the resized map back in them. The copies out and
in are quickest from channels last, where our kernel is quicker too, and they absorb the two Transposes.
"""

import onnx_ir as ir

from halfpixel._graph.builder import TO_CHANNELS_FIRST, TO_CHANNELS_LAST, Builder
from halfpixel._graph.image.catalog import own_op
from halfpixel._graph.naming import settle_names
from halfpixel._graph.values import fresh_name, shape_of
from halfpixel._sampling.resize import AXIS_ATTRIBUTES
from halfpixel._sampling.spec import Family

_BLOCK_CHANNELS = 16


def keep_skips_blocked(model: ir.Model) -> None:
    graph = model.graph
    for node in (resizes := list(filter(_joins_a_skip, graph))):
        (image, *_), (result,) = filter(None, node.inputs), node.outputs
        before, after = (Builder(opset=model.opset_imports[""]) for _ in range(2))
        node.replace_input_with(0, before.transpose(image, TO_CHANNELS_LAST))
        node.attributes.update({key: ir.AttrInt64(key, at) for at, key in enumerate(AXIS_ATTRIBUTES, 1)})
        uses, name, result.name = list(result.uses()), result.name, fresh_name(node.op_type)
        result.shape = result.shape and ir.Shape([result.shape[axis] for axis in TO_CHANNELS_LAST])
        pooled = after.op("AveragePool", after.transpose(result, TO_CHANNELS_FIRST), kernel_shape=[1, 1])
        pooled.name = name
        for reader, index in uses:
            reader.replace_input_with(index, pooled)
        graph.insert_before(node, before.nodes)
        graph.insert_after(node, after.nodes)
    if resizes:
        settle_names(graph)


def _joins_a_skip(node: ir.Node) -> bool:
    """Only a Conv may read the result, since the pool turns -0.0 into 0.0."""
    op, result = own_op(node), node.outputs[0]
    if not (
        op
        and op.interpolates
        and op.family == Family.RESIZE
        and node.attributes.get_int(AXIS_ATTRIBUTES[0]) == 2
    ):
        return False
    channels = (shape_of(result) or (None, None))[1]
    is_float = all(x and x.dtype == ir.DataType.FLOAT for x in (node.inputs[0], result))
    joins = [reader.outputs[0] for reader in result.consumers()]
    is_skip = _only_feeds(result, "Concat") and all(_only_feeds(each, "Conv") for each in joins)
    return is_float and is_skip and channels is not None and channels % _BLOCK_CHANNELS == 0


def _only_feeds(value: ir.Value, op_type: str) -> bool:
    return not value.is_graph_output() and {reader.op_type for reader in value.consumers()} == {op_type}

"""Walks an Arm NN model, and calls each layer's handler."""

import math

from halfpixel import _limits as limits
from halfpixel._formats.armnn.node import HANDLERS, ArmnnNode, ArmnnTensor
from halfpixel._formats.armnn.reader import ArmnnModel, Connection, Port, read
from halfpixel._formats.armnn.tables import damaged
from halfpixel._formats.handlers import listed_by_type, load_handlers
from halfpixel._formats.options import Options
from halfpixel._graph.builder import Builder
from halfpixel._graph.naming import distinct_names
from halfpixel._graph.nn.dims import reshape
from halfpixel._graph.nn.quantized import INT16_OPSET
from halfpixel._graph.values import constant_of
from halfpixel._shapes import shape_text
from halfpixel.errors import UnsupportedError

load_handlers(f"{__package__}.layers")

# Each use of a constant may rearrange a copy of it.
_CONSTANT_USES = 64


def build(data: bytes, builder: Builder, options: Options) -> None:
    """Write the model in `data` into `builder`, as the CpuRef backend runs it."""
    model = read(data)
    _check_supported(model)
    if any(info.data_type == "QSymmS16" for layer in model.layers for info in layer.outputs):
        builder.opset = max(builder.opset, INT16_OPSET)
    bound = [*model.inputs, *model.outputs]
    names = distinct_names([(layer.name, layer.kind.lower(), layer.table.scalar(1, "i")) for layer in bound])
    input_names, output_names = names[: len(model.inputs)], names[len(model.inputs) :]
    stated = {name: layer.outputs[0].shape for name, layer in zip(input_names, model.inputs, strict=True)}
    shapes = options.input_shapes(stated)
    tensors: dict[Port, ArmnnTensor] = {}
    for layer, name in zip(model.inputs, input_names, strict=True):
        (info,) = layer.outputs
        if (shape := shapes[name]) is None or None in shape:
            raise UnsupportedError(
                f"input {name!r} has a dynamic shape, which Arm NN cannot run. Give it with --shape."
            )
        limits.check_tensor_size(name, shape, info.dtype.itemsize)
        tensors[layer.index, 0] = ArmnnTensor(builder, info, builder.input(name, info.dtype, shape))
    copied = 0
    for layer in model.layers:
        if layer.kind in HANDLERS:
            node = ArmnnNode(
                builder, model, layer, [_seen(tensors, connection) for connection in layer.inputs]
            )
            copied += sum(array.nbytes for x in node.inputs if (array := constant_of(x.value)) is not None)
            limits.check_limit(
                "the size in bytes of all uses of constants", copied, _CONSTANT_USES * len(data)
            )
            with builder.converting(node.name):
                HANDLERS[layer.kind](node)
            node.require(len(node.results) == len(layer.outputs), "it has too many outputs")
            tensors.update({(layer.index, slot): result for slot, result in enumerate(node.results)})
    for layer, name in zip(model.outputs, output_names, strict=True):
        builder.output(name, _seen(tensors, layer.inputs[0]).typed)


def _check_supported(model: ArmnnModel) -> None:
    known = (*HANDLERS, "Input", "Output")
    if faults := listed_by_type((x.kind, x.name) for x in model.layers if x.kind not in known):
        raise UnsupportedError(
            f"cannot convert this model: these layers are not supported: {faults}. "
            "Convert the model that it was made from, or keep to the layers that docs/arm.md lists."
        )


def _seen(tensors: dict[Port, ArmnnTensor], connection: Connection) -> ArmnnTensor:
    tensor, shape = tensors[connection.source], connection.shape
    if shape is None:
        return tensor
    dims = [dim or 0 for dim in shape]
    if math.prod(dims) != math.prod(tensor.shape):
        raise damaged(f"a layer takes a tensor of {shape_text(tensor.shape)} as {shape_text(shape)}")
    return ArmnnTensor(tensor.builder, tensor.info, reshape(tensor.builder, tensor.value, dims))

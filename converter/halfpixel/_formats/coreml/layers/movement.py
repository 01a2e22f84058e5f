"""Layers that make, reshape, slice, join and pad blobs."""

import numpy as np
import onnx_ir as ir

from halfpixel._formats.coreml.layer import NetworkLayer, converts_layer
from halfpixel._formats.coreml.layers.convolutions import border_amounts
from halfpixel._formats.coreml.ops import movement
from halfpixel._formats.coreml.schema import chosen
from halfpixel._graph.nn.dims import choose, product, vector
from halfpixel._graph.nn.slicing import slice_axes

_PADDINGS = {"constant": "constant", "reflection": "reflect", "replication": "replicate"}
_SLICE_AXES = {"CHANNEL_AXIS": -3, "HEIGHT_AXIS": -2, "WIDTH_AXIS": -1}


@converts_layer("loadConstant", "loadConstantND")
def constant(layer: NetworkLayer) -> ir.Value:
    array = layer.weights(layer.params.data, list(layer.params.shape))
    return layer.builder.constant(array[None, None] if layer.op_type == "loadConstant" else array)


@converts_layer("getShape")
def get_shape(layer: NetworkLayer) -> ir.Value:
    return layer.op("Shape", layer.operands[0])


@converts_layer("fillStatic", "fillDynamic", "fillLike")
def fill(layer: NetworkLayer) -> ir.Value:
    return layer.mil("fill", _target_shape(layer, 0), layer.number(layer.params.value))


@converts_layer("broadcastToStatic", "broadcastToDynamic", "broadcastToLike")
def broadcast(layer: NetworkLayer) -> ir.Value:
    return layer.op("Expand", layer.x, _target_shape(layer, 1))


@converts_layer("rangeStatic", "rangeDynamic")
def number_range(layer: NetworkLayer) -> ir.Value:
    """Its inputs are the end, the start and the step."""
    params, inputs = layer.params, layer.inputs
    stated = (getattr(params, "endValue", 0), params.startValue, params.stepSizeValue)
    return layer.mil("range_1d", *inputs, *map(layer.number, stated[len(inputs) :]))


@converts_layer("reshapeStatic", "reshapeDynamic", "reshapeLike", "rankPreservingReshape")
def reshape_nd(layer: NetworkLayer) -> ir.Value:
    return layer.mil("reshape", layer.operands[0], _target_shape(layer, 1))


@converts_layer("reshape", "flatten")
def reshape_planes(layer: NetworkLayer) -> ir.Value:
    """Of the last three axes, and with four lengths of the sequence too."""
    x, lengths = layer.x, layer.dims(layer.x)
    front, target = lengths[:-3], list(getattr(layer.params, "targetShape", [product(lengths[-3:]), 1, 1]))
    layer.require(len(target) in (3, 4), "its shape needs three or four lengths")
    if len(target) == 4:
        front = [target.pop(0), *front[1:]]
    if layer.enum("mode") == "CHANNEL_FIRST":
        return movement.reshaped(layer, x, [*front, *target])
    pixels = layer.mil("transpose", x, [*range(len(lengths) - 3), -2, -1, -3])
    moved = movement.reshaped(layer, pixels, [*front, *target[1:], target[0]])
    return layer.mil("transpose", moved, [*range(len(front)), -1, -3, -2])


@converts_layer("flattenTo2D")
def flatten_to_2d(layer: NetworkLayer) -> ir.Value:
    return layer.mil("flatten2d", layer.operands[0], layer.params.axis)


@converts_layer("expandDims")
def expand_dims(layer: NetworkLayer) -> ir.Value:
    return layer.mil("expand_dims", layer.operands[0], list(layer.params.axes))


@converts_layer("squeeze")
def squeeze(layer: NetworkLayer) -> ir.Value:
    return layer.mil(
        "squeeze", layer.operands[0], None if layer.params.squeezeAll else list(layer.params.axes)
    )


@converts_layer("transpose")
def transpose(layer: NetworkLayer) -> ir.Value:
    return layer.mil("transpose", layer.operands[0], list(layer.params.axes))


@converts_layer("permute")
def permute(layer: NetworkLayer) -> ir.Value:
    """Of the sequence, channels, rows and columns. The batch stays."""
    first, *others = ((0, 2, 3, 4)[axis] for axis in layer.params.axis or range(4))
    return layer.mil("transpose", layer.x, [first, 1, *others])


@converts_layer("reverse")
def reverse(layer: NetworkLayer) -> ir.Value:
    return layer.mil("reverse", layer.operands[0], np.flatnonzero(layer.params.reverseDim).tolist())


@converts_layer("reorganizeData")
def reorganize(layer: NetworkLayer) -> ir.Value:
    return layer.with_rank(
        layer.x, 4, lambda x: layer.mil(layer.enum("mode").lower(), x, layer.params.blockSize)
    )


@converts_layer("concat")
def concat(layer: NetworkLayer) -> ir.Value:
    return layer.mil("concat", layer.inputs, -5 if layer.params.sequenceConcat else -3)


@converts_layer("concatND")
def concat_nd(layer: NetworkLayer) -> ir.Value:
    return layer.mil("concat", layer.inputs, layer.params.axis, layer.params.interleave)


@converts_layer("stack")
def stack(layer: NetworkLayer) -> ir.Value:
    return layer.mil("stack", layer.inputs, layer.params.axis)


@converts_layer("split")
def split(layer: NetworkLayer) -> list[ir.Value]:
    return movement.split(layer, layer.x, -3, layer.params.nOutputs)


@converts_layer("splitND")
def split_nd(layer: NetworkLayer) -> list[ir.Value]:
    params = layer.params
    return movement.split(layer, layer.operands[0], params.axis, params.numSplits, list(params.splitSizes))


@converts_layer("slice")
def slice_one_axis(layer: NetworkLayer) -> ir.Value:
    params, x = layer.params, layer.operands[0]
    span = slice(params.startIndex, params.endIndex, params.stride or 1)
    return slice_axes(layer.builder, x, {layer.axis(x, _SLICE_AXES[layer.enum("axis")]): span})


@converts_layer("sliceStatic", "sliceDynamic")
def slice_nd(layer: NetworkLayer) -> ir.Value:
    """Further inputs replace the parameters, in this order."""
    params = layer.params
    begin, end = layer.integers(1, getattr(params, "beginIds", ())), layer.integers(2, params.endIds)
    # coremltools fills in five entries, whatever the rank.
    rank = layer.rank(layer.operands[0])
    stated = (x[:rank] for x in (params.strides, params.beginMasks, params.endMasks, params.squeezeMasks))
    rest = (layer.constant(layer.integers(at, each), "masks").tolist() for at, each in enumerate(stated, 3))
    return layer.mil("slice_by_index", layer.operands[0], begin, end, *rest)


@converts_layer("sliceBySize")
def slice_by_size(layer: NetworkLayer) -> ir.Value:
    x, (start,) = layer.operands[0], layer.entries(layer.integers(1))
    axis = layer.axis(x, layer.params.axis)
    starts, sizes = (
        [own if at == axis else other for at in range(layer.rank(x))]
        for own, other in ((start, 0), (layer.params.size, -1))
    )
    return layer.mil("slice_by_size", x, vector(layer.builder, starts), vector(layer.builder, sizes))


@converts_layer("tile")
def tile(layer: NetworkLayer) -> ir.Value:
    return layer.mil("tile", layer.x, layer.integers(1, layer.params.reps))


@converts_layer("sequenceRepeat")
def sequence_repeat(layer: NetworkLayer) -> ir.Value:
    return layer.mil("tile", layer.x, vector(layer.builder, [layer.params.nRepetitions or 1, 1, 1, 1, 1]))


@converts_layer("padding")
def padding(layer: NetworkLayer) -> ir.Value:
    amounts = vector(layer.builder, border_amounts(layer.params.paddingAmounts))
    return layer.mil("pad", layer.x, amounts, _PADDINGS[chosen(layer.params)[0]], layer.params.constant.value)


@converts_layer("constantPad")
def constant_pad(layer: NetworkLayer) -> ir.Value:
    params, amounts = layer.params, layer.integers(1, layer.params.padAmounts)
    if params.padToGivenOutputSizeMode:
        # An entry is then the length to reach, by padding on that side.
        lengths = [length for length in layer.dims(layer.x) for _ in range(2)]
        pairs = zip(layer.entries(amounts), lengths, strict=True)
        amounts = vector(layer.builder, [choose(due > length, due - length, 0) for due, length in pairs])
    return layer.mil("pad", layer.x, amounts, "constant", params.value)


@converts_layer("matrixBandPart")
def band_part(layer: NetworkLayer) -> ir.Value:
    return layer.mil("band_part", layer.x, layer.params.numLower, layer.params.numUpper)


@converts_layer("lowerTriangular", "upperTriangular")
def triangle(layer: NetworkLayer) -> ir.Value:
    return layer.op("Trilu", layer.x, layer.params.k, upper=int(layer.op_type == "upperTriangular"))


def _target_shape(layer: NetworkLayer, index: int) -> ir.Value:
    if layer.op_type.endswith("Like"):
        return layer.op("Shape", layer.operands[index])
    return layer.integers(index, getattr(layer.params, "targetShape", ()))

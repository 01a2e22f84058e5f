"""Reads an .armnn file's layers and tensors. Between 20.08 and 23.08 the format only gained fields."""

import graphlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halfpixel import _limits as limits
from halfpixel._dialects.armnn import DATA_TYPES
from halfpixel._formats.armnn.tables import Buffer, FlatTable, damaged
from halfpixel._shapes import Shape
from halfpixel.errors import UnsupportedError

# In the order of their tags, from 1.
LAYER_KINDS = tuple(
    """Activation Addition BatchToSpaceNd BatchNormalization Constant Convolution2d DepthwiseConvolution2d
    FullyConnected Input Multiplication Output Permute Pooling2d Reshape Softmax SpaceToBatchNd Division
    Minimum Equal Maximum Normalization Pad Rsqrt Floor Greater ResizeBilinear Subtraction StridedSlice
    Gather Mean Merger L2Normalization Splitter DetectionPostProcess Lstm QuantizedLstm Quantize Dequantize
    Merge Switch Concat SpaceToDepth Prelu TransposeConvolution2d Resize Stack Abs ArgMinMax Slice
    DepthToSpace InstanceNormalization LogSoftmax Comparison StandIn ElementwiseUnary Transpose QLstm Fill
    Rank LogicalBinary Reduce Cast Shape UnidirectionalSequenceLstm ChannelShuffle Convolution3d Pooling3d
    GatherNd BatchMatMul ElementwiseBinary ReverseV2 Tile""".split()  # noqa: SIM905
)
# In the order of their numbers. Two types had another number before.
TYPE_NAMES = (
    *("Float16", "Float32", "QAsymmU8", "Signed32", "Boolean", "QSymmS16"),
    *("QAsymmU8", "QSymmS16", "QAsymmS8", "QSymmS8", "Signed64"),
)
_UNSPECIFIED_RANK, _SPECIFIED_RANK, _SCALAR = range(3)
_STORAGE_CODES = {1: "b", 2: "h", 3: "i", 4: "q"}

# A layer's index, and one of its output slots.
Port = tuple[int, int]


@dataclass(frozen=True, eq=False)
class SlotInfo:
    # None if the file leaves the rank dynamic.
    shape: Shape | None
    data_type: str
    # One, or one for each entry along `quantized_axis`.
    scales: NDArray[np.float32]
    offset: int
    quantized_axis: int

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(DATA_TYPES[self.data_type].dtype)

    @property
    def is_quantized(self) -> bool:
        return DATA_TYPES[self.data_type].is_quantized


@dataclass(frozen=True)
class Connection:
    source: Port
    # The shape under which the layer sees the tensor, if not its own.
    shape: Shape | None


@dataclass(frozen=True)
class Layer:
    index: int
    kind: str
    name: str
    inputs: tuple[Connection, ...]
    outputs: tuple[SlotInfo, ...]
    # Holds the descriptor and any constants, from slot 1 on.
    table: FlatTable


@dataclass(frozen=True)
class ArmnnModel:
    # Those that the outputs need, each after its sources.
    layers: tuple[Layer, ...]
    inputs: tuple[Layer, ...]
    outputs: tuple[Layer, ...]
    # Depthwise weights are [1, H, W, I * M] instead of [M, I, H, W]. Releases from 21.08 on write these.
    has_late_weights: bool


def read(data: bytes) -> ArmnnModel:
    root = Buffer(data).root()
    limits.check_limit("the number of layers", len(root.vector(0, "I")), limits.MAX_NODES)
    listed = [_layer(entry) for entry in root.tables(0, limits.MAX_NODES)]
    layers = {layer.index: layer for layer in listed}
    if len(layers) != len(listed):
        raise damaged("two layers have one index")
    for layer in listed:
        for source, slot in (connection.source for connection in layer.inputs):
            if source not in layers or slot >= len(layers[source].outputs):
                raise damaged(f"layer {layer.name!r} is connected to an output that does not exist")
    features = root.table(3, "its feature versions") if root.has(3) else None
    schemes = [features.scalar(slot, "I") if features else 0 for slot in range(3)]
    if max(schemes) > 1:
        raise UnsupportedError(
            "the Arm NN model has a later format than 23.08's. Serialize it with 23.08 or before."
        )
    inputs, outputs = (
        _edges(listed, kind, root.numbers(slot, "i", limits.MAX_NODES), by_binding=bool(schemes[0]))
        for slot, kind in ((1, "Input"), (2, "Output"))
    )
    return ArmnnModel(_ordered(layers, outputs), inputs, outputs, bool(schemes[1]))


def read_constant(table: FlatTable) -> tuple[SlotInfo, NDArray[Any]]:
    info = _tensor_info(table.table(0, "a constant's description"))
    code = _STORAGE_CODES.get(table.scalar(1, "B"))
    if code is None or info.shape is None or None in info.shape:
        raise damaged("a constant has no data or no shape")
    dims = [dim or 0 for dim in info.shape]
    stored = table.table(2, "a constant's data").vector(0, code).view(np.uint8)
    if len(stored) != math.prod(dims) * info.dtype.itemsize:
        raise damaged(f"a constant of shape {dims} and type {info.data_type} holds {len(stored):,} bytes")
    array = stored != 0 if info.dtype == np.bool_ else stored.view(info.dtype)
    return info, np.require(array.reshape(dims), requirements="A")


def _layer(entry: FlatTable) -> Layer:
    tag, table = entry.scalar(0, "B"), entry.table(1, "a layer")
    kind = LAYER_KINDS[tag - 1] if 0 < tag <= len(LAYER_KINDS) else f"number {tag}"
    base = table.table(0, "a layer's base")
    if kind in ("Input", "Output"):
        table, base = base, base.table(0, "a layer's base")
    inputs = tuple(_connection(slot) for slot in _slots(base, 3))
    outputs = tuple(_tensor_info(slot.table(1, "an output's description")) for slot in _slots(base, 4))
    return Layer(base.scalar(0, "I"), kind, base.text(1), inputs, outputs, table)


def _slots(base: FlatTable, field: int) -> list[FlatTable]:
    slots = sorted(base.tables(field, limits.MAX_NODES), key=lambda slot: slot.scalar(0, "I"))
    if [slot.scalar(0, "I") for slot in slots] != list(range(len(slots))):
        raise damaged("a layer's slots are not numbered from 0")
    return slots


def _connection(slot: FlatTable) -> Connection:
    source, output = slot.struct(1, "II", "a connection")
    seen_as = _tensor_info(slot.table(3, "an input's description")).shape if slot.scalar(2, "?") else None
    return Connection((source, output), seen_as)


def _tensor_info(table: FlatTable) -> SlotInfo:
    number, dimensionality = table.scalar(1, "B"), table.scalar(6, "I", _SPECIFIED_RANK)
    if number >= len(TYPE_NAMES):
        raise damaged(f"a tensor has the unknown type number {number}")
    dims, specified = table.numbers(0, "I", limits.MAX_RANK), table.numbers(7, "B", limits.MAX_RANK)
    specified += [True] * (len(dims) - len(specified))
    shape = tuple(dim if dim and is_given else None for dim, is_given in zip(dims, specified, strict=False))
    scales = table.vector(4, "f")
    info = SlotInfo(
        None if dimensionality == _UNSPECIFIED_RANK else () if dimensionality == _SCALAR else shape,
        TYPE_NAMES[number],
        scales if len(scales) else np.array([table.scalar(2, "f", 1)], np.float32),
        table.scalar(3, "i"),
        table.scalar(5, "I"),
    )
    limits.check_tensor_size("in the Arm NN model", info.shape or (), info.dtype.itemsize)
    return info


def _edges(layers: list[Layer], kind: str, ids: list[int], by_binding: bool) -> tuple[Layer, ...]:
    """The input or output layers, in the order of their ids."""
    edges = [layer for layer in layers if layer.kind == kind]
    by_id = {layer.table.scalar(1, "i") if by_binding else layer.index: layer for layer in edges}
    if len(by_id) != len(edges) or sorted(ids) != sorted(by_id):
        raise damaged(f"its {kind.lower()} ids do not match its {kind} layers")
    if any(
        (len(edge.inputs), len(edge.outputs)) != ((0, 1) if kind == "Input" else (1, 0)) for edge in edges
    ):
        raise damaged(f"an {kind} layer has the wrong number of slots")
    return tuple(by_id[each] for each in ids)


def _ordered(layers: dict[int, Layer], outputs: tuple[Layer, ...]) -> tuple[Layer, ...]:
    sources: dict[int, list[int]] = {}
    pending = [layer.index for layer in outputs]
    while pending:
        if (index := pending.pop()) not in sources:
            sources[index] = [connection.source[0] for connection in layers[index].inputs]
            pending += sources[index]
    try:
        return tuple(layers[index] for index in graphlib.TopologicalSorter(sources).static_order())
    except graphlib.CycleError as error:
        raise damaged("its layers form a cycle") from error

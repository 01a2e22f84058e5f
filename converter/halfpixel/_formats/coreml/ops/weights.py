"""Constants, and compressed weights, which are expanded now so that a runtime can lay them out."""

import math

import numpy as np
import onnx_ir as ir

from halfpixel._formats.coreml.node import Ints, MilNode, converts
from halfpixel._formats.coreml.packing import unpacked


@converts("const")
def const(node: MilNode, val: ir.Value) -> ir.Value:
    return val


@converts("constexpr_cast")
def cast(node: MilNode, source_val: ir.Value, output_dtype: str) -> ir.Value:
    return source_val


@converts("constexpr_affine_dequantize")
def affine(
    node: MilNode, quantized_data: np.ndarray, zero_point: np.ndarray, scale: np.ndarray, axis: int
) -> ir.Value:
    shape = [1] * quantized_data.ndim
    shape[axis] = -1
    return blockwise(node, quantized_data, scale.reshape(shape), zero_point.reshape(shape))


@converts("constexpr_blockwise_shift_scale")
def blockwise(
    node: MilNode, data: np.ndarray, scale: np.ndarray, offset: np.ndarray | None = None
) -> ir.Value:
    node.reserve(data.size)
    real = data.astype(np.float32)
    for blocks, apply in ((offset, np.subtract), (scale, np.multiply)):
        if blocks is not None:
            split, spread = _block_shapes(data.shape, blocks.shape)
            apply(real.reshape(split), blocks.reshape(spread).astype(np.float32), out=real.reshape(split))
    return node.builder.constant(real)


@converts("constexpr_lut_to_dense")
def palette(
    node: MilNode, indices: np.ndarray, lut: np.ndarray, shape: Ints | None = None, vector_axis: int = 0
) -> ir.Value:
    """Before iOS 18 the indices are packed, and there is one table. Then a block has its own, of vectors."""
    if shape is not None:
        node.reserve(math.prod(shape))
        bits = lut.size.bit_length() - 1
        return node.builder.constant(lut[unpacked(indices, math.prod(shape), bits, "little")].reshape(shape))
    node.require(lut.size, "its table is empty")
    *groups, _, width = lut.shape
    node.reserve(indices.size * width)
    split, spread = _block_shapes(indices.shape, groups)
    tables = np.arange(math.prod(groups)).reshape(spread)
    vectors = lut.reshape(-1, *lut.shape[-2:])[tables, indices.reshape(split)].reshape(*indices.shape, width)
    axis = range(indices.ndim)[vector_axis]
    lengths = [length * width if at == axis else length for at, length in enumerate(indices.shape)]
    return node.builder.constant(np.moveaxis(vectors, -1, axis + 1).reshape(lengths))


@converts("constexpr_sparse_to_dense")
def sparse(node: MilNode, nonzero_data: np.ndarray, mask: np.ndarray, shape: Ints | None = None) -> ir.Value:
    node.reserve(mask.size if shape is None else math.prod(shape))
    if shape is not None:
        mask = unpacked(mask, math.prod(shape), 1, "little").reshape(shape)
    return node.builder.constant(_dense(nonzero_data, mask))


@converts("constexpr_sparse_blockwise_shift_scale")
def sparse_blockwise(
    node: MilNode,
    data_mask: np.ndarray,
    nonzero_data: np.ndarray,
    scale: np.ndarray,
    offset: np.ndarray | None = None,
) -> list[ir.Value]:
    return _masked(node, blockwise(node, _dense(nonzero_data, data_mask), scale, offset), data_mask)


@converts("constexpr_lut_to_sparse")
def sparse_palette(
    node: MilNode,
    indices_mask: np.ndarray,
    indices_nonzero_data: np.ndarray,
    lut: np.ndarray,
    vector_axis: int = 0,
) -> list[ir.Value]:
    dense = palette(node, _dense(indices_nonzero_data, indices_mask), lut, None, vector_axis)
    return _masked(node, dense, indices_mask.repeat(lut.shape[-1], vector_axis))


def _block_shapes(shape: Ints, blocks: Ints) -> tuple[list[int], list[int]]:
    """With each axis split into blocks and their elements, and with one value for each block."""
    split = [part for length, count in zip(shape, blocks, strict=True) for part in (count, length // count)]
    return split, [part for count in blocks for part in (count, 1)]


def _dense(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    dense = np.zeros(mask.shape, values.dtype)
    dense[mask != 0] = values.reshape(np.count_nonzero(mask))
    return dense


def _masked(node: MilNode, dense: ir.Value, mask: np.ndarray) -> list[ir.Value]:
    return [node.builder.constant(each) for each in (mask, node.constant(dense, "weights")[mask != 0])]

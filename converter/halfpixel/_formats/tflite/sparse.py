"""TFLite's sparse weights: a tree with one level an axis, each level dense or compressed."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halfpixel.errors import InvalidModelError


@dataclass(frozen=True, eq=False)
class SparseLevel:
    """Dense with `size` children a node, or compressed: node i has indices[segments[i]:segments[i + 1]]."""

    size: int
    segments: NDArray[np.integer[Any]] | None = None
    indices: NDArray[np.integer[Any]] | None = None


@dataclass(frozen=True, eq=False)
class Sparsity:
    order: tuple[int, ...]
    """The axis that each level walks. Axes past the tensor's rank lie within a block."""
    block_axes: tuple[int, ...]
    levels: tuple[SparseLevel, ...]


def densify(name: str, values: NDArray[Any], shape: tuple[int, ...], sparsity: Sparsity) -> NDArray[Any]:
    """The dense tensor. The caller has checked that `shape` is within the limits."""

    def require(condition: bool | np.bool_) -> None:
        if not condition:
            raise InvalidModelError(
                f"the sparse tensor {name!r} is damaged: its indices do not fit its shape"
            )

    rank, order, block_axes = len(shape), sparsity.order, sparsity.block_axes
    require(sorted(order) == list(range(rank + len(block_axes))) and len(order) == len(sparsity.levels))
    require(len(set(block_axes)) == len(block_axes) and all(0 <= axis < rank for axis in block_axes))
    dims = list(shape)
    strides = [math.prod(shape[axis + 1 :]) for axis in range(rank)]
    for position, axis in enumerate(block_axes):
        block = sparsity.levels[order.index(rank + position)].size
        require(block > 0 and shape[axis] % block == 0)
        dims.append(block)
        strides.append(strides[axis])
        dims[axis] //= block
        strides[axis] *= block

    # Count before expanding, so that no level grows past the data that the file really holds.
    nodes = 1
    for axis, level in zip(order, sparsity.levels, strict=True):
        if level.segments is None or level.indices is None:
            require(level.size == dims[axis])
            nodes *= level.size
            continue
        segments = level.segments.astype(np.int64)
        require(len(segments) == nodes + 1 and segments[0] == 0 and segments[-1] == len(level.indices))
        require(np.all(np.diff(segments) >= 0) and np.all(level.indices >= 0))
        require(int(level.indices.max(initial=0)) < dims[axis])
        nodes = len(level.indices)
    require(nodes == len(values))

    dense = np.zeros(math.prod(shape), values.dtype)
    if nodes:
        offsets = np.zeros(1, np.int64)
        for axis, level in zip(order, sparsity.levels, strict=True):
            if level.segments is None or level.indices is None:
                offsets = np.add.outer(offsets, np.arange(level.size) * strides[axis]).ravel()
            else:
                children = np.diff(level.segments).astype(np.int64)
                offsets = np.repeat(offsets, children) + level.indices.astype(np.int64) * strides[axis]
        dense[offsets] = values
    return dense.reshape(shape)

"""Passes along one axis with a table that is known: gathers where they serve, and else a matrix product."""

from dataclasses import dataclass

import numpy as np

from halfpixel._graph.image.functions.body import InlineBody
from halfpixel._graph.tracing import OnnxTracer
from halfpixel._graph.values import shape_of
from halfpixel._sampling.arrays import Array, known

_FEW_TAPS = 2
_LARGEST_MATRIX = 1 << 22


@dataclass(frozen=True)
class Lines:
    """The rows, the columns or the slices of an image. `beside` is another of its sampled axes."""

    body: InlineBody
    axis: int
    beside: int
    rank: int = 4

    def along(self, vector: Array) -> Array:
        """One number for each line, shaped to broadcast against the image."""
        return vector.along(self.axis, self.rank)

    def picked(self, image: Array, indices: Array) -> Array:
        if indices.is_known and np.array_equal(indices.numpy(), np.arange(self.count(image))):
            return image
        return self.node("Gather", image, indices, axis=self.axis)

    def in_use(self, image: Array, indices: Array) -> tuple[Array, Array]:
        """Only the lines that a table reads, if those are few, and the table that indexes them."""
        if indices.is_known:
            used, places = np.unique(indices.numpy(), return_inverse=True)
            if 2 * len(used) <= self.count(image):
                return self.picked(image, known(used)), known(places.reshape(indices.numpy().shape), np.int32)
        return image, indices

    def summed(
        self, image: Array, indices: np.ndarray, weights: np.ndarray, gathers: int = _FEW_TAPS
    ) -> Array:
        """In float32. Up to `gathers` taps are added in order."""
        live = weights.any(axis=0) | (np.arange(weights.shape[1]) == 0)
        indices, weights = indices[:, live], weights[:, live].astype(np.float32)
        if weights.shape[1] <= gathers:
            first, *others = (self._term(image, *tap) for tap in zip(indices.T, weights.T, strict=True))
            return sum(others, first)
        image, table = self.in_use(image, known(indices))
        if len(weights) * self.count(image) > _LARGEST_MATRIX:
            return self.gathered_sum(image, table, known(weights))
        matrix = np.zeros((len(weights), self.count(image)), np.float32)
        np.add.at(matrix, (np.arange(len(weights))[:, None], table.numpy()), weights)
        # On the left, where quantize_dynamic does not take it for a layer's weights.
        order = [*(x for x in range(self.rank) if x not in (self.axis, self.beside)), self.axis, self.beside]
        product = self.node("MatMul", known(matrix), self._transposed(image.astype(np.float32), order))
        return self._transposed(product, np.argsort(order).tolist())

    def gathered_sum(self, image: Array, indices: Array, weights: Array) -> Array:
        """All taps at once, for a table that comes at run time or whose matrix would be huge."""
        terms = self.node("Gather", image, indices, axis=self.axis).astype(np.float32) * self.along(weights)
        return self.node("ReduceSum", terms, known([self.axis + 1], np.int64), keepdims=0)

    def count(self, image: Array) -> int:
        return (shape_of(OnnxTracer(self.body).value(image)) or ())[self.axis] or 0

    def node(self, op_type: str, *operands: Array, **attributes: object) -> Array:
        tracer = OnnxTracer(self.body)
        return tracer.array(self.body.op(op_type, *map(tracer.value, operands), **attributes))

    def _term(self, image: Array, indices: np.ndarray, weights: np.ndarray) -> Array:
        lines = self.picked(image, known(indices)).astype(np.float32)
        return lines if (weights == 1).all() else lines * self.along(known(weights))

    def _transposed(self, image: Array, order: list[int]) -> Array:
        tracer = OnnxTracer(self.body)
        return tracer.array(self.body.transpose(tracer.value(image), order))

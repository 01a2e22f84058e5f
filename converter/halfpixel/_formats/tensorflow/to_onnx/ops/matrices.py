"""Bands, diagonals, einsum and linear systems. Diagonal d holds the elements whose column is row + d."""

from dataclasses import dataclass
from string import ascii_lowercase

import numpy as np
import onnx_ir as ir

from halfpixel._formats.tensorflow.to_onnx.registry import TfNode, takes_over
from halfpixel._graph.builder import Builder
from halfpixel._graph.nn import control
from halfpixel._graph.nn.movement import last_two_swapped
from halfpixel._graph.nn.slicing import END
from halfpixel._graph.tracing import OnnxTracer
from halfpixel._graph.values import dtype_of
from halfpixel._sampling.arrays import Array, arange, known, where
from halfpixel.errors import UnsupportedError


@takes_over("Einsum", when=lambda node: any(map(str.isupper, node.attributes["equation"])))
def _einsum(node: TfNode) -> ir.Value:
    """tf2onnx takes a capital for its small letter, and onnxruntime 1.18 knows no capitals."""
    equation = node.attributes["equation"]
    capitals, spare = sorted(filter(str.isupper, set(equation))), sorted(set(ascii_lowercase) - set(equation))
    if len(capitals) > len(spare):
        raise UnsupportedError.at(node.name, "its equation has more than 26 letters", "Split it in two")
    return node.op(
        "Einsum",
        *node.inputs,
        equation=equation.translate(dict(zip(map(ord, capitals), spare, strict=False))),
    )


@takes_over("MatrixBandPart")
def _band_part(node: TfNode) -> ir.Value:
    """tf2onnx multiplies by the mask, so that a NaN or an infinity outside the band gets through."""
    rows, columns = _sides(node, node.inputs[0])
    diagonal = arange(columns) - arange(rows).column()
    below, above = (_integer(node, node.inputs[position]) for position in (1, 2))
    kept = ((below < 0) | (diagonal >= -below)) & ((above < 0) | (diagonal <= above))
    return node.op("Where", OnnxTracer(node.builder).value(kept), node.inputs[0], 0)


@takes_over("MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3")
def _diagonals_of(node: TfNode) -> ir.Value:
    matrix, band = node.inputs[0], _Band.of(node, 1)
    rows, columns = _sides(node, matrix)
    diagonal = (band.high - arange(band.count)).column()
    along = arange(band.longest(rows, columns)) - band.indent(diagonal, rows, columns)
    row, column = along - diagonal.at_most(0), along + diagonal.at_least(0)
    inside = (along >= 0) & (row < rows) & (column < columns)
    packed = _picked(node, matrix, known(2, np.int64), where(inside, row * columns + column, -1), 2)
    # One diagonal alone has no axis to count it.
    last = node.op("Slice", node.op("Shape", packed), _vector(node, -band.rank), [END])
    return node.op(
        "Reshape", packed, node.op("Concat", node.op("Shape", packed, end=-2), last, axis=0), allowzero=1
    )


@takes_over("MatrixDiag", "MatrixDiagV2", "MatrixDiagV3")
def _matrix_of(node: TfNode) -> ir.Value:
    packed, band = node.inputs[0], _Band.of(node, 1)
    length = _integer(node, node.builder.dimension(packed, -1))
    least = length - band.high.at_most(0), length + band.low.at_least(0)
    stated = [_integer(node, side) for side in node.inputs[2:4]] or [known(-1, np.int64)] * 2
    is_square = (stated[0] < 0) & (stated[1] < 0)
    rows, columns = (
        where(is_square, least[0].at_least(least[1]), where(side < 0, smallest, side))
        for side, smallest in zip(stated, least, strict=True)
    )
    return _picked(node, packed, band.rank, band.positions(rows, columns), 4)


# tf.eye of the first version is built on the op without a version.
@takes_over("MatrixSetDiag", "MatrixSetDiagV3")
def _set_diagonals(node: TfNode) -> ir.Value:
    (matrix, packed, *_), band = node.inputs, _Band.of(node, 2)
    positions = band.positions(*_sides(node, matrix))
    on_band = OnnxTracer(node.builder).value(positions >= 0)
    return node.op("Where", on_band, _picked(node, packed, band.rank, positions, 3), matrix)


@dataclass(frozen=True)
class _Band:
    """The diagonals from `low` to `high`, packed as rows of equal length with the highest first."""

    low: Array
    high: Array
    # Such as "RIGHT_LEFT": the side that a short diagonal keeps to, above the main one and below it.
    align: str

    @classmethod
    def of(cls, node: TfNode, position: int) -> "_Band":
        bounds = (
            node.op("Reshape", node.int64(position), [-1])
            if position < len(node.inputs)
            else np.zeros(1, np.int64)
        )
        low, high = (_integer(node, node.op("Gather", bounds, end)) for end in (0, -1))
        return cls(low, high, node.attributes.get("align", "LEFT_LEFT"))

    @property
    def count(self) -> Array:
        return self.high - self.low + 1

    @property
    def rank(self) -> Array:
        """Of one matrix's packed diagonals."""
        return self.count.at_most(2)

    def longest(self, rows: Array, columns: Array) -> Array:
        return (rows + self.high.at_most(0)).at_most(columns - self.low.at_least(0))

    def indent(self, diagonal: Array, rows: Array, columns: Array) -> Array:
        """Where a diagonal starts in its row."""
        length = (rows + diagonal.at_most(0)).at_most(columns - diagonal.at_least(0))
        above, below = (known(side == "RIGHT", np.int64) for side in self.align.split("_"))
        return (self.longest(rows, columns) - length) * where(diagonal > 0, above, below)

    def positions(self, rows: Array, columns: Array) -> Array:
        """For each element of a matrix, its place in the packed diagonals, or -1."""
        row, column = arange(rows).column(), arange(columns)
        diagonal = column - row
        start = (self.high - diagonal) * self.longest(rows, columns) + self.indent(diagonal, rows, columns)
        return where((diagonal >= self.low) & (diagonal <= self.high), start + row.at_most(column), -1)


def _integer(node: TfNode, value: ir.Value) -> Array:
    return OnnxTracer(node.builder).array(node.builder.cast(value, np.int64))


def _vector(node: TfNode, number: Array) -> ir.Value:
    return OnnxTracer(node.builder).value(number.column())


def _sides(node: TfNode, matrix: ir.Value) -> list[Array]:
    return [_integer(node, node.builder.dimension(matrix, axis)) for axis in (-2, -1)]


def _picked(node: TfNode, data: ir.Value, rank: Array, positions: Array, fill_input: int) -> ir.Value:
    """Elements of the last `rank` axes, by flat position. At -1 it is the padding value, if there is one."""
    op, shape, split = node.op, node.op("Shape", data), _vector(node, -rank)
    batch, size = op("Slice", shape, [0], split), op("ReduceProd", op("Slice", shape, split, [END]))
    flat = op("Reshape", data, op("Concat", batch, size, axis=0), allowzero=1)
    fill = (
        node.inputs[fill_input] if fill_input < len(node.inputs) else node.builder.constant(0, dtype_of(data))
    )
    padded = op("Concat", flat, op("Expand", fill, op("Concat", batch, [1], axis=0)), axis=-1)
    return op("Gather", padded, OnnxTracer(node.builder).value(positions), axis=-1)


@takes_over("MatrixSolve", "MatrixInverse")
def _solve(node: TfNode) -> ir.Value:
    """Gauss-Jordan elimination with partial pivoting, in float64. Keras' perspective transform needs it."""
    builder, (matrix, *right) = node.builder, (node.builder.cast(x, np.float64) for x in node.inputs)
    if node.attributes["adjoint"]:
        matrix = builder.transpose(matrix, last_two_swapped(len(node.shape(0))))
    size = builder.dimension(matrix, -1)
    numbers = node.op("Range", 0, size, 1)
    rows = node.op("Unsqueeze", numbers, [1])
    identity = node.op(
        "Expand", builder.cast(node.op("Equal", rows, numbers), np.float64), node.op("Shape", matrix)
    )

    def turn(inner: Builder, step: ir.Value, carried: list[ir.Value]) -> tuple[None, list[ir.Value]]:
        op, (system,), at = inner.op, carried, inner.op("Unsqueeze", step, [0])
        sizes = op("Where", op("Less", rows, step), -1, op("Abs", op("Gather", system, at, axis=-1)))
        is_best = op("Equal", rows, op("ArgMax", sizes, axis=-2))
        best = op("ReduceSum", op("Where", is_best, system, 0), [-2])
        pivot = op("Gather", best, at, axis=-1)
        best = op(
            "Div", best, inner.require(op("Greater", op("Abs", pivot), 0), pivot, "the matrix is singular")
        )
        system = op("Where", is_best, op("Gather", system, at, axis=-2), system)
        system = op("Sub", system, op("Mul", op("Gather", system, at, axis=-1), best))
        return None, [op("Where", op("Equal", rows, step), best, system)]

    (solved,) = control.loop(builder, size, [node.op("Concat", matrix, *right or [identity], axis=-1)], turn)
    answer = node.op("Slice", solved, node.op("Unsqueeze", size, [0]), [END], [-1])
    return builder.cast(answer, dtype_of(node.inputs[0]))

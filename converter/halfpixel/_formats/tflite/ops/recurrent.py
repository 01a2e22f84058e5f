"""LSTM, RNN and SVDF layers, for one step or a sequence.

Each is a Loop of plain ops, since ONNX's own lack the cell's clip, the projection and layer normalization.
Quantized ones compute in floats, and round their states on each step as LiteRT stores them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import onnx_ir as ir

from halfpixel._formats.tflite.model import Tensor
from halfpixel._formats.tflite.node import Refusal, TfliteNode, converts
from halfpixel._graph.builder import Builder
from halfpixel._graph.nn import control
from halfpixel._graph.nn.dims import Dim, declare_shape, dim, expand, reshape, scalar
from halfpixel._graph.nn.quantized import OutputStage, dequantize_now, quantize
from halfpixel._graph.nn.slicing import slice_axes
from halfpixel._graph.values import shape_of

_TANH = 4
_VARIANCE_FLOOR = 1e-8
# The integer kernel holds what goes into a gate with three bits before the point.
_GATE_RANGE = 8
# Among an integer LSTM's intermediates: its result, before any projection.
_HIDDEN = 4
_FINEST_CELL = 2**-15


@dataclass(frozen=True)
class _Cell:
    # Each multiplies the whole sequence beforehand.
    input_weights: Sequence[ir.Value]
    # The positions of its variables among the node's inputs. The first is its result too.
    states: Sequence[int]
    # From one step's products and the states, to the next states.
    step: Callable[[Builder, list[ir.Value], list[ir.Value]], list[ir.Value]]


@converts("LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM")
def lstm(node: TfliteNode) -> None:
    states = _run(node, _lstm_cell(node, 1, [18, 19], normalizers=20))
    node.put_real(_stored(node, node.builder, states, 18, read_as=node.output_tensor()))


@converts("RNN", "UNIDIRECTIONAL_SEQUENCE_RNN")
def rnn(node: TfliteNode) -> None:
    node.put_real(_run(node, _rnn_cell(node, 1)))


@converts("BIDIRECTIONAL_SEQUENCE_LSTM", "BIDIRECTIONAL_SEQUENCE_RNN")
def both_ways(node: TfliteNode) -> None:
    is_lstm = node.operator.kind.endswith("LSTM")
    auxiliary = 39 if is_lstm else 9
    if node.has(auxiliary) and 0 not in node.tensor(auxiliary).shape:
        raise Refusal("has an auxiliary input", "Join it to the input beforehand")
    if is_lstm and node.option("merge_outputs") and not node.option("time_major") and node.shape(0)[0] != 1:
        raise Refusal(
            "merges the outputs of a batch, for which LiteRT misreads its state", "Use a batch of one"
        )
    cells = (
        [_lstm_cell(node, 1, [35, 36]), _lstm_cell(node, 18, [37, 38])]
        if is_lstm
        else [_rnn_cell(node, 1), _rnn_cell(node, 5)]
    )
    results = [_run(node, cells[0]), _run(node, cells[1], backwards=True)]
    if node.option("merge_outputs"):
        results = [node.op("Concat", *results, axis=2)]
    for position, result in enumerate(results):
        node.put_real(result, position=position)


@converts("SVDF")
def svdf(node: TfliteNode) -> None:
    """Each filter's feature joins the end of its memory, which a second filter then sums."""
    op, builder, rank = node.op, node.builder, node.option("rank")
    filters, memory = node.fixed_shape(2, 2)
    node.require(rank > 0 and filters % rank == 0 and memory > 0, "its rank does not fit its filters")
    features = op("Unsqueeze", op("MatMul", node.real(0), _matrix(node, 1)), [2])
    earlier = slice_axes(builder, reshape(builder, node.state(4), [-1, filters, memory]), {2: slice(1, None)})
    node.put_state(4, reshape(builder, op("Concat", earlier, features, axis=2), [-1, filters * memory]))
    weighted = op("Mul", reshape(builder, node.state(4), [-1, filters, memory]), _parameter(node, 2))
    total = op("ReduceSum", reshape(builder, weighted, [-1, filters // rank, rank * memory]), [2], keepdims=0)
    total, activate = op("Add", total, _parameter(node, 3)) if node.has(3) else total, _activation(node)
    # The integer kernel asks for RELU, and does not apply it.
    node.put_real(activate(builder, total) if node.dtype(0).kind == "f" else total)


def _run(node: TfliteNode, cell: _Cell, backwards: bool = False) -> ir.Value:
    builder, sequence, has_time = node.builder, node.real(0), "SEQUENCE" in node.operator.kind
    node.shape(0, 3 if has_time else 2)
    initial = [node.state(position) for position in cell.states]
    order = [0, 1, 2] if not has_time or node.option("time_major") else [1, 0, 2]
    sequence = builder.transpose(sequence, order) if has_time else node.op("Unsqueeze", sequence, [0])
    products = [node.op("MatMul", sequence, weights) for weights in cell.input_weights]
    steps, batch = dim(builder, sequence, 0), dim(builder, sequence, 1)
    # A variable keeps the batch size that it was stored with, and is all zeros at any other.
    initial = [_for_batch(node, state, batch) for state in initial]

    def turn(inner: Builder, number: ir.Value, states: list[ir.Value]) -> tuple[None, list[ir.Value]]:
        at = inner.op("Sub", -1, number) if backwards else number
        states = cell.step(inner, [inner.op("Gather", each, at) for each in products], states)
        return None, [*states, states[0]]

    *finals, results = control.loop(builder, scalar(builder, steps), initial, turn)
    for position, state in zip(cell.states, finals, strict=True):
        node.put_state(position, state)
    results = declare_shape(results, [steps, *(shape_of(initial[0]) or ())])
    if backwards:
        results = slice_axes(builder, results, {0: slice(None, None, -1)})
    return builder.transpose(results, order) if has_time else node.op("Squeeze", results, [0])


def _for_batch(node: TfliteNode, state: ir.Value, batch: Dim) -> ir.Value:
    shape = shape_of(state) or ()
    node.require(len(shape) == 2, "a state is not a matrix")
    if isinstance(batch, int) and shape[0] == batch:
        return state
    first = slice_axes(node.builder, state, {0: slice(0, 1)}) if shape[0] else state
    return expand(node.builder, first, [batch, shape[1] or 0])


def _rnn_cell(node: TfliteNode, first: int) -> _Cell:
    recurrent, bias, activate = _matrix(node, first + 1), _parameter(node, first + 2), _activation(node)

    def step(builder: Builder, products: list[ir.Value], states: list[ir.Value]) -> list[ir.Value]:
        op = builder.op
        return [
            activate(builder, op("Add", op("Add", products[0], bias), op("MatMul", states[0], recurrent)))
        ]

    return _Cell([_matrix(node, first)], [first + 3], step)


def _lstm_cell(node: TfliteNode, first: int, states: list[int], normalizers: int | None = None) -> _Cell:
    """From `first`: each gate's input weights, recurrent weights, peephole and bias; then a projection."""

    def optional(
        position: int | None, read: Callable[[TfliteNode, int], ir.Value] = _parameter
    ) -> ir.Value | None:
        is_given = position is not None and node.has(position) and 0 not in node.tensor(position).shape
        return read(node, position or 0) if is_given else None

    # The gates are input, forget, cell and output. Without the first, it is one less the second.
    gates = range(0 if optional(first) else 1, 4)
    recurrent = {gate: _matrix(node, first + 4 + gate) for gate in gates}
    peepholes = {gate: optional(first + 8 + at) for at, gate in enumerate((0, 1, 3))}
    biases = {gate: _parameter(node, first + 11 + gate) for gate in gates}
    gains = {gate: optional(normalizers and normalizers + gate) for gate in gates}
    projection, offset = optional(first + 15, _matrix), optional(first + 16)
    activate, cell_clip, projection_clip = (
        _activation(node),
        node.option("cell_clip"),
        node.option("proj_clip"),
    )
    is_integer = node.dtype(0).kind != "f"
    if is_integer and (len(node.operator.intermediates), node.option("fused_activation_function")) != (
        5,
        _TANH,
    ):
        raise Refusal(
            "has another integer form than int8 with 16-bit gates and TANH",
            "Quantize it with TensorFlow's converter",
        )

    if is_integer and (node.tensor(states[1]).scales < _FINEST_CELL).any():
        raise Refusal(
            "has a cell scale below 2**-15, at which LiteRT skips a tanh and its results are wrong",
            "Convert the float model, or quantize it on data that drives the cell past 0.5",
        )

    def step(builder: Builder, products: list[ir.Value], before: list[ir.Value]) -> list[ir.Value]:
        op = builder.op

        def summed(gate: int, cell: ir.Value) -> ir.Value:
            total = op("Add", products[gate - gates.start], op("MatMul", before[0], recurrent[gate]))
            if (peephole := peepholes.get(gate)) is not None:
                total = op("Add", total, op("Mul", cell, peephole))
            if (gain := gains[gate]) is None:
                total = op("Add", total, biases[gate])
            else:
                total = op("LayerNormalization", total, gain, biases[gate], epsilon=_VARIANCE_FLOOR)
            return _within(builder, total, _GATE_RANGE * is_integer)

        forget = op("Sigmoid", summed(1, before[1]))
        admit = op("Sub", 1, forget) if gates.start else op("Sigmoid", summed(0, before[1]))
        cell = op(
            "Add", op("Mul", forget, before[1]), op("Mul", admit, activate(builder, summed(2, before[1])))
        )
        cell = _stored(node, builder, _within(builder, cell, cell_clip), states[1])
        result = op("Mul", op("Sigmoid", summed(3, cell)), activate(builder, cell))
        hidden = node.intermediate(_HIDDEN) if is_integer else None
        if projection is None:
            return [_stored(node, builder, result, states[0], written_as=hidden), cell]
        result = op("MatMul", _stored(node, builder, result, states[0], hidden, hidden), projection)
        result = _within(builder, result if offset is None else op("Add", result, offset), projection_clip)
        return [_stored(node, builder, result, states[0]), cell]

    return _Cell([_matrix(node, first + gate) for gate in gates], states, step)


def _stored(
    node: TfliteNode,
    builder: Builder,
    real: ir.Value,
    position: int,
    written_as: Tensor | None = None,
    read_as: Tensor | None = None,
) -> ir.Value:
    """Through the integers of a state. LiteRT copies those between tensors, whatever their scales."""
    if node.dtype(position).kind == "f":
        return real
    tensors = [each or node.tensor(position) for each in (written_as, read_as)]
    node.require(
        all(len(x.scales) == len(x.zero_points) == 1 and x.scales > 0 for x in tensors),
        "a state lacks its scale",
    )
    (scale, zero), (read_scale, read_zero) = ((x.scales[0], float(x.zero_points[0])) for x in tensors)
    op, limits = builder.op, np.iinfo(node.dtype(position))
    steps = op("Clip", op("Add", op("Round", op("Div", real, scale)), zero), limits.min, limits.max)
    return op("Mul", op("Sub", steps, read_zero), read_scale)


def _within(builder: Builder, value: ir.Value, bound: float) -> ir.Value:
    return builder.op("Clip", value, -bound, bound) if bound > 0 else value


def _activation(node: TfliteNode) -> Callable[[Builder, ir.Value], ir.Value]:
    if node.option("fused_activation_function") == _TANH:
        return lambda builder, value: builder.op("Tanh", value)
    return partial(quantize, stage=OutputStage(None, node.fused_bounds()))


def _parameter(node: TfliteNode, position: int) -> ir.Value:
    """Real values. An int32 bias has a scale too."""
    if node.dtype(position) == np.int32:
        node.require(len(node.tensor(position).scales) == 1, "an integer bias does not have one scale")
        return node.builder.constant(node.constant(position) * node.tensor(position).scales, np.float32)
    return dequantize_now(node.builder, node.weights(position))


def _matrix(node: TfliteNode, position: int) -> ir.Value:
    node.shape(position, 2)
    return dequantize_now(node.builder, node.weights(position).transposed(node.builder, [1, 0]))

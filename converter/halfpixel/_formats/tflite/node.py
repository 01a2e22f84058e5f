"""One TFLite op as its handler sees it: checked inputs and options, and a place for its results."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import onnx_ir as ir
from flatbuffers import flexbuffers
from numpy.typing import NDArray

from halfpixel import _limits as limits
from halfpixel._formats.handlers import CheckedNode, Handlers
from halfpixel._formats.tflite.model import ELEMENT_TYPES, Operator, Subgraph, Tensor
from halfpixel._formats.tflite.scope import Scope
from halfpixel._graph.builder import Builder
from halfpixel._graph.nn.dims import Dim, entries, expand, is_negative, reshape
from halfpixel._graph.nn.dtypes import widened
from halfpixel._graph.nn.quantized import (
    UNBOUNDED,
    Bounds,
    OutputStage,
    QTensor,
    dequantize,
    quantize,
    to_raw,
)
from halfpixel._graph.values import constant_of, dtype_of, is_list, shape_of
from halfpixel._shapes import Shape
from halfpixel.errors import InvalidModelError, UnsupportedError

ACTIVATION_BOUNDS: dict[str, Bounds] = {
    "NONE": UNBOUNDED,
    "RELU": (0, math.inf),
    "RELU_N1_TO_1": (-1, 1),
    "RELU6": (0, 6),
}
# These repeat what the tensors say, or choose among integer kernels that differ only in rounding.
_IDLE_OPTIONS = frozenset(
    {"asymmetric_quantize_inputs", "depth_multiplier", "in_data_type", "out_data_type"}
    | {"pot_scale_int16", "quantized_bias_type", "values_count", "validate_indices"}
    # Hints for a compiler.
    | {
        "indices_are_sorted",
        "unique_indices",
        "name",
        "version",
        "composite_attributes",
        "composite_attributes_format",
    }
)
_STATELESS = (
    "Each run starts its recurrent layers from zero, as LiteRT does after reset_all_variables(). No state is "
    "kept between runs."
)
FIX_SHAPES = "Fix the model's input shapes with --shape"
_MAX_SIZES = 2 * limits.MAX_RANK

# Writes a subgraph into a builder, on these inputs, and returns its outputs.
SubgraphWriter = Callable[[Subgraph, Builder, Sequence[ir.Value]], list[ir.Value]]


class Refusal(UnsupportedError):
    """A node that cannot be converted. The walk gathers these into one error."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}. {remedy}.")
        self.cause, self.remedy = cause, remedy


class TfliteNode(CheckedNode):
    """Inputs go by position, and come in three forms.

    `real` is what the numbers mean, for arithmetic. `raw` suits ops that only move or order elements.
    `typed` has the file's own dtype. A handler ends by calling `put_real`, or `put` for the other two.
    """

    def __init__(
        self, scope: Scope, operator: Operator, name: str, write_subgraph: SubgraphWriter, as_armnn: bool
    ) -> None:
        self.builder = scope.builder
        self.op = scope.builder.op
        self.operator = operator
        self.name = name
        self.write_subgraph = write_subgraph
        self.as_armnn = as_armnn
        self.results: dict[int, ir.Value] = {}
        self._scope = scope
        self._read_options: set[str] = set()

    def invalid(self, cause: str) -> InvalidModelError:
        return InvalidModelError(f"node {self.name!r} ({self.operator.kind}) is not valid: {cause}.")

    def option(self, name: str) -> Any:
        """LiteRT zeroes the options of a node that has none."""
        self._read_options.add(name)
        return self.operator.options.get(name, 0)

    @contextmanager
    def custom_options(self) -> Iterator[Any]:
        """Their FlexBuffer's root. It checks nothing, so damage surfaces as any error at all."""
        try:
            yield flexbuffers.GetRoot(self.operator.custom_options)
        except Exception as error:
            raise self.invalid("its options are damaged or incomplete") from error

    def unread_options(self) -> list[str]:
        return sorted(self.operator.changed_options - self._read_options - _IDLE_OPTIONS)

    def fused_bounds(self) -> Bounds:
        code = self.option("fused_activation_function")
        if not 0 <= code < len(ACTIVATION_BOUNDS):
            name = {4: "TANH", 5: "SIGN_BIT"}.get(code, code)
            raise Refusal(f"has the fused activation {name}", "Export the activation as an op of its own")
        return list(ACTIVATION_BOUNDS.values())[int(code)]

    @property
    def positions(self) -> range:
        self.require(self.operator.inputs, "it has no inputs")
        return range(len(self.operator.inputs))

    def has(self, position: int) -> bool:
        return position < len(self.operator.inputs) and self.operator.inputs[position] is not None

    def tensor(self, position: int) -> Tensor:
        return self._scope.tensors[self._input(position)]

    def intermediate(self, position: int) -> Tensor:
        self.require(position < len(self.operator.intermediates), f"intermediate {position} is missing")
        return self._scope.tensors[self.operator.intermediates[position]]

    def dtype(self, position: int) -> np.dtype[Any]:
        return self._scope.dtype(self._input(position))

    def shape(self, position: int, rank: int | None = None) -> Shape:
        shape = shape_of(self._scope.any_form(self._input(position)))
        if shape is None:
            raise Refusal("has an input of unknown rank", FIX_SHAPES)
        self.require(rank in (None, len(shape)), f"input {position} has {len(shape)} dimensions, not {rank}")
        return shape

    def fixed_shape(self, position: int, rank: int | None = None) -> list[int]:
        shape = self.shape(position, rank)
        if None in shape:
            raise Refusal(f"needs a known shape for input {position}", FIX_SHAPES)
        return [dim or 0 for dim in shape]

    def rank(self, position: int) -> int:
        return len(self.shape(position))

    def typed(self, position: int) -> ir.Value:
        return self._scope.typed(self._input(position))

    def typed_inputs(self) -> list[ir.Value]:
        return [self.typed(position) for position in range(len(self.operator.inputs))]

    def raw(self, position: int) -> ir.Value:
        return self._scope.raw(self._input(position))

    def quantized(self, position: int, must_be_finite: bool = True) -> QTensor:
        quantization = self._scope.quantization(self._input(position), must_be_finite)
        if quantization is None:
            return QTensor(widened(self.builder, self.typed(position)))
        if quantization.scale.ndim:
            dims = self.shape(position)[quantization.axis : quantization.axis + 1]
            self.require(dims in (quantization.scale.shape, (None,)), "its scales do not fit its input")
        return QTensor(self.raw(position), quantization)

    def weights(self, position: int) -> QTensor:
        tensor = self.quantized(position, must_be_finite=False)
        if tensor.quantization is None:
            return tensor
        if self.output_dtype().kind != "f":
            # LiteRT's integer kernels make a multiplier of zero from a scale that is not finite.
            scale = np.nan_to_num(tensor.quantization.scale, nan=0, posinf=0)
            return replace(tensor, quantization=replace(tensor.quantization, scale=np.asarray(scale)))
        if self.dtype(position) != np.uint8:
            return tensor
        # Early dynamic-range models label int8 weights uint8, and LiteRT reads them as int8.
        signed = self.builder.constant(self.constant(position).view(np.int8))
        zero_point = np.zeros(tensor.quantization.scale.shape, np.int8)
        return QTensor(to_raw(self.builder, signed), replace(tensor.quantization, zero_point=zero_point))

    def real(self, position: int) -> ir.Value:
        return dequantize(self.builder, self.quantized(position))

    def state(self, position: int) -> ir.Value:
        """The real values of a variable: what an earlier op left in it, or else zeros."""
        index = self._input(position)
        self.require(self.tensor(position).is_variable, f"input {position} is not a variable")
        if self._scope.holds(index):
            return self.real(position)
        if _STATELESS not in self.builder.notes:
            self.builder.notes.append(_STATELESS)
        return expand(
            self.builder, self.builder.constant(0, np.float32), [n or 0 for n in self.tensor(position).shape]
        )

    def put_state(self, position: int, real: ir.Value) -> None:
        index = self._input(position)
        self._scope.put(index, quantize(self.builder, real, OutputStage(self._scope.quantization(index))))

    def indices(self, position: int) -> ir.Value:
        self.require(self.dtype(position).kind in "iu", f"input {position} does not hold integers")
        value = self.typed(position)
        array = constant_of(value)
        return self.builder.cast(value, np.int64) if array is None else self.builder.constant(array, np.int64)

    def constant(self, position: int) -> NDArray[Any]:
        array = constant_of(self.typed(position))
        if array is None:
            raise Refusal(
                f"computes input {position} at run time",
                "Export it as a constant, or fix the model's input shapes with --shape",
            )
        return array

    def single(self, value: ir.Value) -> ir.Value:
        """A tensor of one element, as a scalar."""
        self.require(set(shape_of(value) or ()) <= {1, None}, "an input is not a single number")
        return reshape(self.builder, value, [])

    def scalar(self, position: int) -> Any:
        self.single(self.typed(position))
        return self.constant(position).item()

    def integers(self, position: int, count: int | None = None) -> list[int]:
        """The entries of a short constant input."""
        self.constant(position)
        return [size for size in self.sizes(position, count) if isinstance(size, int)]

    def sizes(self, position: int, count: int | None = None) -> list[Dim]:
        """The entries of a short input, as numbers where they are known."""
        size = math.prod(self.fixed_shape(position))
        most = max(_MAX_SIZES, len(self.operator.outputs))
        self.require(size <= most and count in (None, size), f"input {position} cannot have {size} entries")
        sizes = entries(self.builder, self.indices(position), size)
        self.require(
            all(abs(n) <= 2**31 for n in sizes if isinstance(n, int)), f"input {position} is out of range"
        )
        return sizes

    def lengths(self, position: int, count: int | None = None) -> list[Dim]:
        """As `sizes`, where none may be negative."""
        sizes = self.sizes(position, count)
        self.require(not is_negative(*sizes), f"input {position} is negative")
        return sizes

    def output_tensor(self, position: int = 0) -> Tensor:
        return self._scope.tensors[self._output(position)]

    def output_dtype(self, position: int = 0) -> np.dtype[Any]:
        return self._scope.dtype(self._output(position))

    def output_stage(self, bounds: Bounds = UNBOUNDED, position: int = 0) -> OutputStage:
        return OutputStage(self._scope.quantization(self._output(position)), bounds)

    def put_real(self, real: ir.Value, bounds: Bounds = UNBOUNDED, position: int = 0) -> None:
        stage = self.output_stage(bounds, position)
        if stage.quantization is None:
            self._put_as(quantize(self.builder, real, stage), self.output_dtype(position), position)
            return
        self.require(dtype_of(real) == np.float32, "only its output is quantized")
        self.put(quantize(self.builder, real, stage), position)

    def put_widened(self, raw: ir.Value) -> None:
        """Hand over raw values that may have been widened for the op's sake."""
        dtype = self.output_dtype()
        self._put_as(raw, np.dtype(np.uint8) if dtype == np.int8 else dtype, 0)

    def put(self, value: ir.Value, position: int = 0) -> None:
        """Hand over a result, typed or raw."""
        if is_list(value):
            self.require(
                self.output_tensor(position).type == "VARIANT", "it gives a list where a tensor is due"
            )
            self.results[position] = value
            return
        self.require(
            self.output_tensor(position).type in ELEMENT_TYPES, "it gives a tensor where a list is due"
        )
        dtype, declared = dtype_of(value), self.output_dtype(position)
        self.require(
            dtype == declared or (dtype == np.uint8 and declared == np.int8),
            f"it gives {dtype}, not {declared}",
        )
        self.results[position] = value

    def put_all(self, values: Iterable[ir.Value]) -> None:
        for position, value in enumerate(values):
            self.put(value, position)

    def _put_as(self, value: ir.Value, dtype: np.dtype[Any], position: int) -> None:
        """Casts among floats or among integers. Any other mismatch is for `put` to report."""
        alike = (dtype_of(value).kind == "f") == (dtype.kind == "f")
        self.put(self.builder.cast(value, dtype) if alike else value, position)

    def _input(self, position: int) -> int:
        index = self.operator.inputs[position] if self.has(position) else None
        if index is None:
            raise self.invalid(f"input {position} is missing")
        return index

    def _output(self, position: int) -> int:
        self.require(position < len(self.operator.outputs), f"output {position} is missing")
        return self.operator.outputs[position]


# Builtins go by their schema names.
BUILTINS = Handlers[Callable[[TfliteNode], None]]()
CUSTOM_OPS = Handlers[Callable[[TfliteNode], None]]()
converts, converts_custom = BUILTINS.register, CUSTOM_OPS.register

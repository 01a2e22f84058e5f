"""Run an ONNX model in onnxruntime, with our kernels."""

import ctypes
import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import onnx
import onnx_ir as ir
import onnxruntime
from google.protobuf.message import EncodeError

import halfpixel_ops
from halfpixel._graph.builder import DOMAIN, DOMAIN_VERSION, Builder
from halfpixel._graph.editing import prepend
from halfpixel._graph.storage import holds_many_weights, read_model, stored_nodes
from halfpixel._runtime import encoded_inputs, tensors
from halfpixel._runtime.batches import run_batch
from halfpixel._runtime.build import library_lack
from halfpixel._runtime.tensors import ValueInfo
from halfpixel.errors import InvalidInputError, MissingDependencyError, RunError

_FATAL_ONLY = 4
_MANY_WEIGHTS = 1 << 26
_WEIGHTS_FOLDER = "session.model_external_initializers_file_folder_path"
_BFLOAT16 = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16)
_OMITTED: Any = object()


class HasModel(Protocol):
    @property
    def model(self) -> onnx.ModelProto: ...


ModelLike = str | os.PathLike[str] | bytes | onnx.ModelProto | HasModel


class Session:
    """A loaded model. `inputs` and `outputs` describe it, and `run` may be called from several threads."""

    def __init__(
        self,
        model: ModelLike,
        *,
        native: bool,
        optimize: bool,
        threads: int | None,
        pools_memory: bool = True,
    ) -> None:
        path = Path(model) if isinstance(model, str | os.PathLike) else None
        proto = read_model(model)
        self._defaults = {tensor.name for tensor in proto.graph.initializer}
        self.inputs = tensors.model_inputs(proto)
        self.outputs = tuple(ValueInfo.of(value) for value in proto.graph.output)
        self._has_bfloat16 = any(info.dtype == _BFLOAT16 for info in (*self.inputs, *self.outputs))

        decoders = encoded_inputs.decoders(proto)
        has_kernels = not (library_lack() or has_halved_tables(proto))
        options = _options(native and (bool(decoders) or has_kernels), optimize, threads)
        options.enable_cpu_mem_arena = pools_memory
        if decoders and not native:
            raise RunError("the model decodes images, which needs the native library: pass native=True")
        strings = [info.name for info in self.inputs if info.encoded_image and info.dtype == np.object_]
        self._split: dict[str, list[str]] = {}
        try:
            if path and str(path) != str(path).encode(errors="replace").decode():
                # onnxruntime takes only paths that are UTF-8.
                path = None
            if strings or any(node.domain != DOMAIN for node in decoders):
                if path:
                    options.add_session_config_entry(_WEIGHTS_FOLDER, str(path.resolve().parent))
                (proto, self._split), path = _adapted(proto, strings), None
            self._session = _load(str(path), options) if path else _load_proto(proto, options)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise RunError(f"onnxruntime cannot load the model: {_cause(error)}") from error

    def run(self, inputs: Any, feed: Any = _OMITTED, /) -> list[Any]:
        """Return the outputs in the model's order.

        `inputs` is a dict by name, a list in order, or the only input itself. An encoded image is `bytes`,
        and a batch of them a list. onnxruntime's form, `run(output_names or None, feed)`, works too.
        """
        names, given = (None, inputs) if feed is _OMITTED else (inputs, feed)
        known = [info.name for info in self.outputs]
        if unknown := [name for name in names or () if name not in known]:
            raise InvalidInputError(f"the model has no output {unknown[0]!r}; its outputs are {known}")
        values = self._feed(given)
        try:
            if self._has_bfloat16:
                return _run_with_bfloat16(self._session, names, values)
            return list(self._session.run(names, values))
        except Exception as error:
            raise RunError(f"onnxruntime failed: {_cause(error)}") from error

    def run_batch(self, items: Iterable[Any], *, workers: int | None = None) -> list[Any]:
        """Run each item by itself, on all cores, and return the outputs in the model's order.

        An item is what `run` takes, or the path of an image file for a model that decodes. Each output is
        one array with the items along its first axis, or a list where their shapes differ.
        """
        return run_batch(self.run, self.inputs, self.outputs, items, workers)

    def get_inputs(self) -> Sequence[ValueInfo]:
        """`inputs`, under onnxruntime's name."""
        return self.inputs

    def get_outputs(self) -> Sequence[ValueInfo]:
        """`outputs`, under onnxruntime's name."""
        return self.outputs

    def _feed(self, given: object) -> dict[str, Any]:
        values = tensors.by_name(self.inputs, given)
        known = [info.name for info in self.inputs]
        if unknown := [name for name in values if name not in known and name not in self._defaults]:
            raise InvalidInputError(f"the model has no input {unknown[0]!r}; its inputs are {known}")
        values.update({info.name: tensors.as_tensor(info, values[info.name]) for info in self.inputs})
        for name, (elements, shape) in self._split.items():
            files = values.pop(name)
            values[elements] = tensors.string_elements(files)
            values[shape] = np.array(files.shape, np.int64)
        return values


def session(
    model: ModelLike, *, native: bool = True, optimize: bool = True, threads: int | None = None
) -> Session:
    """Load a model into onnxruntime: a path, a model's bytes, a ModelProto or a conversion result.

    `native=False` leaves our library out, so that our ops run as their function bodies, as they also do
    where it was not built. `optimize=False` turns onnxruntime's graph optimiser off. `threads` defaults to
    onnxruntime's choice.
    """
    return Session(model, native=native, optimize=optimize, threads=threads)


def has_halved_tables(proto: onnx.ModelProto) -> bool:
    """After a tool has made the model float16. The bodies of our ops take that, and their kernels do not."""
    graph, half = proto.graph, onnx.TensorProto.FLOAT16
    halved = {x.name for x in (*graph.input, *graph.value_info) if x.type.tensor_type.elem_type == half}
    halved |= {tensor.name for tensor in graph.initializer if tensor.data_type == half}
    nodes = stored_nodes(graph.node if halved else ())
    return any(node.domain == DOMAIN and not halved.isdisjoint(node.input[1:]) for node in nodes)


def _adapted(proto: onnx.ModelProto, strings: Sequence[str]) -> tuple[onnx.ModelProto, dict[str, list[str]]]:
    """A copy that onnxruntime can load and be fed exactly, and the inputs that replace each of `strings`."""
    model, split = ir.from_proto(proto), {}
    for graph in (model.graph, *(function.graph for function in model.functions.values())):
        for node in graph.all_nodes():
            # onnxruntime has no kernel for ONNX's own.
            if node.op_type == encoded_inputs.IMAGE_DECODER and not node.domain:
                node.domain = DOMAIN
                node.attributes.setdefault("pixel_format", ir.AttrString("pixel_format", "RGB"))
                for importer in (graph, model.graph):
                    importer.opset_imports.setdefault(DOMAIN, DOMAIN_VERSION)
    for value in [value for value in model.graph.inputs if value.name in strings]:
        position = model.graph.inputs.index(value)
        prepend(model, [value], _join_strings)
        split[str(value.name)] = [str(each.name) for each in model.graph.inputs[position : position + 2]]
    adapted = ir.to_proto(model)
    adapted.graph.sparse_initializer.extend(proto.graph.sparse_initializer)  # which onnx-ir drops
    return adapted, split


def _join_strings(builder: Builder) -> ir.Value:
    """onnxruntime's Python binding takes binary strings only in arrays of one item size: so one a file."""
    elements = builder.input("halfpixel/elements", object, [None])
    elements.type = ir.SequenceType(ir.TensorType(ir.DataType.STRING))
    flat = builder.op("ConcatFromSequence", elements, axis=0)
    return builder.op("Reshape", flat, builder.input("halfpixel/shape", np.int64, [None]))


def _options(native: bool, optimize: bool, threads: int | None) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if threads is not None:
        if threads < 1:
            raise InvalidInputError(f"threads must be at least 1, not {threads}")
        options.intra_op_num_threads = threads
    if native:
        try:
            options.register_custom_ops_library(halfpixel_ops.get_library_path())
        except Exception as error:
            raise MissingDependencyError(f"cannot load the native library: {_cause(error)}") from error
    return options


def _load(model: str | bytes, options: Any) -> Any:
    # The fallback would print to stdout and then try the same provider again.
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)


def _load_proto(model: onnx.ModelProto, options: Any) -> Any:
    # A session keeps the bytes that it was given, and protobuf stops at 2 GB.
    if not holds_many_weights(model, _MANY_WEIGHTS) or model.graph.sparse_initializer:
        with suppress(EncodeError, ValueError):
            return _load(model.SerializeToString(), options)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "model.onnx")
        ir.save(ir.from_proto(model), path, external_data="model.data")
        return _load(str(path), options)


def _run_with_bfloat16(loaded: Any, names: Sequence[str] | None, arrays: dict[str, Any]) -> list[Any]:
    """onnxruntime does not know NumPy's bfloat16, so those tensors cross as raw bits."""

    def to_value(array: Any) -> Any:
        if array.dtype != _BFLOAT16:
            return onnxruntime.OrtValue.ortvalue_from_numpy(array)
        bits = array.view(np.uint16)
        return onnxruntime.OrtValue.ortvalue_from_numpy_with_onnx_type(bits, onnx.TensorProto.BFLOAT16)

    def to_array(value: Any) -> Any:
        if value.data_type() != "tensor(bfloat16)":
            return value.numpy().copy()
        array = np.empty(value.shape(), _BFLOAT16)
        ctypes.memmove(array.ctypes.data, value.data_ptr(), array.nbytes)
        return array

    # The values borrow these arrays' memory.
    dense = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    values = loaded.run_with_ort_values(names, {name: to_value(array) for name, array in dense.items()})
    return [to_array(value) for value in values]


def _cause(error: Exception) -> str:
    """onnxruntime's message on one line, without its status code and the nodes around the one that failed."""
    text = re.sub(r"^\[ONNXRuntimeError\] : \d+ : \w+ : ", "", " ".join(str(error).split()))
    failures = r"(?:Non-zero status code returned while running (\S+) node\. Name:'(.*?)' Status Message: )+"
    return re.sub(failures + r"(?:\1: )?", r"\1 node '\2': ", text)

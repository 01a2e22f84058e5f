"""Runs an ONNX model one node at a time, so that each value can be seen, and replaced, before it is read."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import onnx_ir as ir
from onnx import helper, numpy_helper

from halfpixel._graph.image.catalog import is_fused
from halfpixel._graph.image.fusion import unfused
from halfpixel._graph.storage import stored_nodes
from halfpixel._limits import MAX_RANK
from halfpixel._runtime.session import Session
from halfpixel.errors import RunError

# Given a value's name and its array, returns the array that the next nodes read.
Visitor = Callable[[str, np.ndarray], np.ndarray]


class Stepper:
    """Weights are fed as inputs, so that all nodes with the same attributes share one small session."""

    def __init__(self, model: onnx.ModelProto) -> None:
        if any(map(is_fused, model.graph.node)):
            model = ir.to_proto(unfused(model))
        self._model = model
        self._weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        self._outputs = [value.name for value in model.graph.output]
        self._sessions: dict[bytes, Session] = {}
        # Only what the outputs need: a dead branch proves nothing. Each has the names that it reads.
        self.nodes: list[tuple[onnx.NodeProto, list[str]]] = []
        needed = set(self._outputs)
        for node in reversed(model.graph.node):
            if not needed.isdisjoint(node.output):
                reads = [name for inner in stored_nodes([node]) for name in inner.input if name]
                self.nodes.append((node, list(dict.fromkeys(reads))))
                needed.update(reads)
        self.nodes.reverse()

    def run(self, feed: Mapping[str, Any], visit: Visitor, until: str | None = None) -> list[np.ndarray]:
        """Visit each value that depends on the feed. The outputs, or nothing if it stops at `until`."""
        values, varying = {**self._weights, **feed}, set(feed)
        readers = Counter([*self._outputs, *(name for _, reads in self.nodes for name in reads)])
        for node, reads in self.nodes:
            results = self._run_node(node, {name: values[name] for name in reads if name in values})
            for name, array in zip(filter(None, node.output), results, strict=True):
                values[name] = array
                if not varying.isdisjoint(reads):
                    varying.add(name)
                    values[name] = visit(name, array) if isinstance(array, np.ndarray) else array
            if until in node.output:
                return []
            readers.subtract(reads)
            for name in reads:
                if not readers[name]:
                    values.pop(name, None)
        return [values[name] for name in self._outputs]

    def _run_node(self, node: onnx.NodeProto, operands: Mapping[str, Any]) -> list[Any]:
        if not all(isinstance(array, np.ndarray) for array in operands.values()):
            raise RunError("the model holds a value that is no tensor")
        lone = onnx.NodeProto(op_type=node.op_type, domain=node.domain, attribute=node.attribute)
        # A body reads the values around it by name.
        has_body = any(attribute.HasField("g") for attribute in node.attribute)
        names = {name: name if has_body else f"input {at}" for at, name in enumerate(operands)}
        lone.input.extend(names.get(name, name) for name in node.input)
        lone.output.extend(name and f"output {at}" for at, name in enumerate(node.output))
        inputs = [_declared(names[name], array) for name, array in operands.items()]
        key = lone.SerializeToString() + b"".join(each.SerializeToString() for each in inputs)
        if key not in self._sessions:
            self._sessions[key] = self._loaded(lone, inputs)
        return self._sessions[key].run({names[name]: array for name, array in operands.items()})

    def _loaded(self, node: onnx.NodeProto, inputs: Sequence[onnx.ValueInfoProto]) -> Session:
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        is_custom = any(inner.domain for inner in stored_nodes([node]))
        model = helper.make_model(
            helper.make_graph([node], "step", inputs, outputs),
            ir_version=self._model.ir_version,
            opset_imports=self._model.opset_import,
            functions=self._model.functions if is_custom else (),
        )
        return Session(model, native=is_custom, optimize=False, threads=1, pools_memory=False)


def _declared(name: str, array: np.ndarray) -> onnx.ValueInfoProto:
    # Some ops cannot be loaded unless it is known how many sizes or axes they are given.
    shape = array.shape if array.ndim == 1 and array.size <= MAX_RANK else [None] * array.ndim
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape)

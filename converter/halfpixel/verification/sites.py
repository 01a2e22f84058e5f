"""Finds the nodes of an ONNX model that resize, crop or decode, and runs each alone.

The Transposes, Casts and quantization around such a node move and rescale values, which commutes with
sampling. So the node is given the source's own tensor, in the layout and type that it was seen to get.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from halfpixel.errors import RunError
from halfpixel.graph.builder import DOMAIN
from halfpixel.graph.catalog import OWN_OPS
from halfpixel.graph.encoded import IMAGE_DECODER
from halfpixel.graph.protos import all_nodes
from halfpixel.running import Session, session
from halfpixel.sampling.spec import Family
from halfpixel.verification.results import NodeSummary

_STANDARD = ("Resize", "Upsample")
# From channels last. The third hides a cubic Resize from onnxruntime's optimiser.
_LAYOUTS = ((0, 3, 1, 2), (0, 1, 2, 3), (3, 0, 1, 2))
_TAP = "halfpixel/tap/"
_SIGN_BIT = 128


@dataclass(eq=False)
class TappedNode:
    """A node, and the values that it read in one run."""

    model: onnx.ModelProto
    node: onnx.NodeProto
    family: str
    values: dict[str, np.ndarray]

    @property
    def image_name(self) -> str:
        """A Loop reads its image from the graph around it."""
        return next((name for name, value in self.values.items() if value.ndim == 4), self.node.input[0])

    @property
    def image(self) -> np.ndarray:
        return self.values[self.image_name]

    def described(self) -> NodeSummary:
        inner = next((node for node in all_nodes([self.node]) if node.op_type in _STANDARD), self.node)
        attributes = {each.name: _plain(helper.get_attribute_value(each)) for each in inner.attribute}
        if self.node.op_type in _STANDARD:
            formals = ("scales",) if len(inner.input) == 2 else ("roi", "scales", "sizes")
            operands = {
                formal: self.values.get(name) for formal, name in zip(formals, inner.input[1:], strict=False)
            }
            attributes |= {key: _plain(x.tolist()) for key, x in operands.items() if x is not None and x.size}
        op_type = f"{DOMAIN}.{inner.op_type}" if inner.domain == DOMAIN else inner.op_type
        name = self.node.name or self.node.output[0]
        return NodeSummary(name, op_type if inner is self.node else f"Loop of {op_type}", attributes)

    def layouts(self, shape: Sequence[int]) -> list[tuple[int, ...]]:
        """The ways in which a channels-last tensor of this shape could be the node's input."""
        stated = {each.name: each.i for each in self.node.attribute}.get("height_axis")
        layouts = _LAYOUTS if self.node.op_type in _STANDARD else _LAYOUTS[1::-1]
        return [
            layout
            for layout in (layouts if stated is None else [x for x in _LAYOUTS if x.index(1) == stated])
            if len(shape) == 4 and tuple(shape[axis] for axis in layout) == self.image.shape
        ]


@dataclass
class Isolated:
    """A site as a function of one channels-last image."""

    site: TappedNode
    layout: tuple[int, ...]
    # In place of the boxes that the node was seen to get.
    boxes: np.ndarray | None = None
    _sessions: dict[np.dtype, Session] = field(default_factory=dict)

    def __call__(self, image: np.ndarray) -> np.ndarray:
        """The result keeps the node's own type, but for integers that had to be moved into it."""
        dtype = self.site.image.dtype
        shift = _SIGN_BIT * {("int8", "uint8"): 1, ("uint8", "int8"): -1}.get(
            (image.dtype.name, dtype.name), 0
        )
        with np.errstate(all="ignore"):
            given = (image.astype(np.int16) + shift if shift else image).astype(dtype)
        if dtype.kind in "iu" and not shift and not np.array_equal(given, image):
            given = image.astype(np.float32)
        if given.dtype not in self._sessions:
            self._sessions[given.dtype] = self._loaded(given.dtype)
        result = np.asarray(
            self._sessions[given.dtype].run({self.site.image_name: given.transpose(self.layout)})[0]
        )
        result = result.transpose(np.argsort(self.layout)) if result.ndim == 4 else result
        return result.astype(np.float32) - shift if shift else result

    def _loaded(self, dtype: np.dtype) -> Session:
        site, constants = self.site, []
        for name, value in site.values.items():
            if self.boxes is not None and (value.shape, value.dtype) == (self.boxes.shape, self.boxes.dtype):
                value = self.boxes
            if name != site.image_name:
                constants.append(numpy_helper.from_array(value, name))
        image = helper.make_tensor_value_info(
            site.image_name, helper.np_dtype_to_tensor_dtype(dtype), [None] * 4
        )
        return _part(site.model, [site.node], [image], constants, site.node.output[:1])


def find_sites(model: onnx.ModelProto, feed: Mapping[str, Any]) -> list[TappedNode]:
    """Those whose operands can be computed. A decoder is seen by its result instead."""
    wanted = [
        (node, family, node.output[:1] if family == Family.DECODE else _read_names(node))
        for node in model.graph.node
        if (family := _family(node))
    ]
    values: dict[str, np.ndarray] = {}
    try:
        values = _tapped(model, [name for _, _, names in wanted for name in names], feed)
    except RunError:
        # A faulty op may break all that follows it.
        with suppress(RunError):
            for _, _, names in wanted:
                values |= _tapped(model, names, feed)
    return [
        TappedNode(model, node, family, {name: values[name] for name in names})
        for node, family, names in wanted
        if all(name in values for name in names)
    ]


def _family(node: onnx.NodeProto) -> str | None:
    if node.op_type == IMAGE_DECODER:
        return Family.DECODE
    if node.domain == DOMAIN and node.op_type in OWN_OPS:
        return OWN_OPS[node.op_type].family
    if node.op_type == "Loop":
        modes = (each.s for inner in all_nodes([node]) for each in inner.attribute)
        return Family.BOXES if b"tf_crop_and_resize" in modes else None
    return Family.RESIZE if node.op_type in _STANDARD else None


def _read_names(node: onnx.NodeProto) -> list[str]:
    """Its inputs, and what its subgraphs take from outside."""
    names = list(node.input)
    for graph in (attribute.g for attribute in node.attribute):
        own = {value.name for value in (*graph.input, *graph.initializer)}
        own.update(name for inner in graph.node for name in inner.output)
        names += [name for inner in graph.node for name in _read_names(inner) if name not in own]
    return [name for name in dict.fromkeys(names) if name]


def _tapped(model: onnx.ModelProto, names: Iterable[str], feed: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Run as much of the model as these tensors need."""
    outputs = list(dict.fromkeys(names))
    if not outputs:
        return {}
    graph = model.graph
    producers = {name: index for index, node in enumerate(graph.node) for name in node.output}
    needed, pending = set(outputs), list(outputs)
    while pending:
        if (name := pending.pop()) in producers:
            fresh = set(_read_names(graph.node[producers[name]])) - needed
            needed |= fresh
            pending += fresh
    nodes = [graph.node[index] for index in sorted({producers[name] for name in needed if name in producers})]
    inputs = [value for value in graph.input if value.name in needed and value.name in feed]
    part = _part(model, nodes, inputs, [each for each in graph.initializer if each.name in needed], outputs)
    given = {value.name: feed[value.name] for value in inputs}
    results = zip(outputs, part.run(given), strict=True)
    return {name: value for name, value in results if isinstance(value, np.ndarray)}


def _part(
    model: onnx.ModelProto,
    nodes: Sequence[onnx.NodeProto],
    inputs: Sequence[onnx.ValueInfoProto],
    constants: Sequence[onnx.TensorProto],
    outputs: Sequence[str],
) -> Session:
    taps = [helper.make_node("Identity", [name], [_TAP + name]) for name in outputs]
    results = [helper.make_empty_tensor_value_info(_TAP + name) for name in outputs]
    part = onnx.ModelProto(
        ir_version=max(model.ir_version, 4),
        opset_import=model.opset_import,
        functions=model.functions,
        graph=helper.make_graph([*nodes, *taps], "part", inputs, results, constants),
    )
    return session(part, optimize=False, threads=1)


def _plain(value: Any) -> object:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return float(f"{value:.8g}") if np.isfinite(value) else str(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value if isinstance(value, int) else type(value).__name__

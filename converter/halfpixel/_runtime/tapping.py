"""Finds the nodes of an ONNX model that are image ops, and runs each alone.

The Transposes, Casts and quantization around such a node move and rescale values, which commutes with
sampling. So the node is given the source's own tensor, in the layout and type that it was seen to get.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
import onnx_ir as ir
from onnx_ir.passes.common import InlinePass

from halfpixel._dialects.onnx.nodes import OPS as STANDARD_RESIZES
from halfpixel._graph.builder import DOMAIN
from halfpixel._graph.image.catalog import is_op_body, own_op
from halfpixel._graph.values import maker, new_constant, nodes_within, upstream_of
from halfpixel._report import keywords_text
from halfpixel._runtime.encoded_inputs import IMAGE_DECODER
from halfpixel._runtime.other_runtimes import RuntimeProcess
from halfpixel._runtime.session import Session, session
from halfpixel._runtime.tensors import with_sign_of
from halfpixel._sampling.ops import LocatedOp
from halfpixel._sampling.spec import Family, Role
from halfpixel.errors import RunError

_COORDINATES = "coordinate_transformation_mode"
# From channels last. The third hides a cubic Resize from onnxruntime's optimiser.
_LAYOUTS = ((0, 3, 1, 2), (0, 1, 2, 3), (3, 0, 1, 2))
_POSITION_ARITHMETIC = ("Abs", "Add", "Cast", "CastLike", "Max", "Min", "Mul", "Sub")
_VOLUME_LAYOUT = (0, 4, 1, 2, 3)
_FAMILIES = {"GridSample": Family.WARP, "RoiAlign": Family.REGIONS} | dict.fromkeys(
    STANDARD_RESIZES, Family.RESIZE
)


@dataclass(frozen=True)
class NodeSummary:
    """The part of the model that does one image op."""

    name: str
    op_type: str
    attributes: dict[str, object]

    def __str__(self) -> str:
        return f"{self.op_type}({keywords_text(self.attributes)})"


@dataclass(eq=False)
class TappedNode:
    """A node, and the values that it read in one run."""

    model: ir.Model
    node: ir.Node
    family: str
    values: dict[str, np.ndarray]
    # Where the node is to run alone, if not in onnxruntime.
    process: RuntimeProcess | None = None

    @property
    def image_name(self) -> str:
        """A Loop reads its image from the graph around it."""
        first, images = (
            next(iter(self.values)),
            (name for name, value in self.values.items() if value.ndim == 4),
        )
        return next(images, first) if self.node.op_type == "Loop" else first

    @property
    def image(self) -> np.ndarray:
        """A tensor [N, C, W] counts as one row."""
        image = self.values[self.image_name]
        return image[:, :, None] if self.is_line else image

    @property
    def is_line(self) -> bool:
        return self.family == Family.RESIZE and self.values[self.image_name].ndim == 3

    def operands(self, roles: Sequence[Role]) -> dict[Role, np.ndarray]:
        """As far as the node's inputs are those of the source's op."""
        if self.family == Family.WARP:
            return dict(zip(roles, (x for x in list(self.values.values())[1:] if x.ndim == 4), strict=False))
        inputs = () if self.family == Family.RESIZE or self.node.op_type == "Loop" else self.node.inputs[1:]
        return {role: self.values[str(x.name)] for role, x in zip(roles, inputs, strict=False) if x}

    def layout_of(self, at: LocatedOp) -> tuple[int, ...] | None:
        """For the node's own op, which says where a standard Resize has its rows."""
        if self.family != Family.RESIZE or self.is_line or self.node.domain:
            return self._layouts[0]
        fitting = (x for x in _LAYOUTS[:2] if (x.index(1), x.index(2)) == at.spatial_axes)
        return next(fitting, None) if self.image.ndim == 4 else None

    def channels_last(self, layout: Sequence[int]) -> np.ndarray:
        return self.image.transpose(np.argsort(layout))

    def described(self) -> NodeSummary:
        inner = next(
            (node for node in nodes_within(self.node) if node.op_type in STANDARD_RESIZES), self.node
        )
        attributes = {name: _plain(each.value) for name, each in inner.attributes.items()}
        if self.node.op_type in STANDARD_RESIZES:
            formals = ("scales",) if len(inner.inputs) == 2 else ("roi", "scales", "sizes")
            given = zip(formals, inner.inputs[1:], strict=False)
            operands = {formal: self.values[str(value.name)] for formal, value in given if value}
            attributes |= {key: _plain(x.tolist()) for key, x in operands.items() if x.size}
        op_type = f"{DOMAIN}.{inner.op_type}" if inner.domain == DOMAIN else inner.op_type
        name = self.node.name or str(self.node.outputs[0].name)
        return NodeSummary(name, op_type if inner is self.node else f"Loop of {op_type}", attributes)

    def layouts(self, shape: Sequence[int]) -> list[tuple[int, ...]]:
        """The ways in which a channels-last tensor of this shape could be the node's input."""
        return [
            layout
            for layout in self._layouts
            if len(shape) == len(layout) and tuple(shape[axis] for axis in layout) == self.image.shape
        ]

    @property
    def _layouts(self) -> Sequence[tuple[int, ...]]:
        if self.family == Family.VOLUME:
            return [_VOLUME_LAYOUT]
        if (stated := self.node.attributes.get_int("height_axis")) is not None:
            return [layout for layout in _LAYOUTS if layout.index(1) == stated] or _LAYOUTS
        if self.is_line or self.family in (Family.WARP, Family.REGIONS):
            return _LAYOUTS[:1]
        return _LAYOUTS if self.node.op_type in STANDARD_RESIZES else _LAYOUTS[1::-1]


@dataclass
class Isolated:
    """A site as a function of one channels-last image."""

    site: TappedNode
    layout: tuple[int, ...]
    # In place of some values that the node was seen to get, by their names.
    given: Mapping[str, np.ndarray] = field(default_factory=dict)
    _sessions: dict[np.dtype, Session] = field(default_factory=dict)

    def __call__(self, image: np.ndarray) -> np.ndarray:
        """The result keeps the node's own type, but for integers that had to be moved into it."""
        dtype = self.site.image.dtype
        moved = with_sign_of(image, dtype)
        shift = 0 if moved is image else np.iinfo(dtype).min - np.iinfo(image.dtype).min
        with np.errstate(all="ignore"):
            given = moved.astype(dtype)
        if dtype.kind in "iu" and not shift and not np.array_equal(given, image):
            given = image.astype(np.float32)
        planes, is_line = given.transpose(self.layout), self.site.is_line
        result = self._run(planes[:, :, 0] if is_line else planes)
        result = result[:, :, None] if is_line else result
        result = result.transpose(np.argsort(self.layout)) if result.ndim == len(self.layout) else result
        return result.astype(np.float32) - shift if shift else result

    def _run(self, image: np.ndarray) -> np.ndarray:
        if self.site.process is not None:
            return run_part(self.site.process, self._model(image.dtype), {self.site.image_name: image})
        if image.dtype not in self._sessions:
            self._sessions[image.dtype] = session(
                ir.to_proto(self._model(image.dtype)), optimize=False, threads=1
            )
        return np.asarray(self._sessions[image.dtype].run(image)[0])

    def _model(self, dtype: np.dtype) -> ir.Model:
        site = self.site
        part = part_for(site.model, site.values, site.node.outputs[:1])
        for value in list(part.graph.inputs):
            part.graph.initializers.pop(str(value.name), None)
            array = self.given.get(str(value.name), site.values[str(value.name)])
            if value.name == site.image_name:
                value.type, value.shape = (
                    ir.TensorType(ir.DataType.from_numpy(dtype)),
                    ir.Shape([None] * array.ndim),
                )
            else:
                value.const_value = ir.tensor(array, name=value.name)
                part.graph.inputs.remove(value)
                part.graph.register_initializer(value)
        return part


def run_part(process: RuntimeProcess, part: ir.Model, feed: Mapping[str, np.ndarray]) -> np.ndarray:
    """Its first output. Other runtimes want every shape and type stated."""
    given = {str(x.name): feed[str(x.name)] for x in part.graph.inputs if not x.is_initializer()}
    for value in part.graph.inputs:
        value.shape = ir.Shape(given[value.name].shape) if value.name in given else value.shape
    proto = onnx.shape_inference.infer_shapes(ir.to_proto(part))
    return process.run(proto.SerializeToString(), given, [proto.graph.output[0].name])[0]


def find_sites(proto: onnx.ModelProto, feed: Mapping[str, Any]) -> list[TappedNode]:
    """Those whose operands can be computed. A decoder is seen by its result instead."""
    try:
        model = ir.from_proto(proto)
        if not all(map(is_op_body, model.functions.values())):
            InlinePass(lambda function: not is_op_body(function))(model)
        model.graph.sort()
        for node in filter(_family, model.graph.all_nodes()):
            node.name = node.name or node.outputs[0].name
        _lift_bodies(model.graph)
    except (RuntimeError, ValueError):
        # What is wrong with the model shows when it is run whole.
        return []
    wanted = [
        (node, family, node.outputs[:1] if family == Family.DECODE else _read_values(node))
        for node in model.graph
        if (family := _family(node))
    ]
    arrays: dict[ir.Value, np.ndarray] = {}
    try:
        arrays = tapped(model, [value for _, _, values in wanted for value in values], feed)
    except RunError:
        # A faulty op may break all that follows it.
        for _, _, values in wanted:
            with suppress(RunError):
                arrays |= tapped(model, values, feed)
    return [
        TappedNode(
            model,
            node,
            Family.VOLUME if _is_volume(family, arrays[values[0]]) else family,
            {str(value.name): arrays[value] for value in values},
        )
        for node, family, values in wanted
        if values and all(value in arrays for value in values)
    ]


def _lift_bodies(graph: ir.Graph) -> None:
    """Copy each branch, and the first turn of each loop, that holds an image op into the graph itself."""
    for number, node in enumerate(graph):
        if node.op_type not in ("If", "Loop") or _is_crop_loop(node):
            continue
        for key, attribute in node.attributes.items():
            if attribute.type != ir.AttributeType.GRAPH or not any(map(_family, attribute.value.all_nodes())):
                continue
            body = attribute.value.clone(allow_outer_scope_values=True)
            counters = [new_constant(0, np.int64), new_constant(True)]
            first, weights = [*counters, *node.inputs[2:]], [*body.initializers.values(), *counters]
            body.initializers.clear()
            body.outputs.clear()
            for formal, value in zip(body.inputs, first, strict=False):
                formal.replace_all_uses_with(value)
            for value in (*weights, *(x for inner in body.all_nodes() for x in inner.outputs if x.name)):
                value.name = f"{number}/{key}/{value.name}"
            for value in weights:
                graph.register_initializer(value)
            body.remove(nodes := list(body))
            graph.insert_after(node, nodes)


def _is_crop_loop(node: ir.Node) -> bool:
    """tf2onnx crops one box in each turn."""
    body = node.attributes["body"].as_graph() if node.op_type == "Loop" else ()
    return any(
        inner.attributes.get_string(_COORDINATES) == "tf_crop_and_resize"
        for inner in body
        if inner.op_type == "Resize"
    )


def _family(node: ir.Node) -> str | None:
    if node.op_type == IMAGE_DECODER:
        return Family.DECODE
    if op := own_op(node):
        return op.family
    if _is_crop_loop(node):
        return Family.BOXES
    # onnxruntime's optimiser leaves an Upsample of its own, in a blocked layout.
    return None if node.domain == "com.microsoft.nchwc" else _FAMILIES.get(node.op_type)


def _is_volume(family: str, image: np.ndarray) -> bool:
    return family == Family.RESIZE and image.ndim == 5


def _read_values(node: ir.Node) -> list[ir.Value]:
    """A warp of ours counts from its grid on, with the nodes that make positions of that."""
    image, positions = (*node.inputs, None, None)[:2]
    positions = upstream_of(positions, *_POSITION_ARITHMETIC)
    split = maker(positions, "Gather") if node.domain and _family(node) == Family.WARP else None
    if image is not None and split is not None and (grid := split.inputs[0]) is not None:
        return [image, grid]
    return [
        x for inner in nodes_within(node) for x in inner.inputs if x is not None and x.graph is node.graph
    ]


def tapped(
    model: ir.Model, values: Sequence[ir.Value], feed: Mapping[str, Any]
) -> dict[ir.Value, np.ndarray]:
    if not (outputs := list(dict.fromkeys(values))):
        return {}
    part = session(ir.to_proto(part_for(model, feed, outputs)), optimize=False, threads=1)
    results = zip(outputs, part.run({info.name: feed[info.name] for info in part.inputs}), strict=True)
    return {value: array for value, array in results if isinstance(array, np.ndarray)}


def part_for(model: ir.Model, inputs: Iterable[str], outputs: Sequence[ir.Value]) -> ir.Model:
    """As much of the model as `outputs` need, without the types and shapes that it states inside."""
    try:
        graph = ir.convenience.extract(model.graph, list(inputs), outputs)
    except (RuntimeError, ValueError) as error:
        raise RunError("the model reads a value that nothing in it makes") from error
    for value in (value for node in graph for value in node.outputs):
        value.type = value.shape = None
    graph.inputs[:] = [value for value in graph.inputs if value.uses() or value.is_graph_output()]
    return ir.Model(graph, ir_version=max(model.ir_version, 4), functions=list(model.functions.values()))


def _plain(value: Any) -> object:
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return float(f"{value:.8g}") if np.isfinite(value) else str(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value if isinstance(value, int | str) else type(value).__name__

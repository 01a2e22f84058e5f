"""Finds the longest run of nodes through a resize that one kernel can do, and puts a call in its place."""

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import onnx
import onnx_ir as ir
from onnx_ir.passes.common import InlinePass

from halfpixel._graph.builder import DOMAIN
from halfpixel._graph.image.catalog import FUSED_NAME, LOADER, is_fused, own_op
from halfpixel._graph.image.fusion.rules import RuleTracer, UnfitError
from halfpixel._graph.image.fusion.views import CHANNELS_FIRST, CHANNELS_LAST, Extent, View
from halfpixel._graph.naming import Namer, namer_beside
from halfpixel._graph.outlining import FIRST_OPSET_WITH_CAST_LIKE, outline
from halfpixel._graph.values import (
    attributes_of,
    dtype_of,
    maker,
    new_constant,
    new_value,
    rank_of,
    shape_of,
    stored_tensor,
)
from halfpixel._sampling.arrays import Array, known, stack
from halfpixel._sampling.byte_passes import BYTE_OPS
from halfpixel._sampling.resize import AXIS_ATTRIBUTES
from halfpixel._sampling.spec import Family

_MEASURE = "halfpixel.measure"
# What a kernel takes. At most one of these leads to the axes that the resize reads.
_IMAGE_AXES = (CHANNELS_LAST, CHANNELS_FIRST, "HWC", "CHW", "NHW", "HW")
_KINDS = {ir.DataType.UINT8: "Uint8", ir.DataType.FLOAT: "Float32"}


@dataclass(frozen=True)
class _Fusion:
    op_type: str
    image: ir.Value
    # In the graph's order.
    nodes: Sequence[ir.Node]
    results: Sequence[ir.Value]
    levels: np.ndarray
    attributes: Mapping[str, object]


def fuse_resizes(model: ir.Model) -> None:
    """Each kind of call has one body, so the first resize of each kind has it."""
    if model.opset_imports[""] < FIRST_OPSET_WITH_CAST_LIKE:
        return
    graph = model.graph
    loaders = list(filter(_is_loader, graph))
    for loader in loaders:
        _measure_once(graph, loader)
    places = {node: at for at, node in enumerate(graph)}
    for node in [each for each in graph if _is_fusable(each)]:
        taken = {name for domain, name, _ in model.functions if domain == DOMAIN}
        if (fusion := _first_fusion(node, places, taken)) is None:
            continue
        levels = new_constant(fusion.levels)
        levels.name = namer_beside([graph]).unique("halfpixel/levels")
        graph.register_initializer(levels)
        name = Namer(each.name for each in graph.all_nodes()).unique(f"halfpixel/{fusion.op_type}")
        function, last = (DOMAIN, fusion.op_type), fusion.nodes[-1]
        call = outline(model, fusion.nodes, fusion.results, function, levels, (levels, fusion.image))
        call.name, places[call] = name, places[last]
        for attribute in ir.convenience.convert_attributes(fusion.attributes):  # type: ignore[arg-type]
            call.attributes.add(attribute)
            model.functions[call.op_identifier()].attributes.add(
                ir.Attr(attribute.name, attribute.type, None)
            )
    for measure in (loader.meta.pop(_MEASURE) for loader in loaders):
        if measure.graph is graph and not measure.outputs[0].uses():
            graph.remove(measure, safe=True)
    # What reads a file's lengths must follow the call.
    if loaders:
        graph.sort()


def unfused(proto: onnx.ModelProto) -> ir.Model:
    """With each call's nodes back in its place."""
    model = ir.from_proto(proto)
    called = {node.op_identifier() for node in model.graph if is_fused(node)}
    InlinePass(lambda function: function.identifier() in called)(model)
    return model


def _measure_once(graph: ir.Graph, loader: ir.Node) -> None:
    """A call that decodes gives the image's lengths too, for outputs such as a letterbox's scale."""
    lengths = new_value(np.int64, [3], namer_beside([graph]).unique("halfpixel/lengths"))
    for node in loader.outputs[0].consumers():
        if (
            node.op_type == "Shape"
            and node.graph is graph
            and not (node.attributes or node.outputs[0].is_graph_output())
        ):
            node.outputs[0].replace_all_uses_with(lengths)
            graph.remove(node, safe=True)
    loader.meta[_MEASURE] = ir.node("Shape", loader.outputs, outputs=[lengths], name=lengths.name)
    graph.insert_after(loader, loader.meta[_MEASURE])


def _is_loader(node: ir.Node) -> bool:
    return node.domain == DOMAIN and node.op_type == LOADER


def _is_fusable(node: ir.Node) -> bool:
    op = own_op(node)
    return op is not None and op.family == Family.RESIZE and "border_value" not in op.attributes


def _first_fusion(resize: ir.Node, places: Mapping[ir.Node, int], taken: Container[str]) -> _Fusion | None:
    """The longest that is worth it, from the earliest node at which one of a free kind can begin."""
    for (image, front), axes in product(list(_beginnings(resize))[::-1], _IMAGE_AXES):
        kind = "File" if front and front[0].domain else _KINDS.get(image.dtype)  # type: ignore[arg-type]
        if kind and FUSED_NAME + kind not in taken and rank_of(image) == len(axes):
            with suppress(UnfitError):
                return _Chain(resize, places, image, axes, front).longest(FUSED_NAME + kind)
    return None


def _beginnings(resize: ir.Node) -> Iterator[tuple[ir.Value, list[ir.Node]]]:
    """Each tensor that the resize's image may be another arrangement of, and the nodes in between."""
    image, front = resize.inputs[0], list[ir.Node]()
    while image is not None:
        yield image, front
        if (node := maker(image, "Transpose", "Unsqueeze", "Gather")) is None:
            if (loader := image.producer()) is not None and _is_loader(loader):
                yield image, [loader, *front]
            return
        image, front = node.inputs[0], [node, *front]


class _Chain:
    """The nodes from one tensor to a resize, and as many of those after it as a View can follow."""

    def __init__(
        self,
        resize: ir.Node,
        places: Mapping[ir.Node, int],
        image: ir.Value,
        axes: str,
        front: Sequence[ir.Node],
    ) -> None:
        self._resize, self._places, self._image, self._tracer = resize, places, image, RuleTracer()
        self._loader = front[0] if front and front[0].domain else None
        if image.dtype is None or (shape := shape_of(image)) is None:
            raise UnfitError
        # A file may state the sides that another input had.
        stated = dict.fromkeys("NC", 1) | dict(zip(axes, shape, strict=True)) | dict.fromkeys("HW")
        lengths = {
            axis: self._tracer.lengths.take(known(at)) if (n := stated[axis]) is None else known(n, np.int64)
            for at, axis in enumerate(CHANNELS_LAST)
        }
        self._first = View.of(axes, lengths, dtype_of(image))
        self._views = {image: self._first}
        # The values that follow from lengths alone.
        self._arrays: dict[ir.Value, Array] = {}
        self._path = [self._loader] if self._loader else []
        for node in front[len(self._path) :]:
            self._follow(node)
        self._tables = self._follow_resize()

    def longest(self, op_type: str) -> _Fusion:
        with suppress(UnfitError):
            while True:
                value = self._path[-1].outputs[0]
                readers = [node for node in value.consumers() if node.op_type != "Shape"]
                if len(readers) != 1 or readers[0].domain or readers[0] not in self._places:
                    break
                self._follow(readers[0])
        for end in range(len(self._path), self._path.index(self._resize), -1):
            with suppress(UnfitError):
                return self._fusion(op_type, self._path[:end])
        raise UnfitError

    def _follow(self, node: ir.Node) -> None:
        image = self._path[-1].outputs[0] if self._path else self._image
        if not _is_plain(node):
            raise UnfitError
        inputs = [None if x is image else self._array(x) for x in node.inputs if x]
        self._views[node.outputs[0]] = self._views[image].after(node, inputs)
        self._path.append(node)

    def _follow_resize(self) -> dict[str, Array]:
        node, op = self._resize, own_op(self._resize)
        image, *operands = (x for x in node.inputs if x)
        if op is None or len(operands) != len(op.inputs) - 1 or not _is_plain(node):
            raise UnfitError
        view = self._views[image]
        if view.axes != (
            CHANNELS_LAST if node.attributes.get_int(AXIS_ATTRIBUTES[0]) == 1 else CHANNELS_FIRST
        ):
            raise UnfitError
        tables = dict(zip(op.inputs[1:], map(self._array, operands), strict=True))
        # Which channels are last decides how they are rounded.
        if view.picks and "tail" in tables:
            raise UnfitError
        sizes = {
            "H": self._tracer.length_of(tables["row_indices"]),
            "W": self._tracer.length_of(tables["column_indices"]),
        }
        resized = View.of(view.axes, view.lengths | sizes, dtype_of(node.outputs[0]))
        self._views[node.outputs[0]] = replace(resized, picks=view.picks)
        self._path.append(node)
        return tables

    def _array(self, value: ir.Value) -> Array:
        for node in self._makers([value]):
            if node.outputs[0] not in self._arrays:
                self._arrays[node.outputs[0]] = self._result_of(node)
        return self._known_array(value)

    def _known_array(self, value: ir.Value) -> Array:
        held = stored_tensor(value)
        return self._arrays[value] if held is None else known(held.numpy())

    def _makers(self, values: Sequence[ir.Value]) -> list[ir.Node]:
        """In order, the nodes that work these out from the lengths of the chain's tensors."""
        found, pending = set[ir.Node](), list(values)
        while pending:
            if stored_tensor(value := pending.pop()) is not None:
                continue
            node = value.producer()
            if node is None or node.domain or node not in self._places or not _is_plain(node):
                raise UnfitError
            if node.op_type == "Shape" and node.inputs[0] not in self._views:
                raise UnfitError
            if node not in found and node.op_type != "Shape":
                pending += filter(None, node.inputs)
            found.add(node)
        return sorted(found, key=self._places.__getitem__)

    def _result_of(self, node: ir.Node) -> Array:
        inputs, attributes = list(filter(None, node.inputs)), attributes_of(node)
        if node.op_type != "Shape":
            return self._tracer.result_of(node, [self._known_array(x) for x in inputs])
        view = self._views[inputs[0]]
        return stack(
            [view.lengths[axis] for axis in view.axes[attributes.get("start") : attributes.get("end")]]
        )

    def _fusion(self, op_type: str, path: Sequence[ir.Node]) -> _Fusion:
        result, first = path[-1].outputs[0], self._first
        view, inner = self._views[result], {node.outputs[0] for node in path[:-1]}
        operands = [
            x for node in path if node is not self._loader for x in node.inputs if x and x not in self._views
        ]
        measures = [self._loader.meta[_MEASURE]] if self._loader else []
        nodes = sorted({*path, *measures, *self._makers(operands)}, key=self._places.__getitem__)
        layout = CHANNELS_LAST if first.has_layout(CHANNELS_LAST) else CHANNELS_FIRST
        is_laid_out = view.has_layout(CHANNELS_LAST) or view.has_layout(CHANNELS_FIRST)
        if not is_laid_out or _leaks(nodes, inner, [path[-1], *measures]):
            raise UnfitError
        looks_up = not (view.keeps_values and view.has_layout(layout))
        has_work = self._resize.op_type in BYTE_OPS and (looks_up or view.is_cropped)
        if not (self._loader or has_work or not all(table.is_known for table in self._tables.values())):
            raise UnfitError
        levels, picks = np.zeros(0, dtype_of(result)), known([0])
        if looks_up:
            if view.levels is None or not view.channels.is_known:
                raise UnfitError
            count = int(view.channels.numpy())
            levels, picks = (
                np.repeat(view.levels, count // len(view.levels), 0),
                known(view.picks or range(count)),
            )
        rows, columns = view.extents["H"], view.extents["W"]
        frame = stack([rows.before, columns.before, rows.after, columns.after])
        tables = self._cropped_tables(rows, columns) if view.is_cropped else list(self._tables.values())
        attributes = attributes_of(self._resize) | (attributes_of(self._loader) if self._loader else {})
        attributes |= dict(zip(AXIS_ATTRIBUTES, map(layout.index, "HW"), strict=True))
        attributes |= {"resize": self._resize.op_type, "input_axes": first.axes, "output_axes": view.axes}
        attributes["rule"] = self._tracer.text([*tables, frame, picks])
        image = self._loader.inputs[0] if self._loader else self._image
        if image is None or image.dtype not in _KINDS:
            raise UnfitError
        return _Fusion(op_type, image, nodes, [result, *(x.outputs[0] for x in measures)], levels, attributes)

    def _cropped_tables(self, rows: Extent, columns: Extent) -> list[Array]:
        tables = dict(self._tables)
        for prefix, extent in (("row_", rows), ("column_", columns)):
            tables |= {
                name: table.take(extent.outputs) for name, table in tables.items() if name.startswith(prefix)
            }
        if "tail" in tables:
            whole = self._views[self._resize.outputs[0]]
            dropped = (whole.lengths["W"] - columns.start - columns.count) * whole.channels
            tables["tail"] = (tables["tail"].astype(np.int64) - dropped).at_least(0)
        return list(tables.values())


def _is_plain(node: ir.Node) -> bool:
    has_inputs = bool(node.inputs) and None not in node.inputs
    return has_inputs and len(node.outputs) == 1 and isinstance(node.outputs[0].type, ir.TensorType)


def _leaks(nodes: Sequence[ir.Node], inner: set[ir.Value], given_out: Sequence[ir.Node]) -> bool:
    """Whether another node needs a tensor that the kernel never makes, or what follows from its shape."""
    for node in nodes:
        if node not in given_out and not inner.isdisjoint(node.inputs):
            inner.add(node.outputs[0])
    members = set(nodes)
    return any(value.is_graph_output() or not members.issuperset(value.consumers()) for value in inner)

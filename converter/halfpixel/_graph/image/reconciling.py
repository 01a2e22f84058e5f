"""Holds what a file records of an op against the node that stands for it. The node wins."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

import numpy as np
import onnx_ir as ir

from halfpixel._dialects import catalog
from halfpixel._graph.builder import DOMAIN
from halfpixel._graph.image.catalog import LayoutRule, own_op
from halfpixel._graph.values import constant_of, shape_of
from halfpixel._limits import MAX_DIM
from halfpixel._sampling.arrays import Array, known, stack, unknown
from halfpixel._sampling.grids import Axis
from halfpixel._sampling.ops import ImageOp, LocatedOp
from halfpixel._sampling.resize import AXIS_ATTRIBUTES
from halfpixel._sampling.spec import Family, KernelCall, OpInputs, Role, Spec
from halfpixel._shapes import Size
from halfpixel.errors import LimitError

# Two builds of NumPy round sin and exp differently.
_WEIGHT_TOLERANCE = 1e-5
_DISAGREES = "The file's record of this op disagrees with the graph, which was followed"
_OTHER_SETTING = f"{_DISAGREES}: this setting gives the node's tables."
_NO_SETTING = f"{_DISAGREES}: no known setting gives this node."


def reconciled(at: LocatedOp, rules: Sequence[ImageOp[Spec]], node: ir.Node) -> LocatedOp:
    """`at` with the first of its possible `rules` that the node follows, or else what the node shows."""
    for rule in rules:
        if follows(node, replace(at, op=rule)):
            return replace(at, op=rule)
    sizes = _graph_sizes(node)
    if sizes is None:
        return _undescribed(at, node)
    shapes = (
        tuple(
            dict(zip(at.spatial_axes, size, strict=True)).get(axis, n) for axis, n in enumerate(shape or ())
        )
        for shape, size in zip((at.input_shape, at.output_shape), sizes, strict=True)
    )
    at = replace(at, input_shape=next(shapes), output_shape=next(shapes), factors=(None, None))
    for rule in (*rules, *_every_resize(at)) if at.known_axes else ():
        if follows(node, replace(at, op=rule)):
            op = replace(rule, notes=(*rule.notes, _OTHER_SETTING), condition=None)
            return replace(at, op=op, emitted=f"{DOMAIN}.{node.op_type}")
    return _undescribed(at, node)


def follows(node: ir.Node, at: LocatedOp) -> bool:
    """Whether the node is what `at` is written as, as far as its attributes and constant inputs show."""
    constants, sizes = [constant_in_file(value) for value in node.inputs[1:]], _graph_sizes(node)
    if sizes is not None:
        lengths = zip((*at.input_sides, *at.output_sides), (*sizes[0], *sizes[1]), strict=True)
        if any(stated and found and stated != found for stated, found in lengths):
            return False
    call = expected_call(at, {len(table) for table in constants if table is not None and table.ndim})
    if call is None or call.op_type != node.op_type or len(call.operands) != len(constants):
        return False
    for key, value in call.attributes.items():
        # The layout pass moves the axes, and the limits are those of the halfpixel that converted.
        is_free = key in AXIS_ATTRIBUTES or key.startswith("max_")
        if not is_free and not (key in node.attributes and is_same(node.attributes[key].value, value, 0)):
            return False
    # A table that is constant needs sizes that are.
    may_be_unknown = sizes is None or at.is_huge
    return all(
        is_same(found, expected.numpy()) if expected.is_known else may_be_unknown or not found.ndim
        for found, expected in zip(constants, call.operands, strict=True)
        if found is not None
    )


def expected_call(at: LocatedOp, table_lengths: Container[int]) -> KernelCall | None:
    """No table is computed whose length the graph does not hold, so that a record cannot claim memory."""
    assert at.op.spec is not None

    def length(stated: int | None, is_held: bool = True) -> Array:
        return known(stated, np.int32) if stated and is_held and not at.is_huge else unknown(np.int32)

    sources, scale = [length(n) for n, _ in at.sampled_lengths], unknown(np.float32)
    region = (scale, scale) if Role.REGION in at.op.spec.roles else None
    axes = (
        Axis(n, length(m, m in table_lengths), scale, scale, region)
        for n, (_, m) in zip(sources, at.sampled_lengths, strict=True)
    )
    operands = {role: unknown(np.float32) for role in at.op.spec.roles}
    operands[Role.SIZE] = stack([length(m) for _, m in at.sampled_lengths])
    if at.placement is not None:
        operands[Role.BOXES] = operands[Role.OFFSETS] = known([at.placement], np.float32)
    dtype = np.dtype(object if at.family == Family.DECODE else at.input_dtype)
    try:
        channels = known(min(at.channels, MAX_DIM), np.int32) if at.channels else unknown(np.int32)
        return at.op.spec.kernel_call(OpInputs(dtype, operands, stack(sources), tuple(axes), channels))
    except LimitError:
        return None


def is_same(found: object, expected: object, tolerance: float = _WEIGHT_TOLERANCE) -> bool:
    one, other = np.asarray(found), np.asarray(expected)
    if one.shape != other.shape or other.dtype.kind != "f" or one.dtype.kind != "f":
        return one.shape == other.shape and one.tolist() == other.tolist()
    with np.errstate(all="ignore"):
        return np.allclose(one.astype(np.float32), other.astype(np.float32), tolerance, tolerance, True)


def constant_in_file(value: ir.Value | None) -> np.ndarray | None:
    """A value that the file holds, and not one that follows from the shapes that a user gave."""
    node = None if value is None else value.producer()
    return constant_of(value) if node is None or node.op_type == "Constant" else None


def _graph_sizes(node: ir.Node) -> tuple[Size, Size] | None:
    """The height and width that go into a resize, and the lengths of its constant tables."""
    op = own_op(node)
    if op is None or op.family != Family.RESIZE or op.layout is not LayoutRule.SPATIAL_AXES:
        return None
    image = next(iter(node.inputs), None)
    shape = dict(enumerate(() if image is None else shape_of(image) or ()))
    height, width = (shape.get(node.attributes.get_int(key, -1)) for key in AXIS_ATTRIBUTES)
    rows, columns = map(constant_in_file, op.first_tables(node))
    new_height, new_width = (None if x is None or not x.ndim else len(x) for x in (rows, columns))
    return (height, width), (new_height, new_width)


def _every_resize(at: LocatedOp) -> Iterator[ImageOp[Spec]]:
    for framework in sorted(catalog.DIALECTS, key=lambda name: name != at.op.framework):
        for op in catalog.resizes(framework, at.input_dtype):
            if op.spec.output_dtype(at.input_dtype).name == at.output_dtype:
                yield replace(op, spec=replace(op.spec, channels_first=at.spatial_axes == (2, 3)))


def _undescribed(at: LocatedOp, node: ir.Node) -> LocatedOp:
    op = ImageOp("halfpixel", node.op_type, {}, None, notes=(_NO_SETTING,))
    return replace(at, op=op, placement=None, emitted=f"{DOMAIN}.{node.op_type}")

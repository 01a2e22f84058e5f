"""Lists the image ops of any source."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from halfpixel.errors import MissingDependencyError, UnsupportedError
from halfpixel.frontends.onnx.record import recorded_ops
from halfpixel.frontends.onnx.resizes import FoundResize, find_resizes
from halfpixel.frontends.onnx.shapes import load
from halfpixel.frontends.options import Options
from halfpixel.frontends.sources import Kind, Source, build
from halfpixel.frontends.tensorflow.unloaded import FILE_KINDS, read_ops
from halfpixel.graph.builder import Builder
from halfpixel.graph.functions import DOMAIN
from halfpixel.sampling.located import LocatedOp
from halfpixel.sampling.ops import ImageOp
from halfpixel.sampling.passes import both_passes
from halfpixel.sampling.specs import ResizeSpec

_WARP = "TransformTensorBilinear"
_WARP_NOTE = "This custom op of MediaPipe's warps the image by a matrix, which halfpixel does not describe."


@dataclass(frozen=True)
class ListedOp:
    located: LocatedOp
    # The node, if the op is an ONNX model's Resize or Upsample.
    found: FoundResize | None = None
    # What stands for the op, if the source is a model that halfpixel converted.
    emitted: str | None = None


@dataclass(frozen=True)
class Listing:
    ops: tuple[ListedOp, ...]
    # Why ops may be missing.
    notes: tuple[str, ...] = ()


def list_ops(source: Source, options: Options, *, use_tensorflow: bool = True) -> Listing:
    """TensorFlow knows more of a model's shapes than its file states, but is not needed."""
    if source.kind is Kind.ONNX:
        return _list_onnx(source, options)
    if source.kind in FILE_KINDS and not use_tensorflow:
        return _list_unloaded(source, options)
    builder, notes = Builder(), []
    try:
        build(source, builder, options)
    except (UnsupportedError, MissingDependencyError) as error:
        if source.kind in FILE_KINDS:
            return _list_unloaded(source, options)
        if not builder.reports and source.kind in (Kind.CALLS, Kind.TENSORFLOW_OBJECT):
            raise
        notes.append(f"A part of the model was not read: {error}")
    ops = _with_passes_joined([report.located for report in builder.reports])
    if notes and source.kind is Kind.TFLITE:
        ops += _custom_warps(source, options)
    return Listing(tuple(map(ListedOp, ops)), tuple(notes))


def _with_passes_joined(ops: Sequence[LocatedOp]) -> list[LocatedOp]:
    """A resize that clips between its passes is converted, and so reported, one pass at a time."""
    joined: list[LocatedOp] = []
    for second in ops:
        first = joined[-1] if joined else second
        one, two = first.op.spec, second.op.spec
        is_pair = first.name == second.name and (
            first.input_dtype,
            first.output_dtype,
            second.input_dtype,
        ) == ("uint8", "float32", "float32")
        if (
            is_pair
            and first.op.settings == second.op.settings
            and isinstance(one, ResizeSpec)
            and isinstance(two, ResizeSpec)
        ):
            op = replace(first.op, spec=both_passes(one, two), notes=first.op.notes[:-1])
            joined[-1] = replace(
                first, op=op, output_shape=second.output_shape, output_dtype=first.input_dtype
            )
        else:
            joined.append(second)
    return joined


def _custom_warps(source: Source, options: Options) -> list[LocatedOp]:
    from halfpixel.frontends.tflite.reader import read

    graph, warps = read(source.read(), options.signature), []
    for node in graph.operators:
        if node.kind == _WARP and node.inputs and node.inputs[0] is not None and node.outputs:
            image, result = graph.tensors[node.inputs[0]], graph.tensors[node.outputs[0]]
            op = ImageOp("tflite", _WARP, {}, None, notes=(_WARP_NOTE,))
            warps.append(
                LocatedOp(result.name, op, image.shape, image.type.lower(), result.shape, result.type.lower())
            )
    return warps


def _list_unloaded(source: Source, options: Options) -> Listing:
    ops, notes = read_ops(source, options)
    return Listing(tuple(map(ListedOp, ops)), tuple(notes))


def _list_onnx(source: Source, options: Options) -> Listing:
    """A Resize is read as it stands. Our own ops are listed as the source's ops that they stand for."""
    model = load(source, options.shapes)
    resizes = {found.node: found for found in find_resizes(model)}
    nodes = list(model.graph.all_nodes())
    placed = [
        (index, ListedOp(resizes[node].located, resizes[node]))
        for index, node in enumerate(nodes)
        if node in resizes
    ]
    own = {
        str(node.name).rpartition("/")[0]: index for index, node in enumerate(nodes) if node.domain == DOMAIN
    }
    recorded = recorded_ops(model.metadata_props)
    for located, emitted in recorded:
        if emitted != "Resize":
            index = own.get(located.name)
            placed.append((len(nodes) if index is None else index, ListedOp(located, emitted=emitted)))
    notes = ["The model holds halfpixel's own ops, but has lost the metadata that describes them."]
    ops = (op for _, op in sorted(placed, key=lambda pair: pair[0]))
    return Listing(tuple(ops), tuple(notes if own and not recorded else ()))

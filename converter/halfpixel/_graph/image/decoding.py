"""The ops that read an image file. They have no function body, so the model needs the native library."""

import numpy as np
import onnx_ir as ir

from halfpixel._graph.builder import DOMAIN, Builder
from halfpixel._graph.image.catalog import FILE_OPS
from halfpixel._graph.values import shape_of
from halfpixel._report import OpReport

# These keep every element of their first input, and those after them keep some.
_RESHAPES = frozenset({"Identity", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "Transpose"})
_SELECTIONS = frozenset({"Gather", "Slice"})
_WITHDRAWN = "halfpixel.withdrawn_report"


def jpeg_shape(builder: Builder, encoded: ir.Value) -> ir.Value:
    """A JPEG's height, width and number of stored components, as int32[3]."""
    return builder.declared_op("JpegShape", [encoded], {}, [(np.int32, (3,))], DOMAIN)[0]


def file_head(builder: Builder, encoded: ir.Value, length: int) -> ir.Value:
    """A file's first bytes as int32[length], with -1 past its end."""
    return builder.declared_op("FileHead", [encoded], {"length": length}, [(np.int32, (length,))], DOMAIN)[0]


def starts_with(builder: Builder, encoded: ir.Value, prefix: bytes, ends_there: bool = False) -> ir.Value:
    """Whether the file begins with `prefix`, as a boolean scalar."""
    head = file_head(builder, encoded, len(prefix) + ends_there)
    matches = builder.cast(builder.op("Equal", head, [*prefix, *[-1] * ends_there]), np.int32)
    return builder.cast(builder.op("ReduceMin", matches, keepdims=0), np.bool_)


def withdraw_report(builder: Builder, image: ir.Value, report: OpReport) -> None:
    """For a loaded image that a fuller load of the same file replaces, and so is likely left unused."""
    for place, each in enumerate(builder.reports):
        if each is report:
            image.meta[_WITHDRAWN] = place, builder.reports.pop(place)
            return


def restore_reports(builder: Builder) -> None:
    """Bring back the withdrawn reports of the images that are used after all."""
    outputs = {value for _, value in builder.outputs}
    for image in (value for node in reversed(builder.nodes) for value in node.outputs):
        if _WITHDRAWN in image.meta and (image.uses() or image in outputs):
            builder.reports.insert(*image.meta.pop(_WITHDRAWN))


def take_files_as_bytes(graph: ir.Graph) -> None:
    """Make each scalar string input that is only read as a file `uint8[n]`, which any client can feed.

    The nodes that carried the string are left unused.
    """
    for file in graph.inputs:
        if file.dtype != ir.DataType.STRING or shape_of(file) not in ((), None):
            continue
        # An input of unknown rank may be a batch, if elements are picked from it.
        for reader in _readers(file, _RESHAPES if file.shape is None else _RESHAPES | _SELECTIONS):
            reader.replace_input_with(0, file)
            file.dtype, file.shape = ir.DataType.UINT8, ir.Shape([None])


def _readers(file: ir.Value, carriers: frozenset[str]) -> list[ir.Node]:
    """The file ops that `file` reaches through `carriers`. None of them, if it has any other use."""
    readers, values = [], [file]
    for value in values:
        if value.is_graph_output():
            return []
        for node, index in value.uses():
            if node.domain == DOMAIN and node.op_type in FILE_OPS:
                readers.append(node)
            elif index == 0 and node.op_type in carriers:
                values.append(node.outputs[0])
            else:
                return []
    return readers

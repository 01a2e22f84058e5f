"""A .tflite file as the objects of its schema, and back."""

import copy
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

_BUFFER_ALIGNMENT = 16


def unpacked(data: bytes) -> Any:
    model = schema.ModelT.InitFromPackedBuf(data, 0)
    # Data that follows the flatbuffer would not be found from a rewritten one.
    for buffer in model.buffers or ():
        if buffer.offset > 1:
            buffer.data = np.frombuffer(data, np.uint8, buffer.size, buffer.offset)
            buffer.offset = buffer.size = 0
    for node in (node for graph in model.subgraphs for node in graph.operators or ()):
        if node.largeCustomOptionsOffset > 1:
            size, offset = node.largeCustomOptionsSize, node.largeCustomOptionsOffset
            node.customOptions = np.frombuffer(data, np.uint8, size, offset)
            node.largeCustomOptionsOffset = node.largeCustomOptionsSize = 0
    return model


def packed(model: Any) -> bytes:
    model, builder = copy.copy(model), flatbuffers.Builder()
    model.buffers = [_AlignedBuffer(buffer.data) for buffer in model.buffers]
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def subgraph_index(model: Any, signature: str | None) -> int:
    indices = {entry.signatureKey: entry.subgraphIndex for entry in model.signatureDefs or ()}
    return 0 if signature is None else int(indices[signature.encode()])


class _AlignedBuffer(schema.BufferT):  # type: ignore[misc]
    """The schema asks for aligned data, and its Python writer ignores that."""

    def Pack(self, builder: Any) -> Any:
        if self.data is not None:
            builder.Prep(_BUFFER_ALIGNMENT, len(self.data))
        return super().Pack(builder)

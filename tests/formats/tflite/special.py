"""TFLite models that take more than one call to write: custom ops and sparse weights."""

import io
import struct
import zipfile
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from tests.support.tflite_models import ModelWriter, pack

# Packed by the schema in MediaPipe's wheel: means 127.5, 0.1 and 2, std 58.4, and labels.txt.
TASK_METADATA = Path(__file__).parent / "recorded" / "metadata.bin"

DETECTION_SETTINGS = {
    "max_detections": 10,
    "max_classes_per_detection": 1,
    "num_classes": 4,
    "nms_score_threshold": 0.3,
    "nms_iou_threshold": 0.4,
    "y_scale": 10.0,
    "x_scale": 8.0,
    "h_scale": 5.0,
    "w_scale": 5.0,
}


def detection_model(quantized=False, anchors=60, columns=5, box_width=4, **settings):
    """TFLite_Detection_PostProcess alone, and inputs for it."""
    rng, model = np.random.default_rng(1), ModelWriter()
    arrays = [
        rng.uniform(-3, 3, (1, anchors, box_width)),
        rng.random((1, anchors, columns)),
        rng.uniform(0.2, 0.6, (anchors, 4)),
    ]
    scales = [(0.025, 128), (1 / 256, 0), (1 / 255, 0)] if quantized else [None] * 3
    offsets, scores, priors = (
        np.uint8(array / scale[0] + scale[1]) if scale else np.float32(array)
        for array, scale in zip(arrays, scales, strict=True)
    )
    inputs = [
        model.input(offsets.shape, offsets.dtype, scales[0]),
        model.input(scores.shape, scores.dtype, scales[1]),
        model.constant(priors, scales[2]),
    ]
    options = flexbuffers.Dumps(DETECTION_SETTINGS | settings)
    model.output(
        *model.custom("TFLite_Detection_PostProcess", inputs, [model.tensor(()) for _ in range(4)], options)
    )
    return model, [offsets, scores]


def mediapipe_model(same, kernel, strides, size):
    """Convolution2DTransposeBias alone, from 4x5 to `size`, and an input for it."""
    rng, model = np.random.default_rng(2), ModelWriter()
    image, weights, bias = (
        np.float32(rng.normal(size=shape)) for shape in [(1, 4, 5, 3), (2, *kernel, 3), 2]
    )
    options = struct.pack("<3i", 1 if same else 2, *strides[::-1])
    inputs, result = [model.input(image.shape), weights, bias], model.tensor([1, *size, 2])
    model.output(*model.custom("Convolution2DTransposeBias", inputs, [result], options))
    return model, [image]


def spelled_out_dilation(side=None, stride=1):
    """A convolution between SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND, and an input for them."""
    rng, model, blocks = np.random.default_rng(4), ModelWriter(), np.int32([2, 3])
    image, weights, bias = (np.float32(rng.normal(size=shape)) for shape in [(2, 9, 7, 3), (4, 3, 3, 3), 4])
    split = model.op(
        "SPACE_TO_BATCH_ND", [model.input([None, side, 7, 3]), blocks, np.int32([[2, 3], [3, 5]])]
    )
    convolved = model.op("CONV_2D", [split, weights, bias], padding="VALID", stride_h=stride, stride_w=1)
    model.output(model.op("BATCH_TO_SPACE_ND", [convolved, blocks, np.int32([[0, 1], [0, 2]])]))
    return model, [image]


def sparse_constant(model, dense, block=None):
    """Store a matrix by its compressed rows, of single values or of blocks with the shape `block`."""
    height, width = block or (1, 1)
    tiles = dense.reshape(len(dense) // height, height, -1, width).swapaxes(1, 2)
    kept = tiles.any(axis=(2, 3))
    index = model.constant(tiles[kept].ravel())

    def level(size=0, segments=None, indices=None):
        entry = schema.DimensionMetadataT()
        entry.denseSize = size
        if segments is not None:
            entry.format = schema.DimensionType.SPARSE_CSR
            entry.arraySegmentsType, entry.arraySegments = (
                schema.SparseIndexVector.Int32Vector,
                schema.Int32VectorT(),
            )
            entry.arrayIndicesType, entry.arrayIndices = (
                schema.SparseIndexVector.Uint8Vector,
                schema.Uint8VectorT(),
            )
            entry.arraySegments.values, entry.arrayIndices.values = np.int32(segments), np.uint8(indices)
        return entry

    sparsity = schema.SparsityParametersT()
    sparsity.dimMetadata = [level(len(kept)), level(0, np.cumsum([0, *kept.sum(axis=1)]), kept.nonzero()[1])]
    sparsity.dimMetadata += [level(side) for side in block or ()]
    sparsity.traversalOrder, sparsity.blockMap = (
        list(range(len(sparsity.dimMetadata))),
        [0, 1] if block else [],
    )
    model.tensors[index].shape, model.tensors[index].sparsity = list(dense.shape), sparsity
    return index


def sparse_model(block=None):
    """DENSIFY and FULLY_CONNECTED, and an input for them."""
    rng, model = np.random.default_rng(3), ModelWriter()
    weights = np.float32(rng.normal(size=(6, 12)) * (rng.random((6, 12)) < 0.15))
    dense = model.op("DENSIFY", [sparse_constant(model, weights, block)], shape=weights.shape)
    model.output(model.op("FULLY_CONNECTED", [model.input([2, 12]), dense, None], shape=[2, 6]))
    return model, [np.float32(rng.normal(size=(2, 12)))]


def case_model():
    model, branches = ModelWriter(), []
    for op in ("NEG", "ABS", "SQUARE"):
        body, number = model.body()
        body.output(body.op(op, [body.input([3])], shape=[3]))
        branches.append(number)
    operands = [model.input([], "int32"), model.input([3])]
    model.output(*model.op("STABLEHLO_CASE", operands, [model.tensor([3])], branch_subgraph_indices=branches))
    return model


def model_with_variable(is_updated):
    def handle(graph):
        (result,) = graph.op("VAR_HANDLE", [], [graph.tensor([])], shared_name=b"gain", container=b"")
        graph.tensors[result].type = schema.TensorType.RESOURCE
        return result

    model = ModelWriter()
    start, number = model.body()
    start.op("ASSIGN_VARIABLE", [handle(start), np.float32([2, 3])], [])
    model.op("CALL_ONCE", [], [], init_subgraph_index=number)
    variable = handle(model)
    model.output(model.op("MUL", [model.input([2]), model.op("READ_VARIABLE", [variable], dtype="float32")]))
    if is_updated:
        model.op("ASSIGN_VARIABLE", [variable, model.outputs[0]], [])
    return model.to_bytes()


def negation(**buffers):
    writer = ModelWriter()
    writer.output(writer.op("NEG", [writer.input([2], name="serving_x:0")], name="Call:0"))
    model = writer.to_object()
    model.metadata = []
    for name, content in buffers.items():
        model.metadata.append(schema.MetadataT(name, len(model.buffers)))
        model.buffers.append(schema.BufferT(np.frombuffer(content, np.uint8)))
    return model


def with_files(data, **files):
    packed = io.BytesIO(data)
    with zipfile.ZipFile(packed, "a", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def described_model():
    model = negation(TFLITE_METADATA=TASK_METADATA.read_bytes(), min_runtime_version=b"1.5.0\0\0\0")
    model.signatureDefs = [
        schema.SignatureDefT([schema.TensorMapT("x", 0)], [schema.TensorMapT("y", 1)], "a")
    ]
    return with_files(pack(model), **{"labels.txt": "cat\ndog\n"})


def flex_options(op_type, node_def):
    """The NodeDef is stored as a string, though it is no text."""
    builder = flexbuffers.Builder()
    with builder.Vector():
        builder.String(op_type)
        builder._WriteBlob(node_def, append_zero=True, type_=flexbuffers.Type.STRING)
    return builder.Finish()

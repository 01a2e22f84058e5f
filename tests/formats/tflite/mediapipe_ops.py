"""Models of MediaPipe's custom ops, and the recording of what MediaPipe's own wheel makes of them.

To record, name a Python that has mediapipe 0.10.14, whose wheel runs any graph:

    python -m tests.formats.tflite.mediapipe_ops PYTHON TEST_DATA
"""

import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from flatbuffers import flexbuffers

from halfpixel._formats.tflite.packing import packed, unpacked
from tests.support.tflite_models import ModelWriter, smooth_inputs

RECORDING = Path(__file__).parent / "recorded" / "mediapipe.npz"
PUBLIC_MODELS = {
    "attention": "models/mediapipe/face_landmark_with_attention.tflite",
    "hair": "corpus/tflite_gles_app/hair_segmentation.tflite",
}
# Of a public model's results, every so many values are kept.
THINNING = {"attention": 1, "hair": 97}
_RUN = """
import sys, mediapipe as mp, numpy as np
graph = mp.CalculatorGraph(graph_config='''
input_stream: "matrix" output_stream: "floats"
node { calculator: "TfLiteCustomOpResolverCalculator" output_side_packet: "OP_RESOLVER:resolver" }
node { calculator: "TensorConverterCalculator" input_stream: "MATRIX:matrix" output_stream: "TENSORS:in" }
node { calculator: "InferenceCalculator" input_stream: "TENSORS:in" output_stream: "TENSORS:out"
       input_side_packet: "OP_RESOLVER:resolver"
       options { [mediapipe.InferenceCalculatorOptions.ext] { model_path: "%s" delegate { tflite {} } } } }
node { calculator: "TensorsToFloatsCalculator" input_stream: "TENSORS:out" output_stream: "FLOATS:floats" }
''' % sys.argv[1])
graph.observe_output_stream("floats", lambda _, x: np.save(sys.argv[2], mp.packet_getter.get_float_list(x)))
graph.start_run()
graph.add_packet_to_input_stream("matrix", mp.packet_creator.create_matrix(np.load(sys.argv[2])).at(0))
graph.close()
"""


def _pool(shape, padding, kernel, strides, activation=0):
    model, options = (
        ModelWriter(),
        struct.pack("<8i", padding, *strides[::-1], *kernel[::-1], activation, -1, -1),
    )
    results = [model.tensor([None] * 4), model.tensor([None] * 4)]
    model.output(*model.custom("MaxPoolingWithArgmax2D", [model.input(shape)], results, options))
    if kernel == strides:
        model.output(*model.custom("MaxUnpooling2D", results, [model.tensor([None] * 4)], options))
    # With many ties.
    return model.to_bytes(), [np.random.default_rng(shape).integers(-9, 9, shape).astype(np.float32)]


def _attention(seed, width):
    rng, model = np.random.default_rng(seed), ModelWriter()
    shapes = [1, 13, 17, 3], [1, 9, 3], [1, 4, width]
    image, landmarks, points = (model.input(shape) for shape in shapes)
    size = {"output_height": 7, "output_width": 10}
    options = {"left_rotation_idx": 2, "right_rotation_idx": 5}
    options |= {"scale_x": 1.5, "scale_y": 2.0, "target_rotation_radians": 0.4 * seed, **size}
    writer = flexbuffers.Builder()
    with writer.Map():
        writer.TypedVectorFromElements("subset_idxs", [0, 1, 3, 8, 4][: 4 + seed % 2])
        for key, value in options.items():
            writer.Key(key)
            writer.Add(value)
    matrix, warped, moved = (model.tensor(shape) for shape in ([1, 4, 4], [1, 7, 10, 3], shapes[2]))
    model.custom("Landmarks2TransformMatrix", [landmarks], [matrix], writer.Finish())
    model.custom("TransformTensorBilinear", [image, matrix], [warped], flexbuffers.Dumps(size))
    model.custom("TransformLandmarks", [points, matrix], [moved])
    model.output(matrix, warped, moved)
    return model.to_bytes(), [rng.uniform(0, 14, shape).astype(np.float32) for shape in shapes]


CASES = {
    "halved": lambda: _pool([1, 6, 8, 3], 1, (2, 2), (2, 2)),
    "odd": lambda: _pool([2, 7, 11, 2], 1, (2, 3), (2, 3), 3),
    "cut": lambda: _pool([1, 7, 11, 2], 2, (3, 2), (3, 2)),
    "overlapping": lambda: _pool([1, 9, 8, 2], 1, (3, 4), (2, 1), 1),
    **{f"attention {seed}": lambda seed=seed: _attention(seed, 2 + seed // 2) for seed in range(4)},
}


def public_model(test_data, name):
    data = (test_data / PUBLIC_MODELS[name]).read_bytes()
    return data, smooth_inputs(data)


def flattened(arrays):
    return np.concatenate([array.ravel() for array in arrays])


def _with_flat_edges(data, inputs):
    """MediaPipe's Python takes one matrix and gives one list."""
    model, writer = unpacked(data), ModelWriter()
    graph = model.subgraphs[0]
    writer.tensors, writer.buffers = graph.tensors, model.buffers
    for code in model.operatorCodes:
        writer.codes.append(
            (max(code.builtinCode, code.deprecatedBuiltinCode), code.customCode and code.customCode.decode())
        )
    whole, start = writer.input([1, flattened(inputs).size, 1, 1]), 0
    for index, array in zip(graph.inputs, inputs, strict=True):
        part = writer.op("SLICE", [whole, np.int32([0, start, 0, 0]), np.int32([1, array.size, 1, 1])])
        writer.op("RESHAPE", [part, np.int32(array.shape)], [index])
        start += array.size
    writer.operators += graph.operators
    rows = [writer.op("RESHAPE", [int(index), np.int32([-1])]) for index in graph.outputs]
    writer.output(writer.op("CONCATENATION", rows, axis=0))
    return packed(writer.to_object())


if __name__ == "__main__":
    sources = {name: case() for name, case in CASES.items()}
    sources |= {name: public_model(Path(sys.argv[2]), name) for name in PUBLIC_MODELS}
    recorded = {}
    with tempfile.TemporaryDirectory() as folder:
        model_path, values_path = Path(folder, "model.tflite"), Path(folder, "values.npy")
        for name, (data, inputs) in sources.items():
            model_path.write_bytes(_with_flat_edges(data, inputs))
            np.save(values_path, flattened(inputs)[:, None])
            subprocess.run([sys.argv[1], "-c", _RUN, model_path, values_path], check=True)
            recorded[name] = np.load(values_path).astype(np.float32)[:: THINNING.get(name, 1)]
    np.savez_compressed(RECORDING, **recorded)

"""Run time of TensorFlow models, beside that of tf2onnx's conversion.

    python -m benchmarks.tensorflow_models TEST_DATA [--rounds N]

The two ONNX models run in turns on one thread, and the least time of each counts.
"""

import argparse
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import tensorflow as tf
import tf2onnx
import tf_keras

import halfpixel
from benchmarks.tflite_models import least_times, load
from halfpixel._verify.photos import photograph

PHOTO = photograph(300, 400, 0)
RNG = np.random.default_rng(0)
CORNERS = RNG.random((4, 2000, 2), np.float32)
BOXES, SCORES = np.concatenate([CORNERS, CORNERS + 0.1], 2), RNG.random((4, 2000, 20), np.float32)
DETECTIONS = [f"{name}:0" for name in ("detection_boxes", "detection_scores", "detection_classes")]
# Path: (inputs by name, outputs)
GRAPHS = {
    "corpus/pedestrian/odapi_ssdlite_pedestrian.pb": ({"image_tensor:0": PHOTO[None]}, DETECTIONS),
    "corpus/mtcnn/mtcnn.pb": (
        {"input:0": np.float32(PHOTO), "min_size:0": np.array(40, np.float32)}
        | {"thresholds:0": np.float32([0.6, 0.7, 0.7]), "factor:0": np.array(0.709, np.float32)},
        ["prob:0", "landmarks:0", "box:0"],
    ),
}


def padded_suppression(pair):
    return tf.raw_ops.NonMaxSuppressionV4(
        boxes=pair[0],
        scores=pair[1][:, 0],
        max_output_size=50,
        iou_threshold=0.5,
        score_threshold=0.1,
        pad_to_max_output_size=True,
    )[0]


def functions(test_data):
    """Each with its name and its inputs."""
    person = tf_keras.models.load_model(test_data / "corpus/mlperf_tiny/vww_96.h5", compile=False)
    yield "vww_96.h5", person, [np.float32(PHOTO[None, :96, :96] / 255)]
    for name in ("MobileNetV3Small", "ResNet50"):
        network = getattr(tf_keras.applications, name)(input_shape=(224, 224, 3), weights=None)
        yield name, network, [np.float32(PHOTO[None, :224, :224])]
    yield (
        "combined NMS",
        lambda *x: tf.image.combined_non_max_suppression(*x, 50, 100, 0.5, 0.1),
        [BOXES[:, :, None], SCORES],
    )
    yield "NMS in map_fn", lambda *x: tf.map_fn(padded_suppression, x, tf.int32), [BOXES, SCORES]
    window = [1, 16, 16, 1]
    yield (
        "patches",
        lambda x: tf.image.extract_patches(x, window, window, [1] * 4, "VALID"),
        [np.float32(PHOTO[None])],
    )


def row(name, ours, write_theirs, inputs, rounds):
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{tool}.onnx" for tool in ("halfpixel", "tf2onnx")]
        ours.save(paths[0])
        with suppress(Exception):
            write_theirs(output_path=paths[1], opset=18)
        mine, *other = least_times([run for path in paths if (run := load(path, inputs, 1))], rounds)
    theirs = f"{other[0]:.2f} | {mine / other[0]:.2f}" if other else "fails | "
    print(f"| {name} | {mine:.2f} | {theirs} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("test_data", type=Path)
    parser.add_argument("--rounds", type=int, default=200)
    arguments = parser.parse_args()
    print("| model | run, ms | tf2onnx's, ms | ratio |\n|---|---|---|---|")
    for name, (inputs, outputs) in GRAPHS.items():
        path = arguments.test_data / name
        graph = tf.compat.v1.GraphDef.FromString(path.read_bytes())
        theirs = partial(
            tf2onnx.convert.from_graph_def, graph, input_names=list(inputs), output_names=outputs
        )
        ours = halfpixel.convert(path, inputs=list(inputs), outputs=outputs)
        row(path.name, ours, theirs, list(inputs.values()), arguments.rounds)
    for name, apply, inputs in functions(arguments.test_data):
        specs = [tf.TensorSpec(array.shape, array.dtype) for array in inputs]
        function = tf.function(lambda *x, apply=apply: apply(*x), input_signature=specs, autograph=False)
        theirs = partial(tf2onnx.convert.from_function, function, specs)
        row(name, halfpixel.convert(function), theirs, inputs, arguments.rounds)


if __name__ == "__main__":
    main()

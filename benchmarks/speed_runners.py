"""Ways to run one job. A runner takes a thread count, and returns the call to time."""

import os
import time
from importlib.metadata import version

import cv2
import numpy as np
import onnxruntime
from ai_edge_litert.interpreter import Interpreter
from onnx import helper, numpy_helper

import halfpixel_ops

# Each session gets a pool of its own size, and keeps its memory between runs as onnxruntime does.
os.environ.update(TF_OVERRIDE_GLOBAL_THREADPOOL="1", TF_CPU_ALLOCATOR_USE_BFC="1", TF_CPP_MIN_LOG_LEVEL="2")

import tensorflow as tf

_TURN_SECONDS = 0.02
_SLOW_MILLISECONDS = 300  # Two turns say enough about a call this slow.


def versions():
    libraries = {"onnxruntime": onnxruntime, "TensorFlow": tf, "OpenCV": cv2}
    names = [f"{name} {module.__version__}" for name, module in libraries.items()]
    return ", ".join([*names, f"LiteRT {version('ai-edge-litert')}"])


def least_times(calls, rounds):
    """Milliseconds for each call, by key. They take turns, each repeating until the caches are its own."""
    least = dict.fromkeys(calls, float("inf"))
    for turn in range(rounds):
        for key, call in calls.items():
            if turn >= 2 and least[key] > _SLOW_MILLISECONDS:
                continue
            deadline = time.perf_counter() + _TURN_SECONDS
            while (start := time.perf_counter()) < deadline:
                call()
                least[key] = min(least[key], 1000 * (time.perf_counter() - start))
    return least


def onnx_model(model, arrays, native=True):
    def runner(threads):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        # An idle pool would otherwise spin all through the next runner's turn.
        options.add_session_config_entry("session.intra_op.spin_duration_us", "1000")
        if native:
            options.register_custom_ops_library(halfpixel_ops.get_library_path())
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        feeds = {info.name: array for info, array in zip(session.get_inputs(), arrays, strict=True)}
        return lambda: session.run(None, feeds)

    return runner


def onnx_resize(image, size, channels_first, to_float=False, **attributes):
    """onnxruntime's own Resize, on a channels-last image that is laid out as asked beforehand."""
    count, _, _, channels = image.shape
    sizes = [count, channels, *size] if channels_first else [count, *size, channels]
    image = planar(image) if channels_first else image
    dtype = helper.np_dtype_to_tensor_dtype(image.dtype)
    output_type = helper.TensorProto.FLOAT if to_float else dtype
    graph = helper.make_graph(
        [
            helper.make_node("Cast", ["image"], ["cast"], to=output_type),
            helper.make_node("Resize", ["cast", "", "", "sizes"], ["resized"], **attributes),
        ],
        "resize",
        [helper.make_tensor_value_info("image", dtype, image.shape)],
        [helper.make_tensor_value_info("resized", output_type, sizes)],
        [numpy_helper.from_array(np.int64(sizes), "sizes")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    return onnx_model(model, [image], native=False)


def tensorflow(function, arrays):
    def runner(threads):
        with tf.Graph().as_default() as graph:
            # Variables are read without a copy, and cannot be folded away.
            variables = [tf.Variable(array) for array in arrays]
            result = function(*(variable.value() for variable in variables))
            config = tf.compat.v1.ConfigProto(
                intra_op_parallelism_threads=threads, inter_op_parallelism_threads=-1
            )
            session = tf.compat.v1.Session(graph=graph, config=config)
            session.run([variable.initializer for variable in variables])
            return session.make_callable(result)

    return runner


def litert(model, image):
    """LiteRT's default kernels, which hand the op to XNNPACK. Copying the input and output is left out."""

    def runner(threads):
        interpreter = Interpreter(model_content=model, num_threads=threads)
        interpreter.allocate_tensors()
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], image)
        return interpreter.invoke

    return runner


def opencv(call):
    def runner(threads):
        def run():
            if cv2.getNumThreads() != threads:
                cv2.setNumThreads(threads)
            call()

        return run

    return runner


def opencv_resize(images, size, interpolation, to_float=False):
    """Each image in turn, into memory that is already there."""
    floats = np.empty(images[0].shape, np.float32)
    outputs = [cv2.resize(floats if to_float else image, size[::-1]) for image in images]

    def resize():
        for image, output in zip(images, outputs, strict=True):
            if to_float:
                np.copyto(floats, image)
            cv2.resize(floats if to_float else image, size[::-1], output, interpolation=interpolation)

    return opencv(resize)


def memory_floor(image, output):
    """A plain pass that reads the input or fills the output, whichever is larger."""
    if image.nbytes > output.nbytes:
        return image.reshape(-1).view(np.uint8).max
    target = np.empty(output.nbytes, np.uint8)
    return lambda: target.fill(1)


def aligned(array):
    """A copy that starts on a cache line, as the tensors that each runtime allocates do."""
    storage = np.empty(array.nbytes + 64, np.uint8)
    copy = storage[-storage.ctypes.data % 64 :][: array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def planar(image):
    return aligned(image.transpose(0, 3, 1, 2))

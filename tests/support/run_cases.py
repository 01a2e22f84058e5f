"""Runs models on pickled cases, and prints those that do not give the expected bits.

python run_cases.py CASES LIBRARY OPTIMIZE

It needs only onnxruntime, of any release, so that it can also run
under another Python, or on another vector path.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import onnxruntime


def mismatches(model, cases, library=None, optimize=True):
    """Each case is the feed and the expected output."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if library:
        options.register_custom_ops_library(library)
    session = onnxruntime.InferenceSession(model, options)
    return [
        f"{feed['image'].shape} to {expected.shape}"
        for feed, expected in cases
        if not np.array_equal(session.run(None, feed)[0], expected)
    ]


def packed(array):
    """NumPy 1 cannot read the pickles of NumPy 2."""
    return array.tobytes(), array.dtype.name, array.shape


def _unpacked(data, dtype, shape):
    return np.frombuffer(data, dtype).reshape(shape)


if __name__ == "__main__":
    path, library, optimize = sys.argv[1:]
    with Path(path).open("rb") as file:
        for name, (model, cases) in pickle.load(file).items():
            arrays = [({key: _unpacked(*x) for key, x in feed.items()}, _unpacked(*y)) for feed, y in cases]
            if wrong := mismatches(model, arrays, library, optimize == "True"):
                print(f"{name}: {len(wrong)} of {len(cases)} differ, such as {wrong[:3]}")

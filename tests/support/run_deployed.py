"""Run ONNX models as a deployment does, with NumPy and onnxruntime alone, and so in any release of it.

python run_deployed.py LIBRARY OUTPUT.npz MODEL.onnx...

Each model's inputs are in the .npz file beside it. A run that fails leaves its message as its result.
"""

import sys
from pathlib import Path

import numpy as np
import onnxruntime


def first_output(model, library, level):
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    if library:
        options.register_custom_ops_library(library)
    arrays = np.load(model.with_suffix(".npz"))
    try:
        session = onnxruntime.InferenceSession(str(model), options)
        feed = {info.name: arrays[f"arr_{i}"] for i, info in enumerate(session.get_inputs())}
        return session.run(None, feed)[0]
    except Exception as error:
        return np.array(str(error))


library, output, *models = sys.argv[1:]
results = {}
for model in map(Path, models):
    needs_library = b"halfpixel.needs_library" in model.read_bytes()
    for runner in ("native",) if needs_library else ("native", "stock"):
        for level in ("ORT_DISABLE_ALL", "ORT_ENABLE_ALL"):
            results[f"{model.stem} {runner} {level}"] = first_output(
                model, runner == "native" and library, level
            )
np.savez(output, **results)

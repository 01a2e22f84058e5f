"""Run ONNX models as a deployment does, with NumPy and onnxruntime alone, and so in any release of it.

python run_stored.py LIBRARY OUTPUT.npz MODEL.onnx...
"""

import sys
from pathlib import Path

import numpy as np
import onnxruntime

library, output, *models = sys.argv[1:]
results = {}
for model in map(Path, models):
    arrays = np.load(model.with_suffix(".npz"))
    for native in (True, False):
        for level in ("ORT_DISABLE_ALL", "ORT_ENABLE_ALL"):
            if not native and b"halfpixel.needs_library" in model.read_bytes():
                continue
            options = onnxruntime.SessionOptions()
            options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
            if native:
                options.register_custom_ops_library(library)
            session = onnxruntime.InferenceSession(str(model), options)
            feed = {info.name: arrays[f"arr_{i}"] for i, info in enumerate(session.get_inputs())}
            results[f"{model.stem} {'native' if native else 'stock'} {level}"] = session.run(None, feed)[0]
np.savez(output, **results)

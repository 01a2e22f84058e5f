"""Convert every .tflite file under a folder, and compare each result with LiteRT and with tf2onnx's.

    python -m benchmarks.tflite_models MODELS_FOLDER [--cache FOLDER] [--threads N] [--rounds N]

Conversion is measured in a fresh process, imports included. LiteRT and the two ONNX models run in turns, and
the least time of each counts. The error is the largest difference from LiteRT's default run, as a share of
the largest output value, for float models; and the mean difference from the reference kernels, with XNNPACK's
beside it, for quantized ones. Those also have targets for their speed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from ai_edge_litert.interpreter import Interpreter

from halfpixel._formats.options import Options
from halfpixel._formats.tflite.runner import DEFAULT, REFERENCE, LiteRtRunner
from tests.support.tflite_models import smooth_inputs

HALFPIXEL = "import halfpixel, sys; halfpixel.convert(sys.argv[1]).save(sys.argv[2])"
TF2ONNX = "import tf2onnx, sys; tf2onnx.convert.from_tflite(sys.argv[1], opset=18, output_path=sys.argv[2])"
# The kernel's own peak for a child starts from its parent's, so the child reports its own.
PEAK = "; print(next(line for line in open('/proc/self/status') if 'VmHWM' in line).split()[1])"
MOST_OF_TF2ONNX, MEDIAN_OF_LITERT = 1.05, 1.5


def convert(script, source, target):
    """Seconds and peak megabytes, or None if the conversion fails."""
    start = time.perf_counter()
    child = subprocess.run(
        [sys.executable, "-c", script + PEAK, source, target], capture_output=True, text=True
    )
    return None if child.returncode else (time.perf_counter() - start, int(child.stdout.split()[-1]) / 1024)


def load(path, inputs, threads):
    """A function that runs the model, or None if onnxruntime cannot."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    options.add_session_config_entry("session.force_spinning_stop", "1")
    try:
        session = onnxruntime.InferenceSession(path, options)
        feeds = {info.name: array for info, array in zip(session.get_inputs(), inputs, strict=True)}
        session.run(None, feeds)
    except Exception:
        return None
    return lambda: session.run(None, feeds)


def load_litert(data, inputs, threads):
    """None for a model with an op that LiteRT lacks."""
    try:
        interpreter = Interpreter(model_content=data, num_threads=threads)
        interpreter.allocate_tensors()
        for details, array in zip(interpreter.get_input_details(), inputs, strict=True):
            interpreter.set_tensor(details["index"], array)
        interpreter.invoke()
    except (RuntimeError, ValueError):
        return None
    return interpreter.invoke


def least_times(runs, rounds):
    times = np.empty((rounds, len(runs)))
    for turn, index in np.ndindex(times.shape):
        start = time.perf_counter()
        runs[index]()
        times[turn, index] = time.perf_counter() - start
    return 1000 * times.min(axis=0)


def error(data, inputs, ours, quantized):
    litert = LiteRtRunner(data, Options(), exact=False)
    default = litert.run(inputs, DEFAULT)
    if not quantized:
        return f"{max(np.abs(a - b).max() / np.abs(b).max() for a, b in zip(ours, default, strict=True)):.0e}"
    reference = litert.run(inputs, REFERENCE)
    mine, theirs = (
        np.concatenate(
            [np.abs(a.astype(float) - b).ravel() for a, b in zip(run, reference, strict=True)]
        ).mean()
        for run in (ours, default)
    )
    return f"{mine:.2g} ({theirs:.2g})"


def measure(source, scratch, cache, arguments, ratios):
    """A row's cells. For a quantized model, `ratios` gains our time over each peer's."""
    ours, theirs = scratch / "halfpixel.onnx", cache / f"{source.stem}.onnx"
    cost = convert(HALFPIXEL, source, ours)
    if cost is None:
        return ["refused", *[""] * 8]
    if not theirs.exists():
        convert(TF2ONNX, source, theirs)
    data = source.read_bytes()
    inputs = smooth_inputs(data)
    runs = {
        name: load(path, inputs, arguments.threads) for name, path in (("ours", ours), ("tf2onnx", theirs))
    }
    runs = {
        name: run
        for name, run in (runs | {"LiteRT": load_litert(data, inputs, arguments.threads)}).items()
        if run
    }
    times = dict(zip(runs, least_times(list(runs.values()), arguments.rounds), strict=True))
    ops = [node.op_type for node in onnx.load(ours).graph.node]
    is_quantized, mine = "QuantizeLinear" in ops, times["ours"]
    cells = [f"{cost[0]:.1f}", f"{cost[1]:.0f}", error(data, inputs, runs["ours"](), is_quantized)]
    cells += [str(ops.count("Transpose")), f"{mine:.2f}"]
    for peer, found in ratios.items():
        cells += [f"{times[peer]:.2f}", f"{mine / times[peer]:.2f}"] if peer in times else ["fails", ""]
        if is_quantized and peer in times:
            found.append(mine / times[peer])
    return cells


def print_verdicts(ratios):
    for words, figure, target in (
        ("the largest ratio to tf2onnx's", max(ratios["tf2onnx"]), MOST_OF_TF2ONNX),
        ("the median ratio to LiteRT's", np.median(ratios["LiteRT"]), MEDIAN_OF_LITERT),
    ):
        result = "pass" if figure <= target else "**miss**"
        print(f"\nQuantized models, {words}: {figure:.2f}, for a target of {target}: {result}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cache", type=Path, help="keep tf2onnx's conversions here between runs")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=100)
    arguments = parser.parse_args()
    print(f"onnxruntime {onnxruntime.__version__}, {arguments.threads} of {os.cpu_count()} threads\n")
    print("| model | convert, s | peak, MB | error | Transposes | ms | tf2onnx | ratio | LiteRT | ratio |")
    print("|---" * 10 + "|")
    ratios = {"tf2onnx": [], "LiteRT": []}
    with tempfile.TemporaryDirectory() as scratch:
        cache = arguments.cache or Path(scratch)
        cache.mkdir(parents=True, exist_ok=True)
        for source in sorted(arguments.folder.rglob("*.tflite")):
            cells = measure(source, Path(scratch), cache, arguments, ratios)
            print(f"| {source.stem} | {' | '.join(cells)} |", flush=True)
    if all(ratios.values()):
        print_verdicts(ratios)


if __name__ == "__main__":
    main()

"""Runs Debian's Arm NN, on its CpuRef backend.

    results = run_armnn([resize_job(image, 7, 9, method="Bilinear"), tflite_job(data, image)])

Each result is an array, or Arm NN's message if it refused. One process serves all the jobs, so batch them.
pyarmnn works only in Debian's own Python, which runs this file as a script.
"""

import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

SYSTEM_PYTHON = "/usr/bin/python3"
_TYPES = {
    "float32": "Float32",
    "float16": "Float16",
    "uint8": "QAsymmU8",
    "int8": "QAsymmS8",
    "int16": "QSymmS16",
}


def resize_job(
    image,
    out_height,
    out_width,
    *,
    method,
    align_corners=False,
    half_pixel_centers=False,
    layout="NHWC",
    quantization=None,
):
    """Takes the keys of a call description."""
    return {
        "image": _packed(image),
        "size": (int(out_height), int(out_width)),
        "method": method,
        "flags": (align_corners, half_pixel_centers),
        "layout": layout,
        "quantization": quantization,
    }


def tflite_job(model, image):
    """The bytes of a TFLite model with one input and one output, for Arm NN's own parser."""
    return {"image": _packed(image), "tflite": bytes(model)}


def run_armnn(jobs):
    # Not at the top, since Debian's Python runs this file too.
    from tests.support.frameworks import require_marker

    require_marker("armnn")
    with tempfile.TemporaryDirectory() as folder:
        exchange = Path(folder, "exchange")
        exchange.write_bytes(pickle.dumps(list(jobs)))
        run = subprocess.run(
            [SYSTEM_PYTHON, "-I", __file__, exchange], capture_output=True, text=True, check=False
        )
        assert run.returncode == 0, run.stderr
        results = pickle.loads(exchange.read_bytes())
    return [result if isinstance(result, str) else _unpacked(result) for result in results]


def _packed(array):
    """The two interpreters' NumPy versions cannot read each other's pickles."""
    return array.tobytes(), array.dtype.name, array.shape


def _unpacked(packed):
    return np.frombuffer(packed[0], packed[1]).reshape(packed[2]).copy()


def _resize_network(ann, job, image):
    descriptor = ann.ResizeDescriptor()
    fields = {
        "m_TargetHeight": job["size"][0],
        "m_TargetWidth": job["size"][1],
        "m_Method": getattr(ann, f"ResizeMethod_{job['method']}"),
        "m_DataLayout": getattr(ann, f"DataLayout_{job['layout']}"),
        "m_AlignCorners": job["flags"][0],
        "m_HalfPixelCenters": job["flags"][1],
    }
    for key, value in fields.items():
        # pyarmnn would accept a misspelt one.
        assert hasattr(descriptor, key), key
        setattr(descriptor, key, value)
    shape, start = list(image.shape), job["layout"].index("H")
    shape[start : start + 2] = job["size"]
    infos = []
    for side, sides in (("input", image.shape), ("output", shape)):
        given = job["quantization"]
        scale, offset = (given[f"{side}_scale"], given[f"{side}_offset"]) if given else (1.0, 0)
        data_type = getattr(ann, f"DataType_{_TYPES[image.dtype.name]}")
        infos.append(ann.TensorInfo(ann.TensorShape(tuple(sides)), data_type, scale, offset))
    network = ann.INetwork()
    layers = [network.AddInputLayer(0), network.AddResizeLayer(descriptor), network.AddOutputLayer(0)]
    for source, target, info in zip(layers, layers[1:], infos, strict=False):
        source.GetOutputSlot(0).Connect(target.GetInputSlot(0))
        source.GetOutputSlot(0).SetTensorInfo(info)
    return network, (0, infos[0]), (0, infos[1])


def _tflite_network(ann, parser, job, folder):
    path = folder / "model.tflite"
    path.write_bytes(job["tflite"])
    network = parser.CreateNetworkFromBinaryFile(str(path))
    source = parser.GetNetworkInputBindingInfo(0, parser.GetSubgraphInputTensorNames(0)[0])
    return network, source, parser.GetNetworkOutputBindingInfo(0, parser.GetSubgraphOutputTensorNames(0)[0])


def _serve(exchange):
    import pyarmnn as ann

    runtime, results = ann.IRuntime(ann.CreationOptions()), []
    for job in pickle.loads(exchange.read_bytes()):
        image = _unpacked(job["image"])
        try:
            if "tflite" in job:
                parser = ann.ITfLiteParser()
                network, source, target = _tflite_network(ann, parser, job, exchange.parent)
            else:
                network, source, target = _resize_network(ann, job, image)
            backends = [ann.BackendId("CpuRef")]
            optimized, _ = ann.Optimize(network, backends, runtime.GetDeviceSpec(), ann.OptimizerOptions())
            loaded, _ = runtime.LoadNetwork(optimized)
            outputs = ann.make_output_tensors([target])
            runtime.EnqueueWorkload(loaded, ann.make_input_tensors([source], [image]), outputs)
            results.append(_packed(ann.workload_tensors_to_ndarray(outputs)[0]))
            runtime.UnloadNetwork(loaded)
        except RuntimeError as error:
            results.append(str(error))
    exchange.write_bytes(pickle.dumps(results))


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))

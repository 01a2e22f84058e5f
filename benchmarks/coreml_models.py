"""Has coremltools write torchvision's networks, and compares their conversions with PyTorch's own.

    python -m benchmarks.coreml_models [NAME ...] [--rounds N]

The weights are seeded. Conversion is the whole command in a fresh process, with its check. The error is a
share of PyTorch's largest output. The two ONNX models run in turns on one thread, and the least times count.
"""

import argparse
import tempfile
from pathlib import Path
from unittest import mock

import coremltools as ct
import numpy as np
import torch
import torchvision

import halfpixel
from benchmarks.tflite_models import convert, least_times, load
from tests.formats.coreml.writing import noise, quietly, traced

NAMES = "mobilenet_v3_large deeplabv3_mobilenet_v3_large efficientnet_v2_m convnext_small vit_b_32"
COMMAND = """import contextlib, sys
from halfpixel.__main__ import main
with contextlib.suppress(SystemExit): main(['convert', sys.argv[1], '-o', sys.argv[2]])
pass"""
IMAGE = noise(1, 3, 224, 224)


class Logits(torch.nn.Module):
    def __init__(self, name):
        super().__init__()
        torch.manual_seed(0)
        keys = (
            {"weights_backbone": None}
            if name in torchvision.models.list_models(torchvision.models.segmentation)
            else {}
        )
        self.network = torchvision.models.get_model(name, **keys)
        # As they are made, a ViT's head is zero, and deep networks' values fade or explode.
        for layer in self.modules():
            if isinstance(layer, torch.nn.Linear) and not layer.weight.any():
                layer.reset_parameters()
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = 1.0
        with torch.no_grad():
            self.network(torch.from_numpy(noise(2, 3, 224, 224)))

    def forward(self, x):
        result = self.network(x)
        return result["out"] if isinstance(result, dict) else result


def saved(module, path, half):
    """coremltools 9.0 takes int() of arrays of one element, which NumPy 2.4 refuses."""
    ops = ct.converters.mil.frontend.torch.ops

    def cast(context, node, dtype, name, original=ops._cast):
        (value,) = ops._get_inputs(context, node)
        if value.val is None:
            return original(context, node, dtype, name)
        return context.add(ops.mb.const(val=dtype(np.asarray(value.val).item()), name=node.name))

    with mock.patch.object(ops, "_cast", cast), mock.patch("torch.backends.mha.get_fastpath_enabled", bool):
        traced(
            module, IMAGE, "mlprogram" if path.suffix == ".mlpackage" else "neuralnetwork", half=half
        ).save(str(path))
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file()) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES.split())
    parser.add_argument("--rounds", type=int, default=40)
    arguments = parser.parse_args()
    print("| network | file | MB | convert, s | peak, MB | error | run, ms | PyTorch's export, ms | ratio |")
    print("|---" * 9 + "|")
    for name in arguments.names:
        module = Logits(name).eval()
        with tempfile.TemporaryDirectory() as folder, torch.no_grad():
            expected, ours, theirs = (
                module(torch.from_numpy(IMAGE)).numpy(),
                f"{folder}/a.onnx",
                f"{folder}/b.onnx",
            )
            with quietly():
                torch.onnx.export(module, (torch.from_numpy(IMAGE),), theirs, verbose=False)
            for label, path in (
                ("float16 program", Path(folder, "a.mlpackage")),
                ("network", Path(folder, "a.mlmodel")),
            ):
                size = saved(module, path, half=True)
                seconds, peak = convert(COMMAND, path, ours)
                (result,) = halfpixel.session(ours, native=False).run(IMAGE)
                error = np.abs(result - expected).max() / np.abs(expected).max()
                own, other = least_times(
                    [load(each, [IMAGE], 1) for each in (ours, theirs)], arguments.rounds
                )
                cells = f"{size:.0f} | {seconds:.1f} | {peak:.0f} | {error:.0e} | {own:.1f} | {other:.1f}"
                print(f"| {name} | {label} | {cells} | {own / other:.2f} |", flush=True)


if __name__ == "__main__":
    main()

"""The time and memory of repairing an ONNX file, and the speed of the result. Run from the repository's root.

python -m benchmarks.repair [MEGABYTES]

The second table needs PyTorch, torchvision, transformers and timm.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

import halfpixel
from benchmarks.speed_runners import least_times, onnx_model
from tests.support import frameworks
from tests.support.architectures import fpn
from tests.support.frameworks import torch
from tests.support.onnx_models import model_of
from tests.support.pytorch_cases import exported, module_of
from tests.support.resizing import noise

CHANNELS = 256
MEASURE = """
import re, sys, time
start = time.perf_counter()
from halfpixel.__main__ import main
try:
    main(["convert", sys.argv[1], "-o", sys.argv[2], "--no-verify"])
finally:
    print(time.perf_counter() - start, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def network(megabytes):
    """Convolutions, with a nearest resize that needs repair after every tenth."""
    nodes, constants, last = [], [], "x"
    modes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    for number in range(max(round(megabytes * 1e6 / (CHANNELS**2 * 9 * 4)), 1)):
        constants.append(numpy_helper.from_array(noise((CHANNELS, CHANNELS, 3, 3), "float32"), f"w{number}"))
        nodes.append(helper.make_node("Conv", [last, f"w{number}"], [f"c{number}"], pads=[1] * 4))
        nodes.append(helper.make_node("Relu", [f"c{number}"], [last := f"r{number}"]))
        if number % 10 == 0:
            side = 26 if number % 20 else 44
            constants.append(numpy_helper.from_array(np.int64([1, CHANNELS, side, side]), f"s{number}"))
            nodes.append(
                helper.make_node("Resize", [last, "", "", f"s{number}"], [last := f"u{number}"], **modes)
            )
    nodes.append(helper.make_node("Identity", [last], ["y"]))
    return model_of(nodes, [1, CHANNELS, 26, 26], constants=constants, producer_name="pytorch")


def report_repair(sizes):
    print("| weights | seconds | peak memory |\n|---|---|---|")
    for megabytes in sizes:
        with tempfile.TemporaryDirectory() as folder:
            source, result = Path(folder, "model.onnx"), Path(folder, "fixed.onnx")
            onnx.save(network(megabytes), source, save_as_external_data=megabytes > 2000)
            done = subprocess.run(
                [sys.executable, "-c", MEASURE, source, result], capture_output=True, check=True
            )
            seconds, kilobytes = done.stdout.split()[-2:]
            assert b"repaired:" in done.stdout and halfpixel.session(result).outputs
            print(
                f"| {megabytes} MB | {float(seconds):.1f} | {int(kilobytes) * 1.024e-3:.0f} MB |", flush=True
            )


def interpolation(shape, dtype="float32", **keywords):
    return module_of(lambda x: torch.nn.functional.interpolate(x, **keywords)), [noise(shape, dtype)]


def between_convolutions():
    layers = (
        torch.nn.Conv2d(64, 64, 3, padding=1),
        torch.nn.Upsample((44, 44)),
        torch.nn.Conv2d(64, 64, 3, padding=1),
    )
    return torch.nn.Sequential(*layers).eval(), [noise((1, 64, 26, 104), "float32")]


def reflected_warp():
    module = module_of(
        lambda x, grid: torch.nn.functional.grid_sample(x, grid, "nearest", "reflection", False)
    )
    return module, [
        noise((1, 3, 256, 256), "float32"),
        noise((1, 256, 256, 2), "float32", between=(-1.2, 1.2)),
    ]


def wrong_exports():
    """Each as its name, its module, its inputs, and their dynamic axes."""
    image = noise((1, 3, 203, 175), "float32")
    yield "ResNet-18 with an FPN, dynamic sizes", fpn(), [image], [(2, 3)]
    yield "nearest between two convolutions", *between_convolutions(), []
    yield "the same, dynamic sizes", *between_convolutions(), [(2, 3)]
    yield "nearest alone", *interpolation((1, 256, 26, 104), size=(44, 44)), []
    yield (
        "antialias alone",
        *interpolation((1, 3, 481, 641), scale_factor=0.4, mode="bilinear", antialias=True),
        [],
    )
    yield (
        "uint8 bilinear alone",
        *interpolation((1, 3, 480, 640), "uint8", size=(224, 224), mode="bilinear"),
        [],
    )
    yield "nearest of a volume alone", *interpolation((1, 16, 26, 26, 26), size=44), []
    yield "a reflected nearest warp alone", *reflected_warp(), []


def report_speed():
    print("\n| model | original, ms | repaired over original | the same, without the library |")
    print("|---|---|---|---|")
    for name, module, inputs, dynamic in wrong_exports():
        original = exported(module, inputs, "dynamo", dynamic)
        repaired = halfpixel.convert(original).model
        assert repaired != original
        runners = (
            onnx_model(original, inputs),
            onnx_model(repaired, inputs),
            onnx_model(repaired, inputs, False),
        )
        before, native, stock = least_times(
            {key: runner(1) for key, runner in enumerate(runners)}, 30
        ).values()
        print(f"| {name} | {before:.2f} | {native / before:.2f} | {stock / before:.2f} |", flush=True)


if __name__ == "__main__":
    report_repair([int(each) for each in sys.argv[1:]] or [2, 100])
    if not frameworks.missing("vision"):
        report_speed()

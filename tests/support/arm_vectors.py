"""Outputs recorded from Arm NN and ACL, and the call descriptions that ask for the same."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import halfpixel

COMMITTED = Path(__file__).parents[1] / "dialects" / "recorded"
SETS = (
    "armnn_20.08_resize",
    "armnn_20.08_resize_cpuacc",
    "armnn_20.08_resize_cpuref_arm64",
    "acl_18.05_scale",
    "acl_20.08_scale",
    "acl_20.08_crop",
    "acl_20.08_crop_resize",
    "acl_24.02.1_scale",
    "acl_24.02.1_crop",
    "acl_24.02.1_crop_resize",
)


@dataclass
class Vector:
    """One call, its inputs and the library's result. `mask` is True where that is defined."""

    call: dict
    inputs: list
    expected: np.ndarray | None = None
    mask: np.ndarray | None = None

    @property
    def interpolates(self):
        return self.call.get("method", self.call.get("policy", "")).lower() == "bilinear"

    def defined(self, actual):
        """`actual`, with the recorded values wherever the library leaves a pixel undefined."""
        return actual if self.mask is None else np.where(self.mask, actual, self.expected)


class RecordedSet:
    def __init__(self, folder, stem):
        self.manifest = json.loads((folder / f"{stem}.json").read_text())
        self._arrays = folder / f"{stem}.npz"
        self.header = {"framework": stem.partition("_")[0], "version": self.manifest["version"]}
        if self.header["framework"] == "armnn":
            self.header["backend"] = "CpuAcc" if "CpuAcc" in self.manifest["op"] else "CpuRef"

    def call(self, case):
        params = dict(case["params"])
        op = params.pop("descriptor", self.manifest["op"]).removesuffix("Descriptor")
        return {"op": op, **params, "layout": case["layout"], "quantization": case["quantization"]}

    def vectors(self):
        with np.load(self._arrays) as archive:
            for case in self.manifest["cases"]:
                arrays = {
                    key: archive[f"{case['id']}/{key}"] for key in case["arrays"] if key != "output_unfused"
                }
                inputs = [arrays[key] for key in ("input", "boxes", "box_ind") if key in arrays]
                yield Vector(self.call(case), inputs, arrays["output"], arrays.get("mask"))

    def refusals(self):
        for case in self.manifest["refused"]:
            inputs = [np.zeros(case["input_shape"], case["dtype"])]
            if "num_boxes" in case:
                inputs += [
                    np.zeros((case["num_boxes"], 4), np.float32),
                    np.zeros(case["num_boxes"], np.int32),
                ]
            yield Vector({**self.call(case), "data_type": case["data_type"]}, inputs), case["error"]


def description(header, vectors, open_sides=False):
    """All the calls side by side, so that one conversion and one session serve them."""
    inputs, calls = [], []
    for number, vector in enumerate(vectors):
        names = [f"in{number}_{position}" for position in range(len(vector.inputs))]
        for name, array in zip(names, vector.inputs, strict=True):
            shape = [None] * array.ndim if open_sides else list(array.shape)
            inputs.append({"name": name, "dtype": array.dtype.name, "shape": shape})
        calls.append({**vector.call, "inputs": names, "output": f"out{number}"})
    return {**header, "inputs": inputs, "calls": calls, "outputs": [call["output"] for call in calls]}


def run(conversion, vectors, **options):
    return halfpixel.session(conversion, threads=1, **options).run(
        [x for vector in vectors for x in vector.inputs]
    )

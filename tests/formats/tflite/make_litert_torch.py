"""Writes recorded/litert_torch/. Run it with a Python that has litert-torch 0.10."""

from pathlib import Path

import litert_torch
import torch
from litert_torch.hlfb import StableHLOCompositeBuilder
from torch import nn
from torch.nn import functional


def composite(image):
    marker = StableHLOCompositeBuilder(name="demo.gate", attr={"gain": 2})
    image = marker.mark_inputs(image)
    return marker.mark_outputs(torch.tanh(image) * 2 + image)


def rows_put(image):
    result = image.clone()
    result[:, :, torch.tensor([3, 0, 2])] = image[:, :, :3] * 2
    return result


FUNCTIONS = {
    "average_pool": nn.AvgPool2d(3, 2, 1, count_include_pad=False),
    "dilated_max_pool": nn.MaxPool2d(3, 2, 1, dilation=2),
    "max_pool_3d": lambda image: functional.max_pool3d(image[None], 2),
    "composite": composite,
    "rows_put": rows_put,
    "fold": lambda image: functional.fold(functional.unfold(image, 3), (9, 8), 3),
    "unpool": lambda image: functional.max_unpool2d(*functional.max_pool2d(image, 2, return_indices=True), 2),
}


class Wrapped(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, image):
        return self.function(image)


if __name__ == "__main__":
    for name, function in FUNCTIONS.items():
        model = litert_torch.convert(Wrapped(function).eval(), (torch.zeros(1, 4, 9, 8),))
        model.export(str(Path(__file__).parent / "recorded" / "litert_torch" / f"{name}.tflite"))

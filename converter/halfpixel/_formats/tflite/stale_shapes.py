"""LiteRT works shapes out anew, so a file may store wrong ones. Where ours differ from those, it decides."""

from collections.abc import Mapping
from contextlib import closing

import numpy as np

from halfpixel._formats.options import Options
from halfpixel._formats.tflite.building import STALE_REMEDY
from halfpixel._formats.tflite.model import Subgraph
from halfpixel._formats.tflite.reader import read
from halfpixel._formats.tflite.runner import OPTIMIZED
from halfpixel._formats.tflite.session import litert_runner
from halfpixel._runtime.runner import InnerTensors
from halfpixel._shapes import Shape, shape_text, shapes_agree
from halfpixel.errors import RunError, UnsupportedError

# For a dynamic dimension: the stored length, and then two that suit most networks.
_SIDES = (None, 64, 224)


def confirm(data: bytes, options: Options, ours: Mapping[int, Shape]) -> None:
    graph = read(data, options.signature)
    try:
        inner = _run(data, graph, options)
        theirs = {index: inner.arrays[index].shape for index in ours if index in inner.arrays}
        wrong = [index for index, shape in theirs.items() if not shapes_agree(ours[index], shape)]
        verdict = f"LiteRT gives {shape_text(theirs[wrong[0]])}" if wrong else "LiteRT does not show it"
        if theirs and not wrong:
            return
    except RunError as error:
        wrong, verdict = [], str(error).rstrip(".")
    index = next(iter(wrong or ours))
    raise UnsupportedError.at(
        graph.tensors[index].name,
        f"it gives {shape_text(ours[index])} where the file stores {shape_text(graph.tensors[index].shape)}, "
        f"and {verdict}",
        STALE_REMEDY,
    )


def _run(data: bytes, graph: Subgraph, options: Options) -> InnerTensors:
    errors = []
    with closing(litert_runner(data, options, exact=False)) as runner:
        inputs = runner.describe().inputs
        for side in _SIDES:
            feed = []
            for info, index in zip(inputs, graph.inputs, strict=True):
                dims = enumerate(zip(info.shape or (), graph.tensors[index].shape, strict=False))
                shape = [
                    side if side and axis and dim is None else stored or 1 for axis, (dim, stored) in dims
                ]
                feed.append(np.ones(shape, info.dtype))
            try:
                if inner := runner.tap(feed, OPTIMIZED):
                    return inner
            except RunError as error:
                errors.append(error)
    raise errors[0]

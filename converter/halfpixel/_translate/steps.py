"""Lays a match out as calls, with the casts and transposes that keep the source's types and layout."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from halfpixel._shapes import Shape
from halfpixel._translate.search import ChosenCall
from halfpixel._translate.source_resize import SourceResize, lengths
from halfpixel._translate.writer import RESULT, CallStep, CallWriter

# The keys that a description states once, for all its calls.
_TOP_LEVEL = ("version", "backend")
_DYNAMIC_NAMES = {"N": "batch", "C": "channels", "H": "height", "W": "width"}


@dataclass(frozen=True)
class Program:
    code: str
    description: dict[str, Any]
    # The description is for one size, though the source's output has a dynamic dimension.
    is_example: bool


def write(task: SourceResize, target: CallWriter, match: ChosenCall, number: int) -> Program:
    """`number` counts the source's ops."""
    op = match.op
    layout = task.layout if op.op_type == "Slice" else target.layout_for(task, op)
    batch = (task.located.input_shape or (None,))[0] if match.takes_boxes else task.shape[0]
    dims = dict(zip(task.layout, (batch, *task.shape[1:]), strict=True))
    (height, new_height), (width, new_width) = map(lengths, task.samples[0])
    keys = {key: value for key, value in op.settings.items() if key not in _TOP_LEVEL}
    size_keys: dict[str, Any] = {}
    if op.op_type != "Slice":
        size_keys = target.size_keys(op, tuple(dims[axis] for axis in layout), (new_height, new_width))
        keys |= {"layout": layout} if target.layout is None else {}
    suffix = str(number) if number > 1 else ""
    steps = [replace(step, suffix=suffix) for step in _steps(task, match, dims, layout, size_keys | keys)]
    input_shape: Shape = tuple(dims.values())
    is_example = None in task.size and bool(size_keys)
    described = dims | {"H": height, "W": width} if is_example else dims
    inputs = [{"name": "image", "dtype": task.dtype.name, "shape": list(described.values())}]
    if match.takes_boxes:
        inputs.append({"name": "boxes", "dtype": "float32", "shape": [None, 4]})
        inputs.append({"name": "box_ind", "dtype": "int32", "shape": [None]})
    names = ["image", *(f"step{number}" for number in range(1, len(steps))), RESULT]
    calls = [
        {
            "op": step.op,
            "inputs": [
                source,
                *(["boxes", "box_ind"] if match.takes_boxes and step.op == op.op_type else []),
            ],
            "output": result,
            **step.keys,
        }
        for step, source, result in zip(steps, names, names[1:], strict=False)
    ]
    top = {key: op.settings[key] for key in _TOP_LEVEL if key in op.settings}
    description = {"framework": target.name, **top, "inputs": inputs, "calls": calls, "outputs": [RESULT]}
    return Program(target.code(steps, input_shape), description, is_example)


def _steps(
    task: SourceResize, match: ChosenCall, dims: dict[str, int | None], layout: str, keys: dict[str, Any]
) -> list[CallStep]:
    steps: list[CallStep] = []

    def add(op: str, keys: dict[str, Any], dtype: np.dtype, order: str) -> None:
        shape = tuple(dims[axis] or _DYNAMIC_NAMES[axis] for axis in order)
        steps.append(CallStep(op, keys, steps[-1].dtype if steps else task.dtype, dtype, shape, order))

    if match.dtype != task.dtype:
        add("Cast", {"dtype": match.dtype.name}, match.dtype, task.layout)
    if layout != task.layout:
        add("Transpose", {"perm": [task.layout.index(axis) for axis in layout]}, match.dtype, layout)
    dims = dims | {"H": task.size[0], "W": task.size[1]} | ({"N": None} if match.takes_boxes else {})
    dtype = match.spec.output_dtype(match.dtype)
    add(match.op.op_type, keys, dtype, layout)
    if layout != task.layout:
        add("Transpose", {"perm": [layout.index(axis) for axis in task.layout]}, dtype, task.layout)
    arithmetic = {}
    if (scales := task.spec.requantization).changes_values and match.spec.requantization != scales:
        scale = scales.input_scale / scales.output_scale
        arithmetic = {"scale": scale, "offset": scales.output_zero_point - scales.input_zero_point * scale}
    if arithmetic or dtype != task.output_dtype:
        add("Cast", {"dtype": task.output_dtype.name, **arithmetic}, task.output_dtype, task.layout)
    return steps

"""MPSGraph, in Swift."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from halfpixel._dialects import mpsgraph as dialect
from halfpixel._shapes import Shape
from halfpixel._translate.source_resize import SourceResize
from halfpixel._translate.writer import CallStep, CallWriter, Caveat, Op, listed


class MPSGraph(CallWriter):
    name, title, language = "mpsgraph", "MPSGraph", "swift"
    # How a device interpolates integers and float16 is not known.
    interpolates_any_type = False

    def fitted_ops(self, task: SourceResize, dtype: np.dtype) -> Iterator[Op]:
        for rows, columns, shorten in task.fitted_lines() if dtype.name in dialect.NEAREST_DTYPES else ():
            if all(1e-6 < line.step < 1e6 for line in (rows, columns)):
                scales = [shorten(1 / line.step) for line in (rows, columns)]
                offsets = [shorten(-line.start / line.step) for line in (rows, columns)]
                yield dialect.offset_op(
                    "roundPreferCeil" if task.spec.picks_pixels else None, scales, offsets
                )

    def caveat(self, task: SourceResize, op: Op) -> Caveat | None:
        bare = replace(op, notes=())
        notes = (note for axes in task.samples for note in dialect.with_caveats(bare, axes).notes)
        return next((Caveat(note, is_condition=True) for note in notes), None)

    def code(self, steps: Sequence[CallStep], input_shape: Shape) -> str:
        lines = [f"var {steps[0].result} = image"]
        for step in steps:
            lines += (
                _cast(step) if step.op == "Cast" else _slice(step) if step.op == "Slice" else _resize(step)
            )
        return "\n".join(lines)


def _applied(step: CallStep, function: str, *arguments: str, label: str = "") -> str:
    return f"{step.result} = graph.{function}({listed([label + step.result, *arguments])}, name: nil)"


def _vector(name: str, values: Sequence[object], element: str, dtype: str) -> str:
    data = f"([{listed(values)}] as [{element}]).withUnsafeBytes {{ Data($0) }}"
    return f"let {name} = graph.constant({data}, shape: [{len(values)}], dataType: .{dtype})"


def _resize(step: CallStep) -> list[str]:
    keys, size, scale_offset = step.keys, f"size{step.suffix}", f"scaleOffset{step.suffix}"
    dims = [dim if isinstance(dim, int) else f"Int32({dim})" for dim in step.size]
    lines, arguments = [_vector(size, dims, "Int32", "int32")], [f"sizeTensor: {size}"]
    if "scaleOffset" in keys:
        lines.append(_vector(scale_offset, keys["scaleOffset"], "Float", "float32"))
        arguments.append(f"scaleOffsetTensor: {scale_offset}")
    if "nearestRoundingMode" in keys:
        arguments.append(f"nearestRoundingMode: .{keys['nearestRoundingMode']}")
    arguments += [
        f"{key}: {str(keys[key]).lower()}" for key in ("centerResult", "alignCorners") if key in keys
    ]
    return [*lines, _applied(step, step.op, *arguments, f"layout: .{step.layout}")]


def _slice(step: CallStep) -> list[str]:
    cuts = zip(step.keys["axes"], step.keys["starts"], step.keys["ends"], strict=True)
    return [
        _applied(step, "sliceTensor", f"dimension: {axis}, start: {start}, length: {end - start}")
        for axis, start, end in cuts
    ]


def _cast(step: CallStep) -> list[str]:
    def cast(dtype: str) -> str:
        if dtype == "float64":
            return "// MPS has no float64, so the result stays float32."
        case = dtype.replace("uint", "uInt").replace("bfloat", "bFloat")
        return f'{step.result} = graph.cast({step.result}, to: .{case}, name: "to_{dtype}")'

    def number(value: float) -> str:
        return f"graph.constant({value}, dataType: .float32)"

    if step.dtype.kind not in "iu":
        return [cast(step.dtype.name)]
    low, high = step.limits
    arithmetic = (("multiplication", "scale"), ("addition", "offset"))
    return [
        *([] if step.input_dtype == np.float32 else [cast("float32")]),
        *(
            _applied(step, function, number(step.keys[key]))
            for function, key in arithmetic
            if key in step.keys
        ),
        _applied(step, "rint", label="with: "),
        _applied(step, "clamp", f"min: {number(low)}", f"max: {number(high)}"),
        cast(step.dtype.name),
    ]

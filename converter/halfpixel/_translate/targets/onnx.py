"""ONNX, as nodes made with onnx.helper."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from halfpixel._dialects import onnx as dialect
from halfpixel._dialects.onnx import STANDARD_READINGS, Reading, ResizeAttributes
from halfpixel._dialects.onnx.nodes import ResizeNode
from halfpixel._graph.builder import DEFAULT_OPSET
from halfpixel._sampling.ops import ImageOp
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._shapes import Shape, as_shape
from halfpixel._translate.source_resize import Axes, SourceResize, lengths
from halfpixel._translate.writer import RESULT, CallStep, CallWriter, Caveat, Op, listed, python_call

_INPUT_KEYS = ("sizes", "scales", "roi", "axes")


class Onnx(CallWriter):
    name, title, layout = "onnx", "ONNX", "NCHW"
    # Runtimes round an integer Resize in different ways.
    interpolates_any_type = False
    remedy = "`halfpixel convert` keeps this op, as one of its own that runs in any onnxruntime."

    def fitted_ops(self, task: SourceResize, dtype: np.dtype) -> Iterator[Op]:
        choices = [ResizeAttributes(**op.settings) for op in self.plain_ops(task, dtype)]  # type: ignore[arg-type]
        # Only float32 is interpolated, and some antialiased regions of integers cannot even be read.
        choices = [choice for choice in choices if choice.mode == "nearest" or dtype == np.float32]
        for factors in task.factors(Reading.ONNXRUNTIME.scaled_length):
            for choice in choices:
                modes = [choice.coordinate_transformation_mode]
                for mode in [*modes, "half_pixel_symmetric"] if modes == ["half_pixel"] else modes:
                    settings = replace(choice, coordinate_transformation_mode=mode).stated()
                    yield _op(task, dtype, {**settings, "scales": [1.0, 1.0, *factors]})
        for rows, columns, shorten in task.fitted_lines():
            (top, bottom), (left, right) = (map(shorten, line.region) for line in (rows, columns))
            for choice in choices:
                if choice.coordinate_transformation_mode == "half_pixel":
                    settings = replace(
                        choice,
                        coordinate_transformation_mode=dialect.REGION_MODE,
                        extrapolation_value=task.spec.border_value,
                    ).stated()
                    yield _op(
                        task, dtype, {**settings, "roi": [0.0, 0.0, top, left, 1.0, 1.0, bottom, right]}
                    )

    def caveat(self, task: SourceResize, op: Op) -> Caveat | None:
        for reading in STANDARD_READINGS:
            for axes in task.samples:
                spec, size = _read(op.settings, np.dtype(np.float32), axes, reading)
                if size != tuple(lengths(axis)[1] for axis in axes) or task.distance_to(spec, axes).pixels:
                    text = f"It gives other pixels in {reading.words}, and so may in any other runtime."
                    return Caveat(text, is_condition=reading is Reading.ONNXRUNTIME)
        return None

    def layout_for(self, task: SourceResize, op: ImageOp[Any]) -> str:
        # onnxruntime folds the usual pair of Transposes into a channels-last Resize, where cubic fails.
        return "CNHW" if op.settings["mode"] == "cubic" and task.layout == "NHWC" else "NCHW"

    def size_keys(self, op: ImageOp[Any], shape: Shape, size: tuple[int, int]) -> dict[str, Any]:
        if "scales" in op.settings:
            return {}
        return {"sizes": list(size), "axes": [2, 3]} if None in shape[:2] else {"sizes": [*shape[:2], *size]}

    def code(self, steps: Sequence[CallStep], input_shape: Shape) -> str:
        graph = _GraphCode()
        for step in steps:
            graph.add(step)
        image = _value_info("image", steps[0].input_dtype, input_shape)
        result = _value_info(RESULT, steps[-1].dtype, steps[-1].shape)
        return "\n".join(
            [
                "import numpy as np",
                "from onnx import TensorProto, helper, numpy_helper",
                "",
                *graph.lines(),
                f"inputs = [{image}]",
                f"outputs = [{result}]",
                'graph = helper.make_graph(nodes, "resize", inputs, outputs, constants)',
                f'opsets = [helper.make_opsetid("", {graph.opset})]',
                "model = helper.make_model(graph, opset_imports=opsets, ir_version=9)",
            ]
        )


def _op(task: SourceResize, dtype: np.dtype, settings: dict[str, object]) -> Op:
    return ImageOp(
        dialect.FRAMEWORK, "Resize", settings, _read(settings, dtype, task.samples[0], Reading.ONNXRUNTIME)[0]
    )


def _read(
    settings: Any, dtype: np.dtype, axes: Axes, reading: Reading
) -> tuple[ResizeSpec, tuple[int | None, ...]]:
    (height, new_height), (width, new_width) = map(lengths, axes)
    roi, scales = (
        np.array(settings[key], np.float32).tolist() if key in settings else None for key in ("roi", "scales")
    )
    sizes = None if scales else (1, 1, new_height, new_width)
    located = ResizeNode("", (1, 1, height, width), dtype, settings, roi, scales, sizes).read(reading)
    assert isinstance(located.op.spec, ResizeSpec)
    return located.op.spec, located.output_sides


def _value_info(name: str, dtype: np.dtype, shape: Sequence[int | str | None]) -> str:
    return f'helper.make_tensor_value_info("{name}", {_type(dtype)}, {list(as_shape(shape))})'


def _type(dtype: np.dtype) -> str:
    return f"TensorProto.{ {'float32': 'FLOAT', 'float64': 'DOUBLE'}.get(dtype.name, dtype.name.upper()) }"


class _GraphCode:
    """A chain of nodes, as the text that makes them."""

    def __init__(self) -> None:
        self.opset = DEFAULT_OPSET
        self._nodes: list[tuple[str, list[str], str, tuple[str, ...], dict[str, object]]] = []
        self._constants: list[str] = []
        self._last = "image"

    def add(self, step: CallStep) -> None:
        keys = step.keys
        if step.op == "Transpose":
            self._node("Transpose", perm=keys["perm"])
        elif step.op == "Slice":
            self._node(
                "Slice", *(self._constant(key, keys[key], "int64") for key in ("starts", "ends", "axes"))
            )
        elif step.op == "Resize":
            self._resize(step)
        else:
            self._cast(step)

    def lines(self) -> list[str]:
        nodes = [
            python_call(
                "helper.make_node",
                f'"{op}"',
                str(inputs).replace("'", '"'),
                f'["{RESULT if output == self._last else output}"]',
                *raw,
                indent="    ",
                **attributes,
            )
            for op, inputs, output, raw, attributes in self._nodes
        ]
        return ["nodes = [", *(f"    {node}," for node in nodes), "]", "constants = [", *self._constants, "]"]

    def _resize(self, step: CallStep) -> None:
        keys = step.keys
        attributes = {key: value for key, value in keys.items() if key not in _INPUT_KEYS}
        if attributes["coordinate_transformation_mode"] == "half_pixel_symmetric":
            self.opset = 19
        roi = self._constant("roi", keys["roi"], "float32") if "roi" in keys else ""
        if "scales" in keys:
            self._node("Resize", roi, self._constant("scales", keys["scales"], "float32"), **attributes)
            return
        if "axes" in keys:
            # Between Transposes, `axes` stops onnxruntime from loading the model.
            self._nodes.append(("Shape", [self._last], "leading", (), {"end": 2}))
            self._nodes.append(
                ("Concat", ["leading", self._constant("size", step.size, "int64")], "sizes", (), {"axis": 0})
            )
        else:
            self._constant("sizes", step.shape, "int64")
        self._node("Resize", roi, "", "sizes", **attributes)

    def _cast(self, step: CallStep) -> None:
        if "scale" in step.keys:
            if step.input_dtype != np.float32:
                self._node("Cast", raw="to=TensorProto.FLOAT")
            self._node("Mul", self._constant("scale", step.keys["scale"], "float32"))
            self._node("Add", self._constant("offset", step.keys["offset"], "float32"))
        if step.dtype.kind in "iu":
            self._node("Round")
            low, high = step.limits
            self._node("Clip", self._constant("low", low, "float32"), self._constant("high", high, "float32"))
        self._node("Cast", raw=f"to={_type(step.dtype)}")

    def _node(self, op: str, *operands: str, raw: str | None = None, **attributes: object) -> None:
        output = f"step{len(self._nodes) + 1}"
        self._nodes.append((op, [self._last, *operands], output, (raw,) if raw else (), attributes))
        self._last = output

    def _constant(self, name: str, values: object, dtype: str) -> str:
        text = f"[{listed(values)}]" if isinstance(values, list | tuple) else values
        self._constants.append(f'    numpy_helper.from_array(np.array({text}, np.{dtype}), "{name}"),')
        return name

"""Arm NN and the Arm Compute Library, in C++."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from halfpixel._dialects import acl, armnn
from halfpixel._dialects.arm_tensors import data_type_name
from halfpixel._sampling.ops import ImageOp
from halfpixel._shapes import Shape
from halfpixel._translate.source_resize import SourceResize
from halfpixel._translate.writer import CallStep, CallWriter, Op, listed
from halfpixel.errors import InvalidModelError, UnsupportedError

_FLAGS = ((False, True), (False, False), (True, False))
_QUANTIZED = ("uint8", "int8", "int16")
_ACL_TYPES = {"float32": "float", "float16": "half"}


class _ArmLibrary(CallWriter):
    language = "cpp"

    def size_keys(self, op: ImageOp[Any], shape: Shape, size: tuple[int, int]) -> dict[str, Any]:
        return {"out_height": size[0], "out_width": size[1]}


class ArmNN(_ArmLibrary):
    name, title = "armnn", "Arm NN"

    def plain_ops(self, task: SourceResize, dtype: np.dtype) -> Iterator[Op]:
        quantization = None if dtype.kind == "f" else task.spec.requantization
        for method, flags in itertools.product(armnn.METHODS, _FLAGS):
            with suppress(InvalidModelError, UnsupportedError):
                yield armnn.resize_op(
                    "", armnn.ResizeDescriptor(method, *flags, task.layout, quantization), dtype
                )

    def code(self, steps: Sequence[CallStep], input_shape: Shape) -> str:
        lines, layer = [], "image"
        for step in steps:
            if step.op == "Cast" and (step is not steps[0] or step.input_dtype.name not in _QUANTIZED):
                lines.append(_cast_comment(step, layer))
                continue
            preparation, call = self._layer(step)
            source, layer = layer, f"real{step.suffix}" if step.op == "Cast" else step.result
            lines += [
                *preparation,
                f"armnn::IConnectableLayer* {layer} = network->{call};",
                f"{source}->GetOutputSlot(0).Connect({layer}->GetInputSlot(0));",
                f"{layer}->GetOutputSlot(0).SetTensorInfo(armnn::TensorInfo({self._info(step)}));",
            ]
        return "\n".join(lines)

    def _layer(self, step: CallStep) -> tuple[list[str], str]:
        keys = step.keys
        if step.op == "Cast":
            return ["// The input's scale is 1 and its offset 0."], "AddDequantizeLayer()"
        if step.op == "Slice":
            starts = dict(zip(keys["axes"], keys["starts"], strict=True))
            begin = listed(starts.get(axis, 0) for axis in range(4))
            return [], f"AddSliceLayer(armnn::SliceDescriptor({{{begin}}}, {{{listed(step.shape)}}}))"
        fields = {
            "TargetHeight": step.size[0],
            "TargetWidth": step.size[1],
            "Method": f"armnn::ResizeMethod::{keys['method']}",
            "DataLayout": f"armnn::DataLayout::{step.layout}",
            "AlignCorners": str(keys["align_corners"]).lower(),
            "HalfPixelCenters": str(keys["half_pixel_centers"]).lower(),
        }
        descriptor = f"descriptor{step.suffix}"
        assignments = (f"{descriptor}.m_{name} = {value};" for name, value in fields.items())
        return [f"armnn::ResizeDescriptor {descriptor};", *assignments], f"AddResizeLayer({descriptor})"

    def _info(self, step: CallStep) -> str:
        is_integer = step.dtype.kind in "iu"
        data_type = next(
            (name for name, kind in armnn.DATA_TYPES.items() if kind.dtype == step.dtype.name), "Float32"
        )
        scales = step.keys.get("quantization", {"output_scale": 1.0, "output_offset": 0})
        quantization = f", {scales['output_scale']}f, {scales['output_offset']}" if is_integer else ""
        return f"{{{listed(step.shape)}}}, armnn::DataType::{data_type}{quantization}"


class ACL(_ArmLibrary):
    name, title = "acl", "the Arm Compute Library"

    def plain_ops(self, task: SourceResize, dtype: np.dtype) -> Iterator[Op]:
        scales = task.spec.requantization
        quantization = scales if dtype.kind != "f" and scales.changes_values else None
        methods = ((acl.NEAREST, acl.REPLICATE), (acl.BILINEAR, acl.REPLICATE), (acl.BILINEAR, acl.CONSTANT))
        for (policy, border), (corners, centers) in itertools.product(methods, _FLAGS):
            sampling = task.spec.border_value, acl.CENTER if centers else acl.TOP_LEFT, corners
            scale = acl.Scale(acl.NEWEST, policy, border, *sampling, False, task.layout, quantization)
            with suppress(InvalidModelError, UnsupportedError):
                yield acl.scale_op("", scale, dtype)

    def box_crop(self, task: SourceResize, dtype: np.dtype) -> ImageOp[Any] | None:
        with suppress(UnsupportedError):
            acl.check_crop_input("", acl.NEWEST, dtype, "NHWC", False, None)
            method = acl.NEAREST if task.spec.picks_pixels else acl.BILINEAR
            return acl.crop_resize_op("", acl.NEWEST, method, task.spec.border_value)
        return None

    def code(self, steps: Sequence[CallStep], input_shape: Shape) -> str:
        lines, tensor = ["using namespace arm_compute;"], "image"
        for step in steps:
            if step.op == "Cast":
                lines.append(_cast_comment(step, tensor))
                continue
            tensor, info, function = step.result, f"info{step.suffix}", f"function{step.suffix}"
            lines += [
                f"TensorInfo {info}({self._info(step)});",
                f"{info}.set_data_layout(DataLayout::{step.layout});",
                f"Tensor {step.result};",
                f"{step.result}.allocator()->init({info});",
                f"{'NESlice' if step.op == 'Slice' else step.op} {function};",
                f"{function}.configure(&image, {self._arguments(step, input_shape)});",
                "// Allocate and fill the inputs here: configuring may pad them.",
                f"{step.result}.allocator()->allocate();",
                f"{function}.run();",
            ]
        return "\n".join(lines)

    def _info(self, step: CallStep) -> str:
        scales = step.keys.get("quantization")
        data_type = data_type_name("", acl.DATA_TYPES, step.dtype, scales is not None, None)
        quantization = (
            f", QuantizationInfo({scales['output_scale']}f, {scales['output_offset']})" if scales else ""
        )
        return f"TensorShape({listed(reversed(step.shape))}), 1, DataType::{data_type}{quantization}"

    def _arguments(self, step: CallStep, input_shape: Shape) -> str:
        keys = step.keys
        if step.op == "Slice":
            # ACL drops outer dimensions of 1, and refuses coordinates for them. One left out is whole.
            outermost = next((axis for axis in keys["axes"] if input_shape[axis] != 1), 3)
            axes = range(3, outermost - 1, -1)
            corners = (
                listed(dict(zip(keys["axes"], keys[key], strict=True)).get(axis, rest) for axis in axes)
                for key, rest in (("starts", 0), ("ends", -1))
            )
            return f"&{step.result}, {listed(f'Coordinates({corner})' for corner in corners)}"
        if step.op == "NECropResize":
            size = f"Coordinates2D{{{listed(reversed(step.size))}}}"
            method = f"InterpolationPolicy::{keys['method']}"
            return f"&boxes, &box_ind, &{step.result}, {size}, {method}, {keys['extrapolation_value']}"
        element = _ACL_TYPES.get(step.dtype.name, f"{step.dtype}_t")
        info = (
            f"InterpolationPolicy::{keys['policy']}",
            f"BorderMode::{keys['border_mode']}",
            f"PixelValue({element}({keys['constant_border_value']}))"
            if "constant_border_value" in keys
            else "PixelValue()",
            f"SamplingPolicy::{keys['sampling_policy']}",
            "/*use_padding=*/false",
            f"/*align_corners=*/{str(keys['align_corners']).lower()}",
        )
        return f"&{step.result}, ScaleKernelInfo(\n    {listed(info[:3])},\n    {listed(info[3:])})"


def _cast_comment(step: CallStep, name: str) -> str:
    rounded = ", rounded and saturated" if step.dtype.kind in "iu" else ""
    return f"// Here, convert {step.rescaled(name)} to {step.dtype}{rounded}."

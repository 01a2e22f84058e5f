"""TensorFlow, and TFLite by way of the TensorFlow code that its converter turns into each builtin."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from halfpixel._dialects import tensorflow as dialect
from halfpixel._dialects import tflite
from halfpixel._dialects.tensorflow.crops import CROP_AND_RESIZE, crop_and_resize_op
from halfpixel._sampling.ops import ImageOp
from halfpixel._shapes import Shape
from halfpixel._translate.source_resize import SourceResize
from halfpixel._translate.writer import RESULT, CallStep, CallWriter, Op, listed, operands, python_call

# tf.image.resize's method for an op with half-pixel centres, or for a kernel.
_METHODS = {op_type: method for method, op_type in dialect.METHOD_OPS.items()}
_KERNEL_METHODS = {name: name for name in ("lanczos3", "lanczos5", "gaussian", "mitchellcubic")}
_ANTIALIASED_METHODS = _KERNEL_METHODS | {name: method for method, name in dialect.METHOD_KERNELS.items()}


class TensorFlow(CallWriter):
    name, title, layout = "tensorflow", "TensorFlow", "NHWC"

    def fitted_ops(self, task: SourceResize, dtype: np.dtype) -> Iterator[Op]:
        for rows, columns, shorten in task.fitted_lines() if dtype.name in dialect.DTYPES else ():
            if (batch := task.shape[0]) is not None:
                (top, bottom), (left, right) = (map(shorten, line.region) for line in (rows, columns))
                box, crop = [top, left, bottom, right], self.box_crop(task, dtype)
                settings = {"boxes": [box] * batch, "box_ind": list(range(batch)), **crop.settings}
                yield replace(crop, settings=settings, spec=crop.spec.as_resize(box))
            if min(rows.step, columns.step) > 1e-6:
                scale = [shorten(1 / line.step) for line in (rows, columns)]
                shift = [shorten(0.5 - (line.start + 0.5) / line.step) for line in (rows, columns)]
                for kernel, antialias in ((k, a) for a in (False, True) for k in dialect.KERNELS):
                    yield dialect.scale_and_translate_op(
                        "", kernel_type=kernel, antialias=antialias, scale=scale, translation=shift
                    )

    def box_crop(self, task: SourceResize, dtype: np.dtype) -> Any:
        method = "nearest" if task.spec.picks_pixels else "bilinear"
        settings = {"method": method, "extrapolation_value": task.spec.border_value}
        return crop_and_resize_op("", CROP_AND_RESIZE, settings) if dtype.name in dialect.DTYPES else None

    def size_keys(self, op: ImageOp[Any], shape: Shape, size: tuple[int, int]) -> dict[str, Any]:
        return {"crop_size" if op.op_type == CROP_AND_RESIZE else "size": list(size)}

    def code(self, steps: Sequence[CallStep], input_shape: Shape) -> str:
        return "\n".join(["import tensorflow as tf", "", *_statements(steps)])


class TFLite(CallWriter):
    name, title, layout = "tflite", "TFLite", "NHWC"
    remedy = "From TensorFlow, `halfpixel convert -o model.tflite` keeps this op, as one for its delegate."

    def plain_ops(self, task: SourceResize, dtype: np.dtype) -> Iterator[Op]:
        # TensorFlow refuses both flags together, and its converter makes integer builtins only by quantizing.
        ops = super().plain_ops(task, dtype)
        return (op for op in ops if dtype == np.float32 and not all(op.settings.values()))

    def code(self, steps: Sequence[CallStep], input_shape: Shape) -> str:
        spec = f"tf.TensorSpec({list(input_shape)}, tf.{steps[0].input_dtype})"
        body = "\n".join(
            _statements([replace(step, op=tflite.TENSORFLOW_OPS.get(step.op, step.op)) for step in steps])
        )
        return "\n".join(
            [
                "import tensorflow as tf",
                "",
                "@tf.function",
                "def resize(image):",
                *(f"    {line}" for line in body.splitlines()),
                f"    return {RESULT}",
                "",
                f"function = resize.get_concrete_function({spec})",
                "model = tf.lite.TFLiteConverter.from_concrete_functions([function], resize).convert()",
            ]
        )


def _statements(steps: Sequence[CallStep]) -> list[str]:
    return [f"{RESULT} = {_expression(step, operand)}" for step, operand in operands(steps)]


def _expression(step: CallStep, image: str) -> str:
    if step.op == "Transpose":
        return f"tf.transpose({image}, {step.keys['perm']})"
    if step.op == "Slice":
        return image + step.subscript()
    if step.op != "Cast":
        return _resize(step, image)
    if step.dtype.kind not in "iu":
        return f"tf.cast({image}, tf.{step.dtype})"
    real = step.rescaled(image if step.input_dtype == np.float32 else f"tf.cast({image}, tf.float32)")
    return f"tf.cast(tf.clip_by_value(tf.round({real}), {listed(step.limits)}), tf.{step.dtype})"


def _resize(step: CallStep, image: str) -> str:
    size = f"[{listed(step.size)}]"
    keys = {key: value for key, value in step.keys.items() if key not in ("size", "crop_size")}
    if step.op == CROP_AND_RESIZE:
        boxes, indices = (str(keys.pop(key, key)) for key in ("boxes", "box_ind"))
        return python_call("tf.image.crop_and_resize", image, boxes, indices, size, **keys)
    if keys.get("half_pixel_centers") or keys == {"align_corners": False}:
        return python_call("tf.image.resize", image, size, method=_METHODS[step.op])
    arguments = [f"images={image}", f"size={size}"]
    if step.op == "ScaleAndTranslate" and "scale" not in keys:
        if method := (_ANTIALIASED_METHODS if keys["antialias"] else _KERNEL_METHODS).get(
            keys["kernel_type"]
        ):
            return python_call("tf.image.resize", image, size, method=method, antialias=keys["antialias"])
        arguments.append(f"scale=tf.cast({size}, tf.float32) / tf.cast(tf.shape({image})[1:3], tf.float32)")
        keys["translation"] = [0.0, 0.0]
    return python_call(f"tf.raw_ops.{step.op}", *arguments, **keys)

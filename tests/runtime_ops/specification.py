"""The formulas of docs/ops.md in plain NumPy, for tables that no framework would make."""

import numpy as np


def evaluate(call):
    image, *tables = call.inputs.values()
    channels_first = call.attributes.get("height_axis") == 2
    if channels_first:
        image = image.transpose(0, 2, 3, 1)
    result = _FORMULAS[call.op.removesuffix("Bordered")](image, *tables, **call.attributes)
    return result.transpose(0, 3, 1, 2) if channels_first else result


def _nearest(image, rows, columns, **_):
    return image[:, rows][:, :, columns]


def _fma(a, b, c):
    return (a.astype("f8") * b + c).astype("f4")


def _mix(a00, a01, a10, a11, fx, fy, arithmetic):
    gx, gy = 1 - fx, 1 - fy
    match arithmetic:
        case "lerp":
            top, bottom = a00 + (a01 - a00) * fx, a10 + (a11 - a10) * fx
            return top + (bottom - top) * fy
        case "blend":
            return fy * (fx * a11 + gx * a10) + gy * (fx * a01 + gx * a00)
        case "corners":
            return a00 * gy * gx + a10 * fy * gx + a01 * gy * fx + a11 * fy * fx + 0
        case "fused_corners":
            return _fma(a11, fx * fy, _fma(a10, gx * fy, _fma(a00, gx * gy, a01 * (fx * gy))))
    wx, wy, vx, vy = ((weight * 1024).astype("i8") for weight in (fx, fy, gx, gy))
    terms = [(a00, vy * vx), (a01, vy * wx), (a10, wy * vx), (a11, wy * wx)]
    total = sum(sample.astype("i8") * weight for sample, weight in terms)
    return (np.sign(total) * ((abs(total) + 2**19) >> 20)).astype("f4")


def _bilinear(
    image, rows, fy, columns, fx, *, arithmetic, border_value=0, input_zero_point=0, input_scale=1, **_
):
    padded = np.pad(image.astype("f4"), [(0, 0), (1, 1), (1, 1), (0, 0)], constant_values=border_value)
    real = (padded - np.float32(input_zero_point)) * np.float32(input_scale)
    corners = [_nearest(real, rows[:, y] + 1, columns[:, x] + 1) for y in (0, 1) for x in (0, 1)]
    return _mix(*corners, fx[:, None], fy[:, None, None], arithmetic)


def _bilinear_integer(
    image, *tables, output_scale, output_zero_point, output_min, output_max, rounding, **rest
):
    value = _bilinear(image, *tables, **rest) / np.float32(output_scale)
    biased = {
        "half_away": value.astype("f8") + np.sign(value) / 2,
        "toward_zero": value,
        "add_half": value + 0.5,
    }
    return np.clip(np.trunc(biased[rounding]) + output_zero_point, output_min, output_max).astype(image.dtype)


def _filter(image, indices, weights, axis):
    image = np.moveaxis(image, axis, -1)
    total = np.float32(0)
    for index, weight in zip(indices.T, weights.T, strict=True):
        total = total + np.where(weight == 0, 0, image[..., index]) * weight
    return np.moveaxis(total, -1, axis)


def _separable(image, rows, row_weights, columns, column_weights, gain, *, first_pass, **_):
    passes = [(rows, row_weights, 1), (columns, column_weights, 2)]
    first, second = passes if first_pass == "vertical" else passes[::-1]
    return _filter(_filter(image.astype("f4"), *first), *second) * gain


def _fixed_point(image, rows, row_weights, columns, column_weights, vertical_first, **_):
    passes = [(columns, column_weights, 2), (rows, row_weights, 1)]
    for indices, weights, axis in passes[:: -1 if vertical_first else 1]:
        sums = (np.moveaxis(image, axis, -1)[..., indices].astype("i8") * weights).sum(-1)
        image = np.moveaxis(((sums + 2**21).astype("i4") >> 22).clip(0, 255).astype("u1"), -1, axis)
    return image


def _crop_windows(images, corners, size):
    output = np.zeros((len(images), *size, images.shape[3]), images.dtype)
    for image, (top, left), window in zip(images, corners.tolist(), output, strict=True):
        for y, x in np.ndindex(*size):
            if 0 <= top + y < image.shape[0] and 0 <= left + x < image.shape[1]:
                window[y, x] = image[top + y, left + x]
    return output


_FORMULAS = {
    "ResizeNearest": _nearest,
    "ResizeBilinear": _bilinear,
    "ResizeBilinearInteger": _bilinear_integer,
    "ResizeSeparable": _separable,
    "ResizeFixedPoint": _fixed_point,
    "CropWindows": _crop_windows,
}

"""Single-op TFLite models: every builtin that converts, with its options and awkward operands."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from tests.formats.tflite.checks import Body, Fed, State, Stored, single_op
from tests.formats.tflite.operands import QUANTIZED, drawn, f32, fed, i32, layer, scaled, sliding, x


@dataclass(frozen=True)
class Case:
    op: str
    operands: tuple
    results: list
    options: dict
    steps: int
    kernels: str
    # Whether the op converts when its inputs' leading sides are open.
    may_be_dynamic: bool

    def model(self, dynamic=False):
        return single_op(self.op, self.operands, self.results, self.options, dynamic)


CASES = []


def case(op, *operands, out=None, count=1, steps=0, kernels="reference", dynamic=True, **options):
    """`out` is a dtype, a (dtype, quantization), or a list of those. It defaults to the first input's."""
    if out is None:
        first = next(operand for operand in operands if isinstance(operand, Fed))
        out = (first.array.dtype, first.quantization)
    results = [
        (r, None) if isinstance(r, str) else r for r in (out if isinstance(out, list) else [out] * count)
    ]
    CASES.append(Case(op, operands, results, options, steps, kernels, dynamic))


def _layers(dtype):
    result = {} if dtype == "float32" else {"out": scaled(dtype, 2), "steps": 1}
    dilated = {"dilation_h_factor": 2, "dilation_w_factor": 3}
    dense = {"quantized_bias_type": "INT64"} if dtype == "int16" else {}
    image = x(2, 10, 13, 6, dtype=dtype)
    for kernel, options in [
        ((3, 3), sliding("SAME", 2, 2, "RELU6")),
        ((2, 4), sliding("SAME", 1, 1, "RELU")),
        ((1, 1), sliding("SAME", 4, 3)),
        ((2, 2), sliding("SAME", 5, 3, "RELU_N1_TO_1")),
        ((3, 2), sliding("VALID", 2, 1, **dilated)),
        ((3, 2), sliding("SAME", 2, 2, **dilated)),
    ]:
        case("CONV_2D", image, *layer(dtype, (5, *kernel, 6)), **options, **result)
        weights = layer(dtype, (1, *kernel, 6), 3)
        case("DEPTHWISE_CONV_2D", image, *weights, depth_multiplier=1, **options, **result)
    case("CONV_2D", image, *layer(dtype, (4, 3, 3, 3)), **sliding("SAME"), **result)
    case("CONV_2D", x(1, 6, 7, 64, dtype=dtype), *layer(dtype, (16, 1, 1, 64)), **sliding("SAME"), **result)
    for channels, multiplier in [(6, 2), (1, 3), (32, 1)]:
        operands = x(1, 5, 7, channels, dtype=dtype), *layer(dtype, (1, 3, 3, channels * multiplier), 3)
        case("DEPTHWISE_CONV_2D", *operands, depth_multiplier=multiplier, **sliding("SAME"), **result)
    for kernel, size, options in [
        ((3, 3), (8, 10), sliding("SAME", 2, 2, "RELU")),
        ((4, 3), (7, 13), sliding("SAME", 2, 3)),
        ((1, 2), (8, 15), sliding("SAME", 2, 3)),
        ((3, 2), (10, 16), sliding("VALID", 2, 3)),
    ]:
        weights, bias = layer(dtype, (3, *kernel, 6))
        for shape in (i32([2, *size, 3]), fed([2, *size, 3])):
            case(
                "TRANSPOSE_CONV",
                shape,
                weights,
                x(2, 4, 5, 6, dtype=dtype),
                bias,
                **options,
                **({"out": dtype} | result),
            )
    case(
        "FULLY_CONNECTED",
        x(3, 40, dtype=dtype),
        *layer(dtype, (7, 40)),
        **dense,
        fused_activation_function="RELU",
        **result,
    )
    case(
        "FULLY_CONNECTED",
        x(2, 3, 4, dtype=dtype),
        *layer(dtype, (5, 12), per_channel=False),
        **dense,
        **result,
    )
    case(
        "FULLY_CONNECTED",
        x(2, 3, 4, dtype=dtype),
        *layer(dtype, (5, 4)),
        keep_num_dims=True,
        **dense,
        **result,
    )
    for kernel, options in [
        ((3, 3), sliding("SAME", 2, 2, "RELU6")),
        ((2, 3), sliding("VALID", 2, 1)),
        ((2, 2), sliding("SAME", 3, 5)),
        ((10, 13), sliding("VALID", 10, 13)),
        ((15, 4), sliding("SAME", 1, 1, "RELU_N1_TO_1")),
    ]:
        options |= {"filter_height": kernel[0], "filter_width": kernel[1]}
        case("MAX_POOL_2D", image, **options)
        case("AVERAGE_POOL_2D", image, steps=1, **options)
        if dtype == "float32":
            case("L2_POOL_2D", image, **options)
    for axes, keep_dims in [([1, 2], True), ([2, -3], False), ([-1], False), ([0, 2, 2], True)]:
        case("MEAN", image, i32(axes), keep_dims=keep_dims, **result)
    for op in ("ADD", "SUB", "MUL"):
        case(op, image, x(13, 1, dtype=dtype), fused_activation_function="RELU6", **result)
        case(
            op,
            Stored(drawn(6, dtype=dtype), QUANTIZED.get(dtype)),
            image,
            fused_activation_function="NONE",
            **result,
        )
    for op in ("RELU", "RELU6"):
        case(op, image, **({} if op == "RELU6" else result))
    case("LEAKY_RELU", image, alpha=0.3, **result)


def _movement(dtype):
    image = x(2, 4, 6, 8, dtype=dtype)
    margins = i32([[0, 1], [2, 0], [1, 3], [0, 0]])
    case("RESHAPE", image, i32([-1, 3, 16]))
    case("TRANSPOSE", image, i32([2, 0, 3, 1]))
    case("CONCATENATION", image, x(2, 4, 3, 8, dtype=dtype), axis=-2)
    if dtype != "int64":
        case("UNPACK", image, axis=1, num=4, count=4)
    case("SLICE", image, i32([0, 1, 2, 0]), i32([-1, 2, -1, 8]))
    case("STRIDED_SLICE", image, i32([1, -1, 0]), i32([2, 0, 5]), i32([1, -2, 2]), shrink_axis_mask=1)
    case("GATHER", image, fed([[2, 0], [3, 3]]), axis=-3)
    case("GATHER_ND", image, fed([[1, 3], [0, 0], [1, 2]]) if dtype != "bool" else i32([[1, 3]]))
    case("SELECT_V2", x(6, 1, dtype="bool"), image, x(8, dtype=dtype), out=(dtype, image.quantization))
    if dtype != "int16":
        case("TILE", image, i32([1, 2, 1, 3]))
    case("BROADCAST_TO", x(4, 1, dtype=dtype), i32([2, 4, 3]))
    case("REVERSE_V2", image, i32([2]))
    case("PAD", image, margins)
    if dtype == "bool":
        return
    case("PACK", image, image, axis=-2, values_count=2)
    case("PADV2", image, margins, Stored(drawn(dtype=dtype), image.quantization))
    case("MIRROR_PAD", image, margins, mode="REFLECT")
    case("MIRROR_PAD", image, i32([[0, 2], [4, 0], [1, 3], [0, 0]]), mode="SYMMETRIC")
    case("SPLIT", i32(-1), image, num_splits=4, count=4)
    case("SPLIT_V", image, i32([1, -1, 2]), i32(2), num_splits=3, count=3)
    case("SPACE_TO_BATCH_ND", image, i32([2, 3]), i32([[1, 1], [0, 3]]))
    case("BATCH_TO_SPACE_ND", x(12, 2, 3, 2, dtype=dtype), i32([2, 3]), i32([[1, 0], [2, 1]]))
    case("TOPK_V2", image, i32(3), out=[(dtype, image.quantization), "int32"])
    for op in ("MAXIMUM", "MINIMUM"):
        case(op, image, x(6, 1, dtype=dtype))
    for op in ("REDUCE_MAX", "REDUCE_MIN"):
        case(op, image, i32([1, -1]), keep_dims=op == "REDUCE_MAX")
    if dtype != "int16":
        case("DEPTH_TO_SPACE", image, block_size=2)
        case("SPACE_TO_DEPTH", image, block_size=2)
        for op in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"):
            case(op, image, Fed(image.array[0, 0], image.quantization), out="bool")
    if dtype not in ("int16", "int64"):
        case("ARG_MAX", image, i32(-1), out="int64", output_type="INT64")
        case("ARG_MIN", image, i32([1]), out="int32", output_type="INT32")


def _quantized(dtype):
    image = x(2, 5, 6, 8, dtype=dtype)
    low, wide = int(np.iinfo(dtype).min), dtype == "int16"
    unit = (dtype, (1 / 32768, 0) if wide else (1 / 256, low))
    signed_unit = (dtype, (1 / 32768, 0) if wide else (1 / 128, low + 128))
    case("DEQUANTIZE", image, out="float32")
    case("QUANTIZE", x(2, 5, 6, low=-5, high=5), out=(dtype, QUANTIZED[dtype]), steps=1)
    for other in {"uint8": ["uint8", "int8"], "int8": list(QUANTIZED), "int16": ["int8", "int16"]}[dtype]:
        case("QUANTIZE", image, out=scaled(other, 1.3), steps=1)
    # LiteRT's 16-bit curves are interpolated from tables of 256 to 512 entries.
    table_steps = 8 if wide else 1
    case("LOGISTIC", image, out=unit, steps=table_steps)
    case("TANH", image, out=signed_unit, steps=table_steps)
    case("SOFTMAX", image, out=unit, beta=1.0, steps=table_steps)
    case("SUM", image, i32([1]), out=scaled(dtype, 3), keep_dims=False, steps=1)
    if dtype != "uint8":
        case("ABS", image, out=scaled(dtype, 1.3), steps=1)
        case("BATCH_MATMUL", image, x(5, 3, 8, dtype=dtype), adj_y=True, out=scaled(dtype, 9), steps=1)
    if not wide:
        case(
            "FULLY_CONNECTED",
            x(3, 8, dtype=dtype),
            x(4, 8, dtype=dtype),
            None,
            out=scaled(dtype, 9),
            steps=1,
            dynamic=False,
        )
        case("HARD_SWISH", image, out=scaled(dtype, 0.8), steps=1)
        case("PRELU", image, Stored(drawn(1, 1, 8, dtype=dtype), (0.005, low + 128)), steps=1)
        case("L2_NORMALIZATION", image, out=signed_unit, steps=1)
        case("LOG_SOFTMAX", image, out=(dtype, (1 / 16, low + 255)), steps=1)
        case("GELU", image, steps=1)
        case("RELU_N1_TO_1", image, out=scaled(dtype, 0.5), steps=1)
        case("CAST", image, out="float32")


def _float_math():
    image, positive = x(2, 5, 6, 8), x(3, 7, low=0.1)
    plain = "ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOGISTIC LOG_SOFTMAX NEG RELU_0_TO_1 RELU_N1_TO_1 SIGN SIN"
    for op in [*plain.split(), "SQUARE", "TANH", "L2_NORMALIZATION", "ZEROS_LIKE"]:
        case(op, image)
    for op in ("LOG", "SQRT", "RSQRT"):
        case(op, positive)
    case("ROUND", fed([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 2.51], "float32"))
    case("L2_NORMALIZATION", fed([[0, 0], [1e-8, 1e-7]], "float32"))
    case("EXP", x())
    case("ADD", x(), f32(2), fused_activation_function="NONE")
    case("POW", positive, x(7, low=-2, high=2))
    for op in ("DIV", "FLOOR_DIV", "FLOOR_MOD", "SQUARED_DIFFERENCE"):
        case(op, image, x(6, 1))
    zeros_and_ones = np.meshgrid(*[f32([-2, -0.0, 0, 1])] * 2)
    case("ATAN2", *map(Fed, zeros_and_ones))
    case("ADD_N", image, x(2, 5, 6, 8), drawn(2, 5, 6, 8))
    case("PRELU", image, drawn(1, 1, 8))
    case("PRELU", image, drawn(6, 1))
    for approximate in (False, True):
        case("GELU", image, approximate=approximate)
    for beta in (1.0, 0.4):
        case("SOFTMAX", image, beta=beta)
    # The reference kernel drops the last channel of each window, unlike TensorFlow and the default run.
    case("LOCAL_RESPONSE_NORMALIZATION", image, kernels="default", radius=2, bias=1.5, alpha=0.1, beta=0.7)
    case("FAKE_QUANT", image, min=-3.1, max=2.0, num_bits=5)
    for adj_x, adj_y in np.ndindex(2, 2):
        case("BATCH_MATMUL", x(2, 1, 5, 5), x(3, 5, 5), adj_x=bool(adj_x), adj_y=bool(adj_y))
    case("BATCH_MATMUL", x(2, 3, 5), drawn(4, 5), adj_y=True)
    case("CONV_2D", image, x(3, 2, 2, 8), x(3), dynamic=False, **sliding("SAME"))
    case("FULLY_CONNECTED", x(3, 8), x(4, 8), None, dynamic=False)
    case("CONV_3D", x(1, 5, 6, 7, 2), drawn(2, 3, 3, 2, 4), drawn(4), **sliding("SAME", 2, 1, stride_d=2))
    for dtype in ("float32", "int32"):
        for op in ("SUM", "REDUCE_PROD", "MEAN"):
            case(
                op,
                x(3, 4, 5, dtype=dtype, low=-9, high=9),
                i32([-1, 0] if op != "REDUCE_PROD" else 1),
                keep_dims=False,
            )
        for exclusive, reverse in np.ndindex(2, 2):
            case("CUMSUM", x(3, 4, dtype=dtype), i32(-2), exclusive=bool(exclusive), reverse=bool(reverse))
    case("SUM", image, i32([]), keep_dims=False)


def _integers_and_logic():
    dividends, divisors = i32([[-7], [-6], [0], [1], [7], [2**31 - 1]]), i32([-3, -2, 2, 3, 7])
    for op in ("DIV", "FLOOR_DIV", "FLOOR_MOD", "SUB"):
        left = dividends[:-1] if op == "SUB" else dividends
        case(op, Fed(left), Fed(divisors))
        case(op, left, divisors, out="int32")
    for dtype in ("int32", "int64"):
        for op, activation in [("ADD", "RELU"), ("MUL", "RELU6")]:
            case(op, x(3, 4, dtype=dtype), x(4, dtype=dtype), fused_activation_function=activation)
        case("NEG", x(5, dtype=dtype))
    case("POW", x(3, 4, dtype="int32"), i32(3))
    case("FLOOR_DIV", fed([-128, -7, 7, 127], "int8"), np.int8(-3))
    for source, target in np.ndindex(6, 6):
        dtypes = ["float32", "int32", "int64", "uint8", "int8", "bool"]
        case("CAST", fed([0, 0.6, 1, 2.5, 100.9], dtypes[source]), out=dtypes[target])
    case("CAST", fed([-2.7, -0.5, 300], "float32"), out="int16")
    case("CAST", x(4), out="float16")
    case("DEQUANTIZE", x(4, dtype="float16"), out="float32")
    flags = x(3, 4, dtype="bool")
    for op in ("LOGICAL_AND", "LOGICAL_OR", "EQUAL"):
        case(op, flags, x(4, dtype="bool"))
    case("LOGICAL_NOT", flags)
    for op in ("REDUCE_ANY", "REDUCE_ALL"):
        case(op, x(9, 2, dtype="bool"), i32([1]), keep_dims=False)
    case("WHERE", flags, out="int64")
    case("SELECT", x(3, dtype="bool"), x(3, 3), x(3, 3), out="float32")
    case("SELECT", flags, x(3, 4), x(3, 4), out="float32")


def _shapes_and_indices():
    image = x(2, 4, 6, 8)
    for dtype in ("int32", "int64"):
        case("SHAPE", image, out=dtype, out_type=dtype)
    case("RANK", image, out="int32")
    case("RESHAPE", image, new_shape=[8, -1])
    case("RESHAPE", image, fed([4, -1, 2]))
    case("RESHAPE", x(1, 1), i32([]))
    case("SQUEEZE", x(1, 3, 1, 2), squeeze_dims=[-2])
    case("SQUEEZE", x(1, 3, 1, 2), squeeze_dims=[], dynamic=False)
    case("EXPAND_DIMS", image, i32(-2))
    case("EXPAND_DIMS", x(), i32([0]))
    case("PACK", x(), f32(3), axis=0, values_count=2)
    case("TILE", x(2, 3), fed([2, 3]))
    case("FILL", fed([2, 3]), x(), out="float32")
    case("FILL", i32([2, 300]), i32(7), out="int32")
    case("BROADCAST_ARGS", fed([2, 1, 3]), i32([4, 1]))
    case("RANGE", fed(9), i32(-2), i32(-3))
    case("RANGE", f32(0.5), fed(3.1, "float32"), f32(0.25))
    case("PAD", image, fed([[0, 0], [1, 2], [3, 0], [0, 1]]), dynamic=False)
    for mode in ("REFLECT", "SYMMETRIC"):
        case("MIRROR_PAD", x(4, 5), fed([[0, 2], [3, 0]]), mode=mode, dynamic=False)
    case("SLICE", image, fed([1, 0, 2, 3]), fed([1, -1, 3, -1]))
    case("SPLIT_V", image, fed([3, 1, -1]), i32(-1), num_splits=3, count=3)
    case("SPACE_TO_BATCH_ND", x(2, 5, 3), i32([3]), fed([[0, 1]]), dynamic=False)
    case("BATCH_TO_SPACE_ND", x(6, 2, 3), i32([3]), fed([[0, 1]]), dynamic=False)
    case("GATHER", image, i32(1), axis=3)
    for axis, batch_dims in [(1, 1), (2, 1), (3, -1), (2, 2)]:
        case("GATHER", image, x(2, 4, 3, dtype="int64", low=0), axis=axis, batch_dims=batch_dims)
    case("EMBEDDING_LOOKUP", fed([2, 0, 2]), drawn(3, 5), out="float32")
    case("SCATTER_ND", fed([[1], [3], [1]]), x(3, 2), i32([5, 2]), out="float32")
    case("TOPK_V2", fed([[1, 3, 3, 0, 3]], "float32"), fed(2), out=["float32", "int32"])
    for kind, dtype in [("SUM", "float32"), ("PROD", "int32"), ("MAX", "int32"), ("MIN", "float32")]:
        case(f"UNSORTED_SEGMENT_{kind}", x(5, 3, dtype=dtype), fed([2, 0, -3, 2, 0]), i32(4))
    case("UNSORTED_SEGMENT_PROD", fed([2, 5, 7]), i32([0, 1, 0]), i32(2))
    for axis in (-1, 0, 1):
        case("ONE_HOT", fed([[0, 2, -1], [5, 1, 3]]), i32(4), f32(2), f32(-1), axis=axis, out="float32")
    for begin, end, strides, masks in [
        ([0, 1], [0, 3], [1, 1], {"begin_mask": 2, "end_mask": 1}),
        ([0, 0, 0], [0, 0, 0], [1, 1, -1], {"begin_mask": 7, "end_mask": 7}),
        ([0, -1], [0, 0], [1, 1], {"ellipsis_mask": 1, "shrink_axis_mask": 2}),
        (
            [1, 0, 0, 2],
            [2, 0, 0, 7],
            [1, 1, 1, 3],
            {"ellipsis_mask": 4, "new_axis_mask": 2, "shrink_axis_mask": 1},
        ),
        ([0, 0], [0, 0], [1, 1], {"ellipsis_mask": 1, "new_axis_mask": 2}),
        ([-9, 99, -99], [99, -99, 3], [1, -3, 2], {"begin_mask": 0}),
        ([0, -4], [2, -99], [1, -1], {"begin_mask": 0}),
        ([1, 2, 3, 4], [2, 3, 4, 5], [1, 1, 1, 1], {"shrink_axis_mask": 15}),
    ]:
        case("STRIDED_SLICE", image, i32(begin), i32(end), i32(strides), **masks)
        case("STRIDED_SLICE", image, fed(begin), fed(end), i32(strides), **masks)
    case("STRIDED_SLICE", image, i32([0, 1, 2, 3]), i32([2, 2, 3, 1]), i32([1, 1, 1, 1]), offset=True)
    corners = drawn(30, 2, low=0)
    boxes, scores = Fed(np.hstack([corners, corners + drawn(30, 2, low=1)])), x(30, low=0, high=1)
    for limit in (i32(5), i32(30), fed(12)):
        case("NON_MAX_SUPPRESSION_V4", boxes, scores, limit, f32(0.3), f32(0.2), out=["int32"] * 2)
        results = ["int32", "float32", "int32"]
        for sigma in (0, 0.25):
            case("NON_MAX_SUPPRESSION_V5", boxes, scores, limit, f32(0.3), f32(0.2), f32(sigma), out=results)
    for op in ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"):
        case(op, image, i32([7, 11]), half_pixel_centers=True)
        case(op, x(1, 4, 6, 3, dtype="int8"), fed([8, 12]), align_corners=True, steps=1, kernels="default")


def _rarer_ops():
    image, numbers = x(2, 5, 7, 3), x(4, 6, dtype="int32", low=-900, high=900)
    case("BITWISE_XOR", numbers, x(6, dtype="int32"))
    for op in ("RIGHT_SHIFT", "STABLEHLO_SHIFT_LEFT"):
        case(op, numbers, x(4, 6, dtype="int32", low=0, high=9))
    case("BUCKETIZE", image, out="int32", boundaries=[-2.0, 0.0, 0.5])
    case("MATRIX_DIAG", image)
    case("MATRIX_SET_DIAG", image, x(2, 5, 3))
    case("SEGMENT_SUM", x(5, 3), fed([0, 0, 1, 2, 2]))
    case("SPARSE_TO_DENSE", fed([[0, 1], [2, 3]]), i32([3, 5]), x(2), f32(7), out="float32", dynamic=False)
    case("UNIQUE", fed([4, 1, 4, -2, 1]), out=["int32", "int32"], idx_out_type=2)
    case("UNIQUE", fed([0.5, 1, 0.5], "float32"), out=["float32", "int64"], idx_out_type=4)
    case("REVERSE_SEQUENCE", image, fed([0, 4, 7, 1, 2]), seq_dim=2, batch_dim=1)
    for start in ([0, 1, 2, 1], [-3, 4, 9, 0]):
        case("DYNAMIC_UPDATE_SLICE", image, x(1, 3, 2, 2), fed(start))
    for padding, size in (("SAME", [1, 6, 4, 9, 2]), ("VALID", [1, 7, 5, 9, 2])):
        operands = i32(size), drawn(3, 2, 3, 2, 4), x(1, 3, 4, 3, 4), drawn(2)
        steps = {"stride_d": 2, **sliding(padding, 1, 3, "RELU")}
        case("CONV_3D_TRANSPOSE", *operands, **steps, kernels="optimized")


def _stablehlo():
    image, fixed = x(2, 6, 7, 3), {"dynamic": False}
    for op in ("ADD", "MULTIPLY", "MAXIMUM", "MINIMUM"):
        case(f"STABLEHLO_{op}", image, x(2, 6, 7, 3))
    for dtype in ("int32", "bool"):
        case("STABLEHLO_AND", x(3, 4, dtype=dtype), x(3, 4, dtype=dtype))
    pads = {"edge_padding_low": [0, 2, -1, 0], "edge_padding_high": [1, -3, 2, 0]}
    case("STABLEHLO_PAD", image, f32(9), **pads, interior_padding=[0, 1, 2, 0], **fixed)
    case("DILATE", image, i32([1, 3, 2, 1]), f32(-1), **fixed)
    window = {"dimensions": [1, 3, 2, 1], "strides": [1, 2, 3, 1], "dilations": [1, 2, 1, 1]}
    for number, (op, start) in enumerate(
        [("ADD", 0), ("MULTIPLY", 1), ("MINIMUM", 1.5), ("MAXIMUM", -np.inf)], 1
    ):
        operands = [np.int64(each) for each in window.values()]
        case("REDUCE_WINDOW", image, f32(start), *operands, reduce_function=number, **fixed)
        options = {f"window_{key}": value for key, value in window.items()}
        options |= {"base_dilations": [1, 1, number % 2 + 1, 1], "padding": [0, 0, 1, 2, 0, 1, 0, 0]}
        body = Body(f"STABLEHLO_{op}")
        case("STABLEHLO_REDUCE_WINDOW", image, f32(start), **options, body_subgraph_index=body, **fixed)
    for along, indices in (
        (2, x(4, 5, 2, dtype="int32", low=0, high=9)),
        (0, x(2, 4, 5, dtype="int64", low=0)),
    ):
        slices = {"offset_dims": [0, 3, 4], "collapsed_slice_dims": [1], "slice_sizes": [2, 1, 3, 2]}
        case(
            "STABLEHLO_GATHER",
            image,
            indices,
            **slices,
            start_index_map=[2, 1],
            index_vector_dim=along,
            **fixed,
        )
    for op in (None, "STABLEHLO_ADD", "STABLEHLO_MULTIPLY", "STABLEHLO_MAXIMUM"):
        slices = {"update_window_dims": [0, 2, 3], "inserted_window_dims": [1], "index_vector_dim": 1}
        slices |= {"scatter_dims_to_operand_dims": [2, 1], "update_computation_subgraph_index": Body(op)}
        indices = fed([[0, 1], [1, 1], [6, 5], [3, 6], [2, 0]])
        case("STABLEHLO_SCATTER", image, indices, x(2, 5, 2, 3), **slices, **fixed)


def _lstm_operands(coupled=False, peephole=False, projected=False):
    """For 5 inputs, 4 cells, and 3 outputs if it is projected. Then its states, for a batch of 2."""
    outputs = 3 if projected else 4

    def each_gate(*shape, count=4):
        return [None if coupled and not gate else drawn(*shape, low=-1, high=1) for gate in range(count)]

    weights = [*each_gate(4, 5), *each_gate(4, outputs), *(each_gate(4, count=3) if peephole else [None] * 3)]
    weights += [*each_gate(4), *([drawn(3, 4), drawn(3)] if projected else [None] * 2)]
    return weights, [State((2, outputs)), State((2, 4))], each_gate(4)


def _recurrent():
    fixed = {"dynamic": False}
    for number, form in enumerate(product((False, True), repeat=3)):
        weights, states, gains = _lstm_operands(*form)
        options = {"fused_activation_function": "RELU6" if number == 3 else "TANH", **fixed}
        options |= {"cell_clip": 0.7 * (number % 3), "proj_clip": 1.5 * (number // 4)}
        gains, time_major = gains if number in (1, 2, 7) else [None] * 4, number % 3 == 1
        sequence = x(6, 2, 5) if time_major else x(2, 6, 5)
        case("LSTM", x(2, 5), *weights, *states, *gains, **options)
        case(
            "UNIDIRECTIONAL_SEQUENCE_LSTM",
            sequence,
            *weights,
            *states,
            *gains,
            time_major=time_major,
            **options,
        )
        both = sequence, *weights, *_lstm_operands(*form)[0], *states, *states, *[None] * 9
        is_merged = number in (1, 7)
        merges = {"merge_outputs": is_merged, "count": 2 - is_merged, "time_major": time_major}
        case("BIDIRECTIONAL_SEQUENCE_LSTM", *both, **merges, **options)
    for time_major, activation in ((False, "TANH"), (True, "RELU6")):
        cells = [(drawn(4, 5) / 4, drawn(4, 4) / 8, drawn(4), State((2, 4))) for _ in range(2)]
        options, sequence = {"fused_activation_function": activation, **fixed}, x(2, 2, 5)
        case("RNN", x(2, 5), *cells[0], **options)
        case("UNIDIRECTIONAL_SEQUENCE_RNN", sequence, *cells[0], time_major=time_major, **options)
        merges = {"merge_outputs": time_major, "count": 2 - time_major, "time_major": time_major}
        case("BIDIRECTIONAL_SEQUENCE_RNN", sequence, *cells[0], *cells[1], *[None] * 3, **merges, **options)
    filters = drawn(6, 5), drawn(6, 4), drawn(3), State((2, 24))
    case("SVDF", x(2, 5), *filters, rank=2, fused_activation_function="RELU", **fixed)
    weights = [Stored(drawn(6, 5, dtype="int8"), (0.002, 0)), Stored(drawn(6, 4, dtype="int16"), (3e-5, 0))]
    filters = *weights, Stored(i32([4e7, -9e7, 0]), (6e-9, 0)), State((2, 24), "int16", (2e-4, 0))
    case("SVDF", x(2, 5, dtype="int8"), *filters, rank=2, fused_activation_function="RELU", steps=1, **fixed)


for _dtype in ("float32", *QUANTIZED):
    _layers(_dtype)
for _dtype in ("float32", "int32", "int64", "bool", *QUANTIZED):
    _movement(_dtype)
for _dtype in QUANTIZED:
    _quantized(_dtype)
_float_math()
_integers_and_logic()
_shapes_and_indices()
_rarer_ops()
_stablehlo()
_recurrent()

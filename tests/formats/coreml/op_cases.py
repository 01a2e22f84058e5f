"""MIL programs, each with the same computation in PyTorch. Most are also written as a NeuralNetwork."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tests.formats.coreml.writing import mb, noise
from tests.support.frameworks import torch


@dataclass(frozen=True)
class Case:
    name: str
    write: Callable
    judge: Callable
    inputs: tuple = (noise(2, 4, 7, 9),)
    ios: int | None = None
    as_layers: bool = True
    is_dynamic: bool = False


class _Functional:
    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(torch.nn.functional, name)


F = _Functional()
IMAGE, OTHER, SLOPES = noise(2, 4, 7, 9), noise(4, 1, 9, seed=1), noise(4)
UNIT = np.tanh(IMAGE) * 0.9
POSITIVE = np.abs(IMAGE) + 0.1
WHOLE = np.rint(IMAGE * 3)
KERNEL, BIAS = noise(6, 2, 3, 2), noise(6)
TURNED = noise(4, 3, 3, 4)
PLACES = np.array([3, 0, -1, 2], np.int32)
ALONG = (
    np.random.default_rng(0)
    .permuted(np.broadcast_to(np.arange(9, dtype=np.int32), (2, 4, 7, 9)), axis=3)[..., :5]
    .copy()
)
TUPLES = np.array([[1, 3], [0, 2], [1, 0]], np.int32)


def t(array):
    return torch.from_numpy(np.array(array))


def each_of(name, table, *inputs, **options):
    """Several ops in one program. The table has each op's keywords and its judge."""
    return Case(
        name,
        lambda *x: [
            getattr(mb, op.strip("'"))(**dict(zip("xy", x, strict=False)), **keys)
            for op, (keys, _) in table.items()
        ],
        lambda *x: [
            (getattr(torch, judge) if isinstance(judge, str) else judge)(*x) for _, judge in table.values()
        ],
        inputs or (IMAGE,),
        **options,
    )


def _pools(x):
    options = [
        {"kernel_sizes": [3, 2], "strides": [2, 1], "pad_type": "valid"},
        {"kernel_sizes": [3, 3], "strides": [2, 2], "pad_type": "custom", "pad": [1, 1, 1, 1]},
        {"kernel_sizes": [2, 2], "strides": [2, 2], "pad_type": "valid", "ceil_mode": True},
        {
            "kernel_sizes": [3, 4],
            "strides": [3, 2],
            "pad_type": "custom",
            "pad": [1, 1, 1, 1],
            "ceil_mode": True,
        },
        {
            "kernel_sizes": [2, 2],
            "strides": [2, 2],
            "pad_type": "custom",
            "pad": [1, 1, 1, 1],
            "ceil_mode": True,
        },
    ]
    return [
        result
        for keys in options
        for result in (
            mb.max_pool(x=x, **keys),
            mb.avg_pool(x=x, **keys),
            mb.avg_pool(x=x, exclude_padding_from_average=True, **keys),
        )
    ]


def _pools_in_pytorch(x):
    options = [
        ((3, 2), (2, 1), 0, False),
        (3, 2, 1, False),
        (2, 2, 0, True),
        ((3, 4), (3, 2), 1, True),
        (2, 2, 1, True),
    ]
    return [
        result
        for *window, ceil in options
        for result in (
            F.max_pool2d(x, *window, ceil_mode=ceil),
            *(F.avg_pool2d(x, *window, ceil, counts) for counts in (True, False)),
        )
    ]


def _same(x, kernel, stride, lower=False, value=0):
    totals = [
        max((-(-n // s) - 1) * s + k - n, 0) for n, k, s in zip(x.shape[2:], kernel, stride, strict=True)
    ]
    pairs = [(total // 2, total - total // 2)[:: -1 if lower else 1] for total in totals]
    return F.pad(x, [*pairs[1], *pairs[0]], value=value)


def _scattered(x, updates):
    index = (slice(None), slice(None), slice(None), PLACES)
    results = []
    for change in (lambda a, b: b, torch.add, torch.sub, torch.mul, torch.div, torch.maximum, torch.minimum):
        results.append(x.clone())
        results[-1][index] = change(x[index], updates)
    return results


def _assigned(x, index, values):
    x = x.clone()
    x[index] = values
    return x


_ELEMENTWISE = "abs atan ceil cos cosh erf exp exp2 floor relu round sigmoid sign sin sinh square tanh"
_REDUCTIONS = {
    "reduce_l1_norm": lambda x, *a: x.abs().sum(*a),
    "reduce_l2_norm": lambda x, *a: x.square().sum(*a).sqrt(),
    "reduce_log_sum": lambda x, *a: x.sum(*a).log(),
    "reduce_log_sum_exp": lambda x, *a: x.logsumexp(*a),
    "reduce_max": lambda x, *a: x.amax(*a),
    "reduce_min": lambda x, *a: x.amin(*a),
    "reduce_mean": lambda x, *a: x.mean(*a),
    "reduce_sum": lambda x, *a: x.sum(*a),
    "reduce_prod": lambda x, *a: x.log().sum(*a).exp(),
    "reduce_sum_square": lambda x, *a: x.square().sum(*a),
}
_COMPARISONS = {
    "equal": "eq",
    "not_equal": "ne",
    "less": "lt",
    "less_equal": "le",
    "greater": "gt",
    "greater_equal": "ge",
}
_MODES = ("update", "add", "sub", "mul", "div", "max", "min")
_STATISTICS = {"gamma": SLOPES, "beta": noise(4, seed=1), "epsilon": 1e-3}

CASES = [
    each_of("unary", {op: ({}, op) for op in _ELEMENTWISE.split()} | {"identity": ({}, "clone")}),
    each_of("bounded", {op: ({}, op) for op in ("acos", "asin", "atanh", "tan")}, UNIT),
    each_of(
        "positive",
        {
            "sqrt": ({}, "sqrt"),
            "log": ({}, "log"),
            "rsqrt": ({"epsilon": 0.5}, lambda x: (x + 0.5).rsqrt()),
            "inverse": ({"epsilon": 0.25}, lambda x: 1 / (x + 0.25)),
        },
        POSITIVE,
    ),
    each_of(
        "activations",
        {
            "relu6": ({}, lambda x: F.relu6(x)),
            "clip": ({"alpha": -1.0, "beta": 2.0}, lambda x: x.clamp(-1, 2)),
            "threshold": ({"alpha": -1.0}, lambda x: x.clamp(min=-1)),
            "thresholded_relu": ({"alpha": 2.0}, lambda x: x * (x >= 2)),
            "linear_activation": ({"alpha": 2.0, "beta": -1.0}, lambda x: 2 * x - 1),
            "leaky_relu": ({"alpha": 0.3}, lambda x: F.leaky_relu(x, 0.3)),
            "elu": ({"alpha": 0.7}, lambda x: F.elu(x, 0.7)),
            "clamped_relu": ({"alpha": 0.2, "beta": 3.0}, lambda x: F.leaky_relu(x, 0.2).clamp(max=3)),
            "sigmoid_hard": ({"alpha": 1 / 6, "beta": 0.5}, lambda x: F.hardsigmoid(x)),
            "scaled_tanh": ({"alpha": 2.0, "beta": 0.3}, lambda x: 2 * (0.3 * x).tanh()),
            "prelu": ({"alpha": SLOPES}, lambda x: F.prelu(x, t(SLOPES))),
            "softplus": ({}, lambda x: F.softplus(x)),
            "softsign": ({}, lambda x: F.softsign(x)),
            "softplus_parametric": (
                {"alpha": SLOPES, "beta": SLOPES + 1},
                lambda x: t(SLOPES)[:, None, None] * F.softplus(x * t(SLOPES + 1)[:, None, None]),
            ),
            "silu": ({}, lambda x: F.silu(x)),
            "gelu": ({}, lambda x: F.gelu(x)),
            "gelu'": ({"mode": "TANH_APPROXIMATION"}, lambda x: F.gelu(x, approximate="tanh")),
            "gelu''": ({"mode": "SIGMOID_APPROXIMATION"}, lambda x: x * (1.702 * x).sigmoid()),
            "softmax": ({"axis": 1}, lambda x: x.softmax(1)),
        },
        WHOLE,
    ),
    Case(
        "gates",
        lambda x: [
            mb.mul(
                x=(cut := mb.thresholded_relu(x=x, alpha=alpha)),
                y=mb.sigmoid_hard(x=cut, alpha=1 / 6, beta=0.5),
            )
            for alpha in (-3.0, -1.0)
        ],
        lambda x: [F.hardswish(x), F.hardswish(x) * (x >= -1)],
        (IMAGE * 3,),
    ),
    each_of(
        "binary",
        {op: ({}, op) for op in ("add", "sub", "mul", "maximum", "minimum")}
        | {"real_div": ({}, "div"), "floor_div": ({}, "floor_divide"), "mod": ({}, "remainder")},
        IMAGE,
        OTHER,
    ),
    each_of("power", {"pow": ({}, "pow")}, POSITIVE, OTHER),
    each_of(
        "integers",
        {
            "floor_div": ({}, "floor_divide"),
            "mod": ({}, "remainder"),
            "add": ({}, "add"),
            "maximum": ({}, "maximum"),
        },
        WHOLE.astype(np.int32),
        np.array([-3, 2, 5], np.int32).repeat(3),
    ),
    Case(
        "comparisons",
        lambda x, y: [mb.cast(x=getattr(mb, op)(x=x, y=y), dtype="fp32") for op in _COMPARISONS],
        lambda x, y: [getattr(x, name)(y) for name in _COMPARISONS.values()],
        (WHOLE, np.rint(OTHER)),
    ),
    Case(
        "logic",
        lambda x, y: [
            mb.select(
                cond=mb.logical_not(x=op(x=mb.less(x=x, y=0.0), y=mb.cast(x=y, dtype="bool"))), a=x, b=y
            )
            for op in (mb.logical_and, mb.logical_or, mb.logical_xor)
        ],
        lambda x, y: [
            torch.where(op(x < 0, y), y, x) for op in (torch.logical_and, torch.logical_or, torch.logical_xor)
        ],
        (WHOLE, np.rint(OTHER)),
    ),
    Case("truncation", lambda x: mb.cast(x=x, dtype="int32"), lambda x: x.int(), (IMAGE * 4,)),
    Case(
        "quantized activations",
        lambda x: [
            mb.dequantize(input=mb.quantize(input=x, output_dtype=dtype, **keys), **keys)
            for dtype, keys in (
                ("uint8", {"scale": np.float32(0.01), "zero_point": np.uint8(100)}),
                ("int8", {"scale": np.float32([0.01, 0.02, 0.5, 0.3]), "axis": 1}),
            )
        ],
        lambda x: [
            torch.fake_quantize_per_tensor_affine(x, 0.01, 100, 0, 255),
            torch.fake_quantize_per_channel_affine(
                x, torch.tensor([0.01, 0.02, 0.5, 0.3]), torch.zeros(4).int(), 1, -128, 127
            ),
        ],
        ios=17,
    ),
    *(
        each_of(
            f"reductions over {axes}",
            {
                op: ({"axes": axes, "keep_dims": keeps}, lambda x, f=f, a=(axes, keeps): f(x, *a))
                for op, f in _REDUCTIONS.items()
            },
            POSITIVE[:, :, :3, :4] / 2 + 0.5,
        )
        for axes, keeps in (([2, 3], False), ([-3], True), ([0, 1, 2, 3], False))
    ),
    each_of(
        "orders",
        {
            "reduce_argmax": ({"axis": 1}, lambda x: x.argmax(1)),
            "reduce_argmin": ({"axis": -1, "keep_dims": True}, lambda x: x.argmin(-1, True)),
            "argsort": ({"axis": 2}, lambda x: x.argsort(2, True)),
            "cumsum": (
                {"axis": 2, "reverse": True, "exclusive": True},
                lambda x: x.flip(2).cumsum(2).flip(2) - x,
            ),
        },
    ),
    Case("topk", lambda x: mb.topk(x=x, k=3, axis=2, ascending=True), lambda x: x.topk(3, 2, False)),
    *(
        Case(
            "convolutions" + " of any size" * is_dynamic,
            lambda x: [
                mb.conv(
                    x=x,
                    weight=KERNEL,
                    bias=BIAS,
                    groups=2,
                    strides=[2, 1],
                    pad_type="custom",
                    pad=[1, 0, 2, 1],
                ),
                mb.conv(x=x, weight=KERNEL, groups=2, dilations=[2, 3], pad_type="same"),
                mb.conv(x=x, weight=KERNEL, groups=2, strides=[2, 2], pad_type="same"),
                mb.conv(x=x, weight=KERNEL, groups=2, strides=[3, 2], pad_type="same_lower"),
                mb.conv_transpose(
                    x=x,
                    weight=TURNED,
                    bias=BIAS,
                    groups=2,
                    strides=[2, 3],
                    pad_type="custom",
                    pad=[1, 1, 2, 2],
                ),
                mb.conv_transpose(x=x, weight=TURNED, dilations=[2, 1]),
                mb.conv_transpose(x=x, weight=TURNED, strides=[2, 2], pad_type="same"),
                mb.max_pool(x=x, kernel_sizes=[3, 2], strides=[2, 2], pad_type="same"),
            ],
            lambda x: [
                F.conv2d(F.pad(x, [2, 1, 1, 0]), t(KERNEL), t(BIAS), (2, 1), groups=2),
                F.conv2d(_same(x, (5, 4), (1, 1)), t(KERNEL), dilation=(2, 3), groups=2),
                F.conv2d(_same(x, (3, 2), (2, 2)), t(KERNEL), stride=2, groups=2),
                F.conv2d(_same(x, (3, 2), (3, 2), lower=True), t(KERNEL), stride=(3, 2), groups=2),
                F.conv_transpose2d(x, t(TURNED), t(BIAS), (2, 3), (1, 2), groups=2),
                F.conv_transpose2d(x, t(TURNED), dilation=(2, 1)),
                F.conv_transpose2d(x, t(TURNED), stride=2)[..., :-1, 1:-1],
                F.max_pool2d(_same(x, (3, 2), (2, 2), value=-np.inf), (3, 2), 2),
            ],
            ios=16,
            is_dynamic=is_dynamic,
        )
        for is_dynamic in (False, True)
    ),
    Case(
        "output padding",
        lambda x: mb.conv_transpose(
            x=x, weight=TURNED, strides=[2, 2], pad_type="custom", pad=[1] * 4, output_shape=[2, 3, 14, 18]
        ),
        lambda x: F.conv_transpose2d(x, t(TURNED), None, 2, 1, (1, 0)),
    ),
    Case(
        "signals",
        lambda x: [
            mb.conv(x=x, weight=KERNEL[..., 0], groups=2, strides=[2]),
            mb.conv_transpose(x=x, weight=TURNED[..., 0], strides=[2]),
            mb.avg_pool(x=x, kernel_sizes=[3], strides=[2], pad_type="valid"),
            mb.instance_norm(x=x, **_STATISTICS),
        ],
        lambda x: [
            F.conv1d(x, t(KERNEL[..., 0]), None, 2, groups=2),
            F.conv_transpose1d(x, t(TURNED[..., 0]), None, 2),
            F.avg_pool1d(x, 3, 2),
            F.instance_norm(x, weight=t(SLOPES), bias=t(_STATISTICS["beta"]), eps=1e-3),
        ],
        (IMAGE[:, :, 0],),
    ),
    Case(
        "volumes",
        lambda x: [
            mb.conv(
                x=x,
                weight=noise(3, 2, 2, 3, 3),
                bias=noise(3),
                strides=[1, 2, 1],
                pad_type="custom",
                pad=[1, 1, 0, 0, 2, 2],
            ),
            mb.max_pool(x=x, kernel_sizes=[2, 3, 2], strides=[2, 1, 2], pad_type="valid"),
            mb.avg_pool(x=x, kernel_sizes=[3, 3, 3], pad_type="same", exclude_padding_from_average=True),
        ],
        lambda x: [
            F.conv3d(x, t(noise(3, 2, 2, 3, 3)), t(noise(3)), (1, 2, 1), (1, 0, 2)),
            F.max_pool3d(x, (2, 3, 2), (2, 1, 2)),
            F.avg_pool3d(x, 3, 1, 1, count_include_pad=False),
        ],
        (IMAGE[None],),
    ),
    each_of(
        "responses of signals",
        {"local_response_norm": ({"size": 3, "alpha": 0.5}, lambda x: F.local_response_norm(x, 3, 0.5))},
        IMAGE[:, :, 0],
        as_layers=False,
    ),
    Case("pools", _pools, _pools_in_pytorch),
    Case("pools of any size", _pools, _pools_in_pytorch, is_dynamic=True),
    each_of(
        "l2 pool",
        {
            "l2_pool": (
                {"kernel_sizes": [2, 3], "strides": [2, 2], "pad_type": "valid"},
                lambda x: F.lp_pool2d(x, 2, (2, 3), 2),
            )
        },
    ),
    Case(
        "products",
        lambda x, y: [
            mb.linear(x=mb.reshape(x=x, shape=[-1, 9]), weight=noise(6, 9), bias=BIAS),
            mb.linear(x=mb.reshape(x=x, shape=[8, 7, 9]), weight=noise(6, 9), bias=BIAS),
            mb.matmul(x=x, y=y, transpose_y=True),
            mb.matmul(x=x, y=x, transpose_x=True),
            mb.matmul(x=x, y=noise(9, 5)),
        ],
        lambda x, y: [
            *(F.linear(x.reshape(shape), t(noise(6, 9)), t(BIAS)) for shape in ([-1, 9], [8, 7, 9])),
            x @ y.mT,
            x.mT @ x,
            x @ t(noise(9, 5)),
        ],
        (IMAGE, OTHER),
    ),
    Case(
        "einsum",
        lambda x, y: mb.einsum(values=(x, y), equation="nchw,nwhu->nchu"),
        lambda x, y: torch.einsum("nchw,nwhu->nchu", x, y),
        (IMAGE, noise(2, 9, 7, 3)),
    ),
    Case(
        "attention",
        lambda x, y: [
            mb.scaled_dot_product_attention(query=x, key=y, value=y, attn_mask=mask)
            for mask in (None, noise(7, 5), np.tri(7, 5, dtype=bool))
        ],
        lambda x, y: [
            F.scaled_dot_product_attention(x, y, y, mask)
            for mask in (None, t(noise(7, 5)), t(np.tri(7, 5, dtype=bool)))
        ],
        (IMAGE, noise(2, 4, 5, 9)),
        ios=18,
    ),
    each_of(
        "normalizations",
        {
            "batch_norm": (
                {"mean": noise(4, seed=2), "variance": SLOPES**2, **_STATISTICS},
                lambda x: F.batch_norm(
                    x, t(noise(4, seed=2)), t(SLOPES**2), t(SLOPES), t(_STATISTICS["beta"]), eps=1e-3
                ),
            ),
            "instance_norm": ({}, lambda x: F.instance_norm(x)),
            "layer_norm": (
                {"axes": [2, 3], "gamma": noise(7, 9)},
                lambda x: F.layer_norm(x, (7, 9), t(noise(7, 9))),
            ),
            "layer_norm'": (
                {"axes": [1], **_STATISTICS},
                lambda x: F.layer_norm(x.movedim(1, 3), [4], t(SLOPES), t(_STATISTICS["beta"]), 1e-3).movedim(
                    3, 1
                ),
            ),
            "l2_norm": ({}, lambda x: F.normalize(x.flatten(1)).reshape(x.shape)),
            "local_response_norm": (
                {"size": 3, "alpha": 0.5, "k": 2.0},
                lambda x: F.local_response_norm(x, 3, 0.5, k=2),
            ),
        },
    ),
    each_of(
        "layer norm of any size",
        {"layer_norm": ({"axes": [2, 3]}, lambda x: F.layer_norm(x, x.shape[2:]))},
        is_dynamic=True,
        as_layers=False,
    ),
    *(
        each_of(
            "movements" + " of any size" * is_dynamic,
            {
                "reshape": ({"shape": [0, 2, -1, 0]}, lambda x: x.reshape(2, 2, -1, x.shape[3])),
                "flatten2d": ({"axis": 2}, lambda x: x.reshape(8, -1)),
                "expand_dims": ({"axes": [-2]}, lambda x: x[..., None, :]),
                "transpose": ({"perm": [0, -1, 1, 2]}, lambda x: x.permute(0, 3, 1, 2)),
                "reverse": ({"axes": [1, -1]}, lambda x: x.flip(1, 3)),
                "tile": ({"reps": [1, 2, 1, 3]}, lambda x: x.repeat(1, 2, 1, 3)),
                "slice_by_index": (
                    {
                        "begin": [1, 3, 9, -2],
                        "end": [0, 0, -1, 0],
                        "stride": [1, -2, 2, 1],
                        "begin_mask": [False, False, True, False],
                        "end_mask": [False, True, False, True],
                        "squeeze_mask": [True, False, False, False],
                    },
                    lambda x: x[1].flip(0)[::2, :-1:2, -2:],
                ),
                "slice_by_index'": (
                    {"begin": [0, 1, 0, 0], "end": [2, 3, 0, 0], "end_mask": [False, False, True, True]},
                    lambda x: x[:, 1:3],
                ),
                "slice_by_size": (
                    {"begin": [0, 1, 2, 1], "size": [-1, 2, 3, -1]},
                    lambda x: x[:, 1:3, 2:5, 1:],
                ),
                "pad": (
                    {"pad": [1, 0, 0, 0, 2, 3], "constant_val": 2.0},
                    lambda x: F.pad(x, [2, 3, 0, 0, 1, 0], value=2),
                ),
                "pad'": (
                    {"pad": [1, 2, 3, 0], "mode": "reflect"},
                    lambda x: F.pad(x, [3, 0, 1, 2], "reflect"),
                ),
                "pad''": (
                    {"pad": [1, 2, 3, 0], "mode": "replicate"},
                    lambda x: F.pad(x, [3, 0, 1, 2], "replicate"),
                ),
                "crop": ({"crop_height": [1, 0], "crop_width": [2, 3]}, lambda x: x[..., 1:, 2:-3]),
                "pixel_shuffle": ({"upscale_factor": 2}, lambda x: F.pixel_shuffle(x, 2)),
                "band_part": ({"lower": 1, "upper": 2}, lambda x: x.triu(-1).tril(2)),
                "shape": ({}, lambda x: torch.tensor(x.shape)),
            },
            is_dynamic=is_dynamic,
        )
        for is_dynamic in (False, True)
    ),
    each_of(
        "blocks",
        {
            "depth_to_space": ({"block_size": 2}, lambda x: F.pixel_shuffle(F.channel_shuffle(x, 4), 2)),
            "space_to_depth": ({"block_size": 2}, lambda x: F.channel_shuffle(F.pixel_unshuffle(x, 2), 8)),
            "squeeze": ({}, lambda x: x[0]),
        },
        noise(1, 8, 4, 6),
    ),
    Case(
        "after another tensor",
        lambda x, y: [
            mb.pixel_unshuffle(x=x, downscale_factor=np.uint32(3)),
            mb.fill_like(ref_tensor=y, value=2.5),
            mb.reshape_like(x=x, ref_tensors=(y, x), begins=(0, 1), ends=(2, 0), end_masks=(False, True)),
        ],
        lambda x, y: [F.pixel_unshuffle(x, 3), torch.full_like(y, 2.5), x.reshape(2, 3, 2, 6, 9)],
        (noise(6, 2, 6, 9), noise(2, 3, 4)),
        ios=16,
        as_layers=False,
    ),
    Case(
        "through the batch",
        lambda x: [
            (parts := mb.space_to_batch(x=x, block_shape=[2, 3], paddings=[[1, 0], [1, 2]])),
            mb.batch_to_space(x=parts, block_shape=[2, 3], crops=[[1, 0], [1, 2]]),
        ],
        lambda x: [
            torch.cat([F.pad(x, [1, 2, 1, 0])[..., i::2, j::3] for i in range(2) for j in range(3)]),
            x,
        ],
        as_layers=False,
    ),
    Case(
        "joins",
        lambda x, y: [
            mb.concat(values=[x, y], axis=1),
            mb.concat(values=[x, y], axis=-2, interleave=True),
            mb.stack(values=[x, y], axis=-1),
            *mb.split(x=x, num_splits=3, axis=3),
            *mb.split(x=x, split_sizes=[1, 3], axis=1),
        ],
        lambda x, y: [
            torch.cat([x, y], 1),
            torch.stack([x, y], 3).flatten(2, 3),
            torch.stack([x, y], -1),
            *x.split(3, 3),
            *x.split([1, 3], 1),
        ],
        (IMAGE, WHOLE),
    ),
    Case(
        "sizes as values",
        lambda x: [
            mb.fill(shape=(shape := mb.shape(x=x)), value=1.5),
            mb.range_1d(
                start=1, end=mb.slice_by_index(x=shape, begin=[3], end=[0], squeeze_mask=[True]), step=2
            ),
            mb.reshape(x=x, shape=mb.gather(x=shape, indices=[3, 1, 0, 2])),
            mb.slice_by_index(x=x, begin=[0, 0, 1, 1], end=mb.floor_div(x=shape, y=[1, 1, 2, 2])),
        ],
        lambda x: [
            torch.full_like(x, 1.5),
            torch.arange(1, x.shape[3], 2),
            x.reshape(x.shape[3], 4, 2, -1),
            x[..., 1 : x.shape[2] // 2, 1 : x.shape[3] // 2],
        ],
        is_dynamic=True,
    ),
    Case(
        "gathers",
        lambda x: [
            mb.gather(x=x, indices=PLACES, axis=2),
            mb.gather(x=x, indices=[2], axis=-1),
            mb.gather_along_axis(x=x, indices=ALONG, axis=3),
            mb.gather_nd(x=x, indices=TUPLES),
        ],
        lambda x: [x[:, :, PLACES], x[..., 2:3], x.gather(3, t(ALONG).long()), x[TUPLES[:, 0], TUPLES[:, 1]]],
    ),
    Case(
        "gathers in batches",
        lambda x: mb.gather(x=x, indices=TUPLES[:2], axis=2, batch_dims=1),
        lambda x: torch.stack([image[:, rows] for image, rows in zip(x, TUPLES, strict=False)]),
        ios=17,
    ),
    Case(
        "scatters",
        lambda x, y: [mb.scatter(data=x, indices=PLACES, updates=y, axis=3, mode=mode) for mode in _MODES],
        _scattered,
        (IMAGE, noise(2, 4, 7, 4)),
    ),
    Case(
        "further scatters",
        lambda x: [
            mb.scatter_along_axis(data=x, indices=ALONG, updates=noise(2, 4, 7, 5), axis=3),
            mb.scatter_nd(data=x, indices=TUPLES, updates=noise(3, 7, 9), mode="update"),
        ],
        lambda x: [
            x.scatter_add(3, t(ALONG).long(), t(noise(2, 4, 7, 5))),
            _assigned(x, tuple(TUPLES.T), t(noise(3, 7, 9))),
        ],
    ),
    Case(
        "slice update",
        lambda x: mb.slice_update(
            x=x, update=noise(2, 2, 3, 9), begin=[0, 1, 1, 0], end=[2, 3, 7, 9], stride=[1, 1, 2, 1]
        ),
        lambda x: _assigned(x, np.s_[:, 1:3, 1::2], t(noise(2, 2, 3, 9))),
        ios=18,
    ),
    Case(
        "labels",
        lambda x: [
            mb.one_hot(indices=x, one_hot_vector_size=4, axis=1, on_value=2.0, off_value=-1.0),
            mb.non_zero(x=x),
        ],
        lambda x: [F.one_hot(x.long(), 4).movedim(2, 1) * 3 - 1, x.nonzero()],
        (TUPLES,),
    ),
]

"""Layers that coremltools' converter never writes, each with the same computation in PyTorch."""

import numpy as np

from tests.formats.coreml.op_cases import BIAS, IMAGE, KERNEL, OTHER, POSITIVE, SLOPES, TURNED, F, t
from tests.formats.coreml.writing import network, noise
from tests.support.frameworks import torch

PLANES, BLOB = IMAGE[0], IMAGE[:, None]


def layer(kind, judge, *inputs, rank5=False, outputs=1, **keys):
    """Its name, a function that writes the model, the inputs and the judge."""
    inputs = inputs or (PLANES,)
    names = [f"out{index or ''}" for index in range(outputs)]

    def write(builder):
        add = getattr(builder, f"add_{kind}")
        takes = add.__code__.co_varnames[: add.__code__.co_argcount]
        ports = {
            "input_name": "x",
            "input_names": list("xyz"[: len(inputs)]),
            "output_name": "out",
            "output_names": names,
        }
        if kind == "range_static":
            del ports["input_names"]
        add(name="layer", **{key: value for key, value in ports.items() if key in takes} | keys)

    words = ",".join(value for value in keys.values() if isinstance(value, str))
    return f"{kind}({words})", lambda: network(write, [x.shape for x in inputs], names, rank5), inputs, judge


def old(kind, judge, *inputs, **keys):
    return layer(kind, judge, *inputs, rank5=True, **keys)


def _by_channel(values):
    return t(values)[:, None, None]


_CONVOLUTION = {
    "height": 3,
    "stride_height": 2,
    "stride_width": 2,
    "has_bias": True,
    "b": BIAS,
    "groups": 2,
    "output_channels": 6,
}
_POOL = {"height": 3, "width": 2, "stride_height": 2, "stride_width": 2}
_REDUCTIONS = {
    "sum": lambda x: x.sum(1, True),
    "avg": lambda x: x.mean(1, True),
    "prod": lambda x: x.prod(1, True),
    "logsum": lambda x: (x + 1e-6).log().sum(1, True),
    "sumsquare": lambda x: x.square().sum(1, True),
    "L1": lambda x: x.abs().sum(1, True),
    "L2": lambda x: x.square().sum(1, True).sqrt(),
    "max": lambda x: x.amax(1, True),
    "min": lambda x: x.amin(1, True),
    "argmax": lambda x: x.argmax(1, True),
}
_JOINS = {
    "ADD": lambda x, y: x + y,
    "MULTIPLY": lambda x, y: x * y,
    "AVE": lambda x, y: (x + y) / 2,
    "MAX": lambda x, y: x.maximum(y),
    "MIN": lambda x, y: x.minimum(y),
    "CONCAT": lambda x, y: torch.cat([x, y]),
    "SEQUENCE_CONCAT": lambda x, y: torch.stack([x, y])[:, None],
}
CASES = [
    old(
        "convolution",
        lambda x: F.conv2d(F.pad(x, [1, 0, 1, 1]), t(KERNEL), t(BIAS), 2, groups=2),
        W=KERNEL.transpose(2, 3, 1, 0),
        **_CONVOLUTION | {"kernel_channels": 2, "width": 2, "border_mode": "same"},
        same_padding_asymmetry_mode="TOP_LEFT_HEAVY",
    ),
    old(
        "convolution",
        lambda x: F.conv_transpose2d(x, t(TURNED), t(BIAS), 2, groups=2)[:, :-1, 1:-1],
        W=TURNED.transpose(2, 3, 0, 1),
        **_CONVOLUTION | {"kernel_channels": 4, "width": 4, "border_mode": "same"},
        is_deconv=True,
    ),
    layer(
        "convolution",
        lambda x: F.conv2d(x.flatten(0, 1), t(KERNEL), t(BIAS), 2, groups=2).unflatten(0, (2, 3)),
        noise(2, 3, 4, 7, 9),
        W=KERNEL.transpose(2, 3, 1, 0),
        **_CONVOLUTION | {"kernel_channels": 2, "width": 2, "border_mode": "valid"},
    ),
    *(
        old("pooling", judge, layer_type=kind, padding_type="VALID", is_global=True, **_POOL)
        for kind, judge in (
            ("MAX", lambda x: x.amax((1, 2), True)),
            ("AVERAGE", lambda x: x.mean((1, 2), True)),
            ("L2", lambda x: x.norm(2, (1, 2), True)),
        )
    ),
    layer("global_pooling3d", lambda x: x.mean((2, 3, 4), True), BLOB, pooling_type="AVERAGE"),
    old(
        "inner_product",
        lambda x: F.linear(x.flatten(), t(noise(6, 252)), t(BIAS))[:, None, None],
        W=noise(6, 252),
        b=BIAS,
        input_channels=252,
        output_channels=6,
        has_bias=True,
    ),
    layer(
        "embedding_nd",
        lambda x: t(noise(6, 5)).T[x[:, 0].long()] + t(BIAS),
        np.float32([[4], [0], [2]]),
        vocab_size=5,
        embedding_size=6,
        W=noise(6, 5),
        b=BIAS,
    ),
    old("mvn", lambda x: F.layer_norm(x, x.shape), across_channels=True),
    old("mvn", lambda x: x - x.mean((1, 2), True), across_channels=False, normalize_variance=False),
    layer(
        "layer_normalization",
        lambda x: F.layer_norm(x, [9], t(noise(9)), t(-noise(9))),
        normalized_shape=[9],
        gamma=noise(9),
        beta=-noise(9),
    ),
    old("softmax", lambda x: x.softmax(0)),
    old("activation", lambda x: F.prelu(x[None], t(SLOPES))[0], non_linearity="PRELU", params=SLOPES),
    old("activation", lambda x: F.leaky_relu(x, 0.25), non_linearity="PRELU", params=np.float32([0.25])),
    old("unary", lambda x: (2 * x + 1) ** 1.5, POSITIVE[0], mode="power", alpha=1.5, scale=2, shift=1),
    old(
        "scale",
        lambda x: x * _by_channel(SLOPES) + t(noise(1, 7, 9)),
        W=SLOPES,
        b=noise(1, 7, 9),
        has_bias=True,
        shape_scale=[4],
        shape_bias=[1, 7, 9],
    ),
    old("bias", lambda x: x + _by_channel(SLOPES), b=SLOPES, shape_bias=[4]),
    *(old("elementwise", judge, PLANES, IMAGE[1], mode=mode) for mode, judge in _JOINS.items()),
    *(
        old("elementwise", judge, noise(5, 1, 1), noise(5, 1, 1, seed=1), mode=mode)
        for mode, judge in (
            ("DOT", lambda x, y: (x * y).sum(0, True)),
            ("COS", lambda x, y: F.cosine_similarity(x, y, 0)[None]),
        )
    ),
    *(old("reduce", judge, POSITIVE[0], axis="H", mode=mode) for mode, judge in _REDUCTIONS.items()),
    old("reduce", lambda x: x.sum().reshape(1, 1, 1), axis="CHW", mode="sum"),
    old("flatten", lambda x: x.reshape(-1, 1, 1), mode=0),
    old("flatten", lambda x: x.permute(1, 2, 0).reshape(-1, 1, 1), mode=1),
    old(
        "reshape",
        lambda x: x.permute(1, 2, 0).reshape(14, 3, 6).permute(2, 0, 1),
        target_shape=(6, 14, 3),
        mode=1,
    ),
    old("reshape", lambda x: x.reshape(2, 1, 3, 7, 6), target_shape=(2, 3, 7, 6), mode=0),
    old("permute", lambda x: x.permute(2, 0, 1), dim=(0, 3, 1, 2)),
    old("permute", lambda x: x.permute(2, 0, 1)[:, None, :, :, None], dim=(3, 1, 2, 0)),
    old("split", lambda x: x.split(2), outputs=2),
    old("slice", lambda x: x[:, 1:-1:2], axis="height", start_index=1, end_index=-1, stride=2),
    old("sequence_repeat", lambda x: x.expand(3, 1, 4, 7, 9), nrep=3),
    old(
        "crop",
        lambda x, y: x[:, 1:4, 2:7],
        PLANES,
        noise(4, 3, 5),
        left=0,
        right=0,
        top=0,
        bottom=0,
        offset=[1, 2],
    ),
    old("load_constant", lambda x: t(noise(2, 3, 4)), constant_value=noise(2, 3, 4), shape=(2, 3, 4)),
    old(
        "upsample",
        lambda x: F.interpolate(x[None], scale_factor=(2, 3))[0],
        scaling_factor_h=2,
        scaling_factor_w=3,
    ),
    *(layer(name, getattr(np, f"arc{name[1:]}"), POSITIVE + 1) for name in ("asinh", "acosh")),
    layer("tanh", np.tanh),
    layer("softmax_nd", lambda x: x.softmax(1), axis=-2),
    layer("tile", lambda x: x.tile(2, 3), reps=[2, 3]),
    layer("split_nd", lambda x: x.tensor_split(3, 1), outputs=3, axis=1, num_splits=3),
    layer("copy", lambda x: x),
    layer("clip", lambda x: x.clamp(-0.5, 1), min_value=-0.5, max_value=1),
    layer("lower_triangular", lambda x: x.tril(-1), k=-1),
    layer("upper_triangular", lambda x: x.triu(2), k=2),
    layer("fill_like", lambda x: torch.full_like(x, 2), value=2.0),
    layer("fill_static", lambda x: torch.full((2, 3), 2), output_shape=(2, 3), value=2.0),
    layer("range_static", lambda x: torch.arange(1, 6, 1.5), start=1, end=6, step=1.5),
    layer("broadcast_to_like", lambda x, y: x.expand_as(y), OTHER, IMAGE),
    layer("broadcast_to_static", lambda x: x.expand(2, 4, 3, 9), OTHER, output_shape=(2, 4, 3, 9)),
    layer("broadcast_to_dynamic", lambda x, y: x.expand(4, 3, 9), OTHER, np.float32([4, 3, 9])),
    layer("reshape_like", lambda x, y: x.reshape(y.shape), OTHER, noise(6, 6)),
    layer("rank_preserving_reshape", lambda x: x.reshape(4, 3, 21), output_shape=(0, 3, -1)),
    layer("squeeze", lambda x: x.squeeze(), OTHER, squeeze_all=True),
    layer("slice_by_size", lambda x, y: x[:, 2:5], PLANES, np.float32([2]), axis=1, size=3),
    layer(
        "constant_pad",
        lambda x: F.pad(x, [0, 2, 3, 0], value=1),
        value=1.0,
        pad_to_given_output_size_mode=True,
        pad_amounts=[0, 2, 10, 0, 0, 11],
    ),
    layer("constant_pad", lambda x, y: F.pad(x, [0, 2, 3, 0]), PLANES, np.float32([0, 0, 3, 0, 0, 2])),
]

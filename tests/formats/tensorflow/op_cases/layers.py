"""Convolutions, pools and normalizations."""

from tests.formats.tensorflow.op_cases.table import (
    BOTH,
    COMMON,
    FLOATS,
    NO_DOUBLES,
    PADDINGS,
    case,
    each,
    grid,
    raw,
    weights,
)
from tests.formats.tensorflow.op_trials import Setting, fixed, ordered, real, tame, wild
from tests.support.frameworks import tf

STEPS = [[1, 1, 1, 1], [1, 2, 3, 1], [1, 4, 4, 1]]
EXPLICIT = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 1, 0, 1, 2, 0, 0]}
DILATED = grid(strides=STEPS[:1], padding=PADDINGS, dilations=[[1, 2, 2, 1], [1, 1, 2, 1]])
WINDOWS = [*grid(strides=STEPS, padding=PADDINGS), *DILATED, {"strides": STEPS[1], **EXPLICIT}]
each("Conv2D", NO_DOUBLES, real("dhw3"), Setting(real("2334")), over=WINDOWS, rounds=True)
each("Conv2D", "float32", real("dhw6"), Setting(real("3234")), over=WINDOWS[:4], note="groups", rounds=True)
each(
    "Conv2D",
    "float32",
    real("d3hw"),
    Setting(real("2334")),
    over=grid(strides=[[1, 1, 2, 3]], padding=PADDINGS, data_format=["NCHW"]),
    note="channels first",
    by_xla=True,
    rounds=True,
)
each(
    "DepthwiseConv2dNative",
    NO_DOUBLES,
    real("dhw3"),
    Setting(real("2332")),
    over=[*grid(strides=STEPS[::2], padding=PADDINGS), {"strides": STEPS[0], **EXPLICIT}],
    rounds=True,
)
each(
    "DepthwiseConv2dNative",
    "float32",
    real("dhw3"),
    Setting(real("2332")),
    over=DILATED,
    note="dilated",
    by_xla=True,
    rounds=True,
)
each(
    "Conv3D",
    "float32",
    real("dhiw2"),
    Setting(real("23123")),
    over=grid(strides=[[1] * 5, [1, 2, 4, 2, 1]], padding=PADDINGS),
    rounds=True,
)


def _undone(x, kernel, forward, backward, settings):
    """The transpose of each convolution, back to the shape of x."""
    shape = x.shape.as_list() if x.shape.is_fully_defined() else tf.shape(x)
    results = [raw(backward, shape, kernel, raw(forward, x, kernel, **each), **each) for each in settings]
    return [
        tf.nn.bias_add(y, weights(3), each.get("data_format", "NHWC").replace("D", ""))
        for y, each in zip(results, settings, strict=True)
    ]


for note, shape, settings in [
    ("strides", "dhw3", WINDOWS[:6]),
    ("dilated", "dhw3", DILATED),
    ("explicit", "dhw3", WINDOWS[-1:]),
    ("channels first", "d3hw", grid(strides=[[1, 1, 2, 3]], padding=PADDINGS, data_format=["NCHW"])),
]:
    case(
        f"Conv2DBackpropInput: {note}",
        "float32",
        lambda x, k, s=settings: _undone(x, k, "Conv2D", "Conv2DBackpropInput", s),
        real(shape),
        Setting(real("2334")),
        rounds=True,
        by_xla=note in ("dilated", "channels first"),
    )
case(
    "Conv3DBackpropInputV2",
    "float32",
    lambda x, k: _undone(
        x, k, "Conv3D", "Conv3DBackpropInputV2", grid(strides=[[1, 2, 4, 2, 1]], padding=PADDINGS)
    ),
    real("dhiw3"),
    Setting(real("23132")),
    rounds=True,
)
POOLS = grid(ksize=[[1, 2, 3, 1], [1, 1, 1, 1], [1, 5, 4, 1]], strides=STEPS, padding=PADDINGS)
each("MaxPool", f"{FLOATS} int32 uint8", tame("ahwd"), over=POOLS)
each(
    "MaxPool",
    "float32",
    tame("dhwe"),
    over=[{"ksize": [1, 3, 3, 1], "strides": STEPS[1], **EXPLICIT}],
    note="explicit",
)
each(
    "MaxPool",
    "float32",
    tame("dhw6"),
    over=grid(ksize=[[1, 1, 1, 3]], strides=[[1, 1, 1, 3]], padding=["VALID"]),
    note="channels",
)
each("MaxPool", "int32", wild("dhwe"), over=POOLS[:1], note="extremes")
each(
    "MaxPoolV2",
    "float32",
    tame("dhwe"),
    fixed([1, 3, 2, 1]),
    fixed([1, 2, 3, 1]),
    over=grid(padding=PADDINGS),
)
each("AvgPool", NO_DOUBLES, real("ahwd"), over=POOLS, rounds=True)
each(
    "MaxPool AvgPool",
    "float32",
    real("dehw"),
    over=grid(ksize=[[1, 1, 2, 3]], strides=[[1, 1, 3, 2]], padding=PADDINGS, data_format=["NCHW"]),
    note="channels first",
    by_xla=True,
    rounds=True,
)
each(
    "MaxPool AvgPool",
    "float32",
    real("def2"),
    over=grid(ksize=[[1, 3, 4, 1]], strides=STEPS[:2], padding=["SAME"]),
    note="small images",
    rounds=True,
)
each(
    "MaxPool3D AvgPool3D",
    "float32",
    real("dhiwe"),
    over=grid(ksize=[[1, 2, 3, 1, 1]], strides=[[1, 3, 2, 2, 1]], padding=PADDINGS),
    rounds=True,
)
each(
    "MaxPoolWithArgmax",
    "float32",
    tame("dhwe"),
    over=grid(ksize=[[1, 2, 3, 1]], strides=STEPS[:2], padding=PADDINGS, include_batch_in_index=BOTH),
)
each("BiasAdd", COMMON, tame("ad3d"), tame("d"), over=grid(data_format=["NHWC", "NCHW"]))
each("BiasAddV1", "float32", tame("a3"), Setting(tame("3")))
STATISTICS = [Setting(real("3")) for _ in range(3)] + [Setting(real("3", 0, 2))]
for op in ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"):
    for training, factor in [(False, 1.0), (True, 1.0), (True, 0.25)]:
        settings = grid(
            is_training=[training],
            exponential_avg_factor=[factor],
            epsilon=[1e-4, 0.1],
            data_format=["NHWC", "NCHW"],
        )
        case(
            f"{op}: {training} {factor}",
            "float32",
            lambda *x, op=op, s=settings: [raw(op, *x, **each)[0] for each in s],
            real("d3h3"),
            *STATISTICS,
            rounds=True,
        )
each(
    "LRN",
    "float32 float16",
    real("adeh", -3, 3),
    over=[{}, *grid(depth_radius=[0, 2], bias=[0.5], alpha=[0.3], beta=[0.75, 1.0])],
    rounds=True,
)
PATCHES = grid(ksizes=[[1, 2, 3, 1]], strides=STEPS[:2], rates=[STEPS[0], [1, 2, 2, 1]], padding=PADDINGS)
each("ExtractImagePatches", "float32 int32", wild("a763"), over=PATCHES)
each(
    "Conv3D",
    "float32",
    real("dhiw2"),
    Setting(real("23123")),
    over=grid(strides=[[1] * 5], padding=PADDINGS, dilations=[[1, 3, 1, 2, 1], [1, 2, 2, 1, 1]]),
    note="dilated",
    rounds=True,
    by_xla=True,
)
each(
    "Conv3D",
    "float32",
    real("d2hiw"),
    Setting(real("23123")),
    over=grid(strides=[[1, 1, 2, 1, 3]], padding=PADDINGS, data_format=["NCDHW"]),
    note="channels first",
    rounds=True,
    by_xla=True,
)
each(
    "DepthwiseConv2dNative",
    "float32",
    real("d3hw"),
    Setting(real("2332")),
    over=grid(strides=[[1, 1, 2, 2]], padding=PADDINGS, data_format=["NCHW"]),
    note="channels first",
    rounds=True,
    by_xla=True,
)
each(
    "Conv2D",
    "float32",
    real("d3hw"),
    Setting(real("2334")),
    over=[
        {
            "strides": STEPS[0],
            "data_format": "NCHW",
            "dilations": [1, 1, 2, 1],
            "padding": "EXPLICIT",
            "explicit_paddings": [0, 0, 0, 0, 1, 0, 1, 2],
        }
    ],
    note="explicit, channels first",
    rounds=True,
    by_xla=True,
)
each(
    "Conv2D",
    "float32",
    real("aef3"),
    Setting(real("4434")),
    over=grid(strides=STEPS[:2], padding=["SAME"]),
    note="small images",
    rounds=True,
)
each("MaxPool", "float32", ordered("dhwe"), over=POOLS[:2], note="infinities")
for form, shape in [("NDHWC", "dh2w3"), ("NCDHW", "d3h2w")]:
    case(
        f"FusedBatchNormV3: {form}",
        "float32",
        lambda *x, f=form: [raw("FusedBatchNormV3", *x, is_training=t, data_format=f)[0] for t in BOTH],
        real(shape),
        *STATISTICS,
        rounds=True,
    )

"""Ops that lay elements out anew."""

from tests.formats.tensorflow.op_cases.table import ANY, COMMON, NUMBERS, case, each, grid, raw
from tests.formats.tensorflow.op_trials import Drawn, Setting, fixed, given, tame, whole, wild
from tests.support.frameworks import tf

case("ShapeN", ANY, lambda *x: tf.shape_n(x, tf.int64), tame("abc"), tame("h"))
each("Shape Size", ANY, tame("abc"), over=grid(out_type=["int32", "int64"]))
case("Rank", "float32", lambda x: raw("Rank", tf.squeeze(x)), tame("abc"))
case(
    "Reshape",
    ANY,
    lambda x: [tf.reshape(x, shape) for shape in ([-1], tf.reverse(tf.shape(x), [0]), [-1, 2, 1])],
    wild("ab2"),
)
case(
    "Reshape: flattened",
    "float32",
    lambda x, y: [tf.reshape(x, [tf.shape(z)[0], -1]) for z in (x, y)],
    tame("ade"),
    tame("d"),
)
each("Squeeze", "float32", tame("1a1b"), over=grid(axis=[[], [0], [-2, 0]]))
each("ExpandDims", ANY, wild("ab"), Setting(whole("", -3, 2)))
case("Transpose", ANY, lambda x: [tf.transpose(x), tf.transpose(x, [1, 2, 0])], wild("abc"))
case("ConcatV2", ANY, lambda x, y: [tf.concat([x, y, x], -1), tf.concat([x, x], 0)], wild("ab"), wild("ac"))
case("Concat", "float32", lambda x, y: raw("Concat", 1, [x, y]), wild("ab"), wild("ac"))
case("Pack", ANY, lambda x, y: [tf.stack([x, y], axis) for axis in (0, -1, -2)], wild("ab"), wild("ab"))
case("Unpack", ANY, lambda x: [tf.unstack(x, axis=axis) for axis in (1, -1)], wild("a3b1"))
case(
    "Split",
    ANY,
    lambda x: [tf.split(x, 3, -1), tf.split(x, 1), tf.split(tf.concat([x, x], 0), 2)],
    wild("ab6"),
)
case("SplitV", ANY, lambda x, sizes: tf.split(x, sizes, -1), wild("ah"), given([2, -1, 0, 1]))
each("Tile", f"{NUMBERS} bool", wild("ab"), Setting(whole("2", 0, 3)))
each("Fill", ANY, Setting(whole("2", 0, 3)), wild(""))
case("BroadcastTo", ANY, lambda x, y: tf.broadcast_to(x, tf.shape(y)), wild("b1"), tame("abc"))
each("Range", "int32 int64", tame(""), tame(""), Drawn("", lambda rng, *_: rng.choice([1, 2, -1, -3])))
case(
    "Range: fractions",
    "float32 float64",
    lambda x, n: [tf.range(x, x + n, step) for step in (0.1, 0.3, 1 / 3, 0.001)],
    tame(""),
    whole("", 0, 9, None),
    rounds=True,
)
case(
    "Range: linspace",
    "float32",
    lambda x, y, n: tf.linspace(x, y, n),
    tame("2"),
    tame("2"),
    whole("", 1, 7),
    rounds=True,
)
each("Slice", ANY, wild("hi"), Setting(whole("2", 0, 3)), Setting(whole("2", -1, 2)))
each(
    "StridedSlice",
    "float32",
    tame("abc"),
    Setting(whole("2", -7, 7)),
    Setting(whole("2", -7, 7)),
    given([-1, 2]),
    over=grid(begin_mask=[0, 1], end_mask=[0, 3]),
)
case(
    "StridedSlice: axes",
    ANY,
    lambda x: [x[..., -1], x[None, 1:, ::-2], x[:, -9::-1, None], x[5:1]],
    wild("abh"),
)
case("ReverseV2", ANY, lambda x: [tf.reverse(x, axes) for axes in ([0], [-1, 1])], wild("abc"))
each("ReverseSequence", ANY, wild("dhd"), whole("d", 0, 5), over=[{"seq_dim": 1}])
each(
    "ReverseSequence",
    "float32",
    wild("hdd"),
    whole("d", 0, 5),
    over=grid(seq_dim=[0], batch_dim=[1]),
    note="axes",
)
each("Roll", ANY, wild("abc"), Setting(whole("3", -9, 9)), fixed([0, -1, 0]))
each("Roll", "float32", wild("ab"), Setting(whole("", -9, 9)), fixed(-1), note="one axis")
each("Pad", f"{NUMBERS} bool", wild("ab"), Setting(whole("22", 0, 2)))
each("PadV2", ANY, wild("ab"), Setting(whole("22", 1, 3)), Setting(wild("")))
each(
    "MirrorPad",
    f"{COMMON} uint32",
    wild("ahi"),
    given([[0, 0], [4, 0], [1, 3]]),
    over=grid(mode=["REFLECT", "SYMMETRIC"]),
)
each("MirrorPad", "float32", wild("2h"), given([[2, 2], [0, 5]]), over=[{"mode": "SYMMETRIC"}], note="whole")
each("SpaceToDepth", ANY, wild("a46b"), over=[{"block_size": 2}])
each("DepthToSpace", ANY, wild("abc8"), over=[{"block_size": 2}])
for blocks in ([2, 2], [3, 2], [2]):
    amounts = [[1, 1], [0, 2]][: len(blocks)]
    case(
        f"SpaceToBatchND: {blocks}",
        "float32 int32",
        lambda x, p, b=blocks: tf.space_to_batch(x, b, p),
        wild("a46d"),
        given(amounts),
    )
    case(
        f"BatchToSpaceND: {blocks}",
        "float32 int32",
        lambda x, p, b=blocks: tf.batch_to_space(tf.concat([x] * 2, 0), b, p),
        wild("6def"),
        given(amounts),
    )
for shape, blocks, amounts in [
    ("a462d", [2, 3, 2], [[1, 1], [0, 0], [2, 0]]),
    ("a4d", [3], [[2, 0]]),
    ("a46", [2, 2], [[0, 2], [1, 1]]),
    ("a4", [2], [[0, 0]]),
    ("a46d2", [2, 2], [[0, 0], [0, 0]]),
]:
    case(
        f"SpaceToBatchND: {shape}",
        "float32",
        lambda x, p, b=blocks: tf.space_to_batch(x, b, p),
        wild(shape),
        given(amounts),
    )
    case(
        f"BatchToSpaceND: {shape}",
        "float32",
        lambda x, p, b=blocks: tf.batch_to_space(tf.concat([x] * 12, 0), b, p),
        wild(shape),
        given(amounts),
    )
each(
    "SpaceToDepth DepthToSpace",
    "float32",
    wild("d846"),
    over=grid(block_size=[2], data_format=["NCHW"]),
    note="channels first",
    by_xla=True,
)
each("Range", "int64", whole("", 0, 9, None), given(2**62, None), given(2**60 + 1, None), note="large")
each("Range", "int32", whole("", 2**24, 2**24 + 9), given(2**24 + 11), given(1), note="past floats")
case("Transpose: from the end", "float32", lambda x, p: tf.transpose(x, p), wild("abc"), fixed([-1, 0, 1]))

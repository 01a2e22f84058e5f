"""What each checked op is tried on: its attributes, and the operands where converters slip."""

from functools import cache
from itertools import product

import numpy as np

from tests.formats.tensorflow.op_trials import (
    Case,
    Drawn,
    Setting,
    fixed,
    given,
    nonzero,
    ordered,
    real,
    rising,
    tame,
    whole,
    wild,
)
from tests.support.frameworks import keras, tf

FLOATS = "float32 float64 float16"
NO_DOUBLES = "float32 float16"
INTEGERS = "int32 int64 uint8 int8 int16 uint16 uint32 uint64"
SIGNED = f"{FLOATS} int32 int64 int8 int16"
NUMBERS = f"{FLOATS} {INTEGERS}"
COMMON = "float32 float64 int32 int64 uint8"
ANY = "float32 int64 uint8 bool"
BOTH, PADDINGS = (False, True), ("SAME", "VALID")
CASES = {}


def case(title, dtypes, apply, *operands, rounds=False, **how):
    """A title lists the ops, and may go on after a colon."""
    assert title not in CASES
    ops = tuple(title.partition(":")[0].split())
    CASES[title] = Case(title, ops, tuple(dtypes.split()), apply, operands, rounds, **how)


def raw(op, *inputs, **attributes):
    """An op of tf.raw_ops, with its inputs by position."""
    function = getattr(tf.raw_ops, op)
    names = function.__wrapped__.__code__.co_varnames
    return function(**dict(zip(names, inputs, strict=False)), **attributes)


def grid(**choices):
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def each(ops, dtypes, *operands, over=({},), note="", **how):
    """A case for each raw op, with one output for each set of attributes."""
    for op in ops.split():

        def apply(*inputs, op=op):
            return [raw(op, *inputs, **attributes) for attributes in over]

        case(f"{op}: {note}" if note else op, dtypes, apply, *operands, **how)


def weights(*shape, like=None):
    values = np.random.default_rng(shape).uniform(-1, 1, shape)
    return tf.constant(values, tf.float32 if like is None else like.dtype)


# Elementwise
each("Abs Neg Sign", SIGNED, wild("ah"))
each("Ceil Floor IsNan IsInf IsFinite", FLOATS, wild("ah"))
each("Rint", "float32 float64", wild("ah"))
each("Round", f"{FLOATS} int32", wild("ah"))
each("Square", NUMBERS, wild("ah"), rounds=True)
each("Relu Relu6", f"{SIGNED} uint8", ordered("ah"))
each(
    "Acos Acosh Asin Asinh Atan Atanh Cosh Sinh Tan Erf Erfc", NO_DOUBLES, wild("ah"), rounds=True)
each("Cos Sin Tanh Exp Log", FLOATS, wild("ah"), rounds=True)
each("Sqrt Rsqrt Reciprocal Sigmoid Softplus Softsign Elu Selu", FLOATS, wild("ah"), rounds=True)
each("LeakyRelu", FLOATS, wild("ah"), over=grid(alpha=[0.2, -0.5, 3.0]), rounds=True)
each("Add", SIGNED, wild("a1h"), wild("bh"))
each("AddV2 Sub Mul Maximum Minimum", NUMBERS, wild("a1h"), wild("bh"))
each("Equal NotEqual Less LessEqual Greater GreaterEqual", NUMBERS, wild("a1h"), wild("bh"))
each("SquaredDifference", f"{FLOATS} int32 int64", wild("a1h"), wild("bh"), rounds=True)
each("Atan2", NO_DOUBLES, wild("a1h"), wild("bh"), rounds=True)
each("RealDiv DivNoNan Pow", FLOATS, wild("a1h"), wild("bh"), rounds=True)
each("Div TruncateDiv FloorDiv FloorMod", NUMBERS, wild("a1h"), nonzero("bh"), rounds=True)
each("Pow", "int32 int64", tame("ah"), whole("h", 0, 40, None), note="integers")
case(
    "Pow: constant exponents",
    FLOATS,
    lambda x: [x**p for p in (2, 3, 0.5, -0.5, -1, 0, 1.5)],
    real("ah", -3, 3),
    rounds=True,
)
case("FloorDiv FloorMod: by constants", SIGNED, lambda x: [x // 3, x % 3, x // -2, x % -2], tame("ah"))
case("Div Mul: of one", "int32", lambda x, y: raw("Div", 1, x) * y, nonzero("ah"), tame("ah"))
case("AddN", f"{FLOATS} int32", lambda *terms: tf.add_n(terms), tame("ab"), tame("ab"), tame("ab"))
each("ClipByValue", COMMON, wild("ah"), Setting(tame("")), Setting(tame("")))
each("ClipByValue", "float32 int32", wild("ah"), tame("ah"), tame("ah"), note="each element")
case(
    "Maximum Minimum: clips",
    COMMON,
    lambda x: [tf.clip_by_value(x, 1, 3), tf.clip_by_value(x, 3, 1)],
    wild("ah"),
)
each("LogicalAnd LogicalOr Equal", "bool", tame("a1"), tame("b"), note="truths")
each("LogicalNot", "bool", tame("ab"))
each("BitwiseAnd BitwiseOr BitwiseXor", INTEGERS, wild("a1h"), wild("bh"))
each("Invert", INTEGERS, wild("ah"))
each("LeftShift RightShift", INTEGERS, wild("ah"), whole("ah", -2, 9, None))
each("LeftShift RightShift", "int32 int64 uint32", wild("ah"), whole("h", 28, 66, None), note="far")
case("Bitcast", "float32", lambda x: keras.ops.signbit(x), ordered("ah"))
case("Cast", f"{INTEGERS} bool", lambda x: [tf.cast(x, to) for to in f"{NUMBERS} bool".split()], wild("ah"))
case(
    "Cast: between floats", FLOATS, lambda x: [tf.cast(x, to) for to in f"{FLOATS} bool".split()], wild("ah")
)
case("Cast: toward zero", FLOATS, lambda x: [tf.cast(x, to) for to in SIGNED.split()], tame("ah"))
case(
    "Cast: there and back",
    "float32",
    lambda x: [tf.cast(tf.cast(x, to), x.dtype) for to in ("float16", "bfloat16", "int32", "bool")],
    real("ah", -9, 9),
)
case(
    "Cast: saturated",
    "float32 int32 int64",
    lambda x: [tf.saturate_cast(x, to) for to in ("uint8", "int16")],
    ordered("ah"),
)
each("Select", ANY, tame("ab", "bool"), wild("ab"), wild("ab"))
each("Select", "float32", tame("d", "bool"), wild("dd"), wild("dd"), note="rows")
each("SelectV2", f"{NUMBERS} bool", tame("a1", "bool"), wild("b"), wild(""))
each("Identity StopGradient ZerosLike OnesLike", ANY, wild("ab"))
case(": several identities", "float32", lambda x, y: tf.identity_n([x, y]), wild("ab"), wild("c"))
case(
    "CheckNumerics EnsureShape",
    "float32",
    lambda x: tf.ensure_shape(tf.debugging.check_numerics(x, ""), [None, 3]),
    tame("a3"),
)
case("Placeholder Const", ANY, lambda x, y: [x, y], wild("ab"), Setting(wild("3"), False))

# Along axes
for name, axes in {"one": -1, "two": [0, -1], "all": [2, 0, 1]}.items():
    keeps = grid(keep_dims=BOTH)
    each(
        "Sum Prod Mean",
        NUMBERS if name == "one" else "float32 int32",
        tame("abc"),
        given(axes),
        over=keeps,
        note=name,
        rounds=True,
    )
    each(
        "Max Min",
        NUMBERS.removesuffix("uint64") if name == "one" else "float32 int32",
        wild("abc"),
        given(axes),
        over=keeps,
        note=name,
    )
    each("All Any", "bool", tame("abc"), given(axes), over=keeps, note=name)
case(
    "Sum Mean Max: no axes", "float32 int32",
    lambda x, axes: [raw(op, x, tf.where(axes)[:, 0]) for op in ("Sum", "Mean", "Max")],
    tame("hi"), tame("2", "bool"), rounds=True)
each("Sum Mean", COMMON, wild("a2"), given(1), note="extremes", rounds=True)
each("Prod", "int32 int64 uint8", whole("a3", 0, 99999, None), given(1), note="large")
each("Mean Sum Max", "float32", tame("ade3"), given([1, 2]), over=keeps, note="images", rounds=True)
for axis in (0, -1):
    each(
        "ArgMax ArgMin",
        NUMBERS.replace("uint64", "bool") if axis else "float32",
        ordered("hai"),
        fixed(axis),
        over=grid(output_type=["int32", "int64"]),
        note=f"axis {axis}",
    )
    each(
        "Cumsum Cumprod",
        COMMON,
        tame("abc"),
        given(axis),
        over=grid(exclusive=BOTH, reverse=BOTH),
        note=f"axis {axis}",
        rounds=True,
    )
each(
    "Cumsum Cumprod",
    "float32 int64",
    wild("a2"),
    given(1),
    over=grid(exclusive=BOTH),
    note="extremes",
    rounds=True,
)
each("TopKV2", NUMBERS, ordered("ah"), Setting(whole("", 1, 5)))
case(
    "TopKV2: sorts",
    "float32 int32",
    lambda x: [tf.sort(x), tf.argsort(x, 0, stable=True), tf.argsort(x, direction="DESCENDING")],
    tame("hi"),
)
each("Softmax LogSoftmax", FLOATS, real("abc", -60, 60), rounds=True)
case(
    "Softmax: masked, and other axes",
    "float32",
    lambda x, m: [tf.nn.softmax(tf.where(m, x, -np.inf), axis) for axis in (0, -1)],
    tame("dh"),
    tame("dh", "bool"),
    rounds=True,
)
case(
    "SoftmaxCrossEntropyWithLogits",
    "float32",
    lambda *x: raw("SoftmaxCrossEntropyWithLogits", *x)[0],
    real("ah", -60, 60),
    real("ah", 0, 1),
    rounds=True,
)
case(
    "SparseSoftmaxCrossEntropyWithLogits",
    "float32",
    lambda *x: raw("SparseSoftmaxCrossEntropyWithLogits", *x)[0],
    real("ah", -90, 90),
    whole("a", 0, 4),
    rounds=True,
)

# Shapes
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
each("PadV2", ANY, wild("ab"), Setting(whole("22", 0, 2)), Setting(wild("")))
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

# Indices
each("Gather", "float32", wild("hb"), whole("ac", 0, 4))
case(
    "GatherV2",
    ANY,
    lambda x, i: [tf.gather(x, i, axis=axis) for axis in (0, -1)],
    wild("hbi"),
    whole("ac", 0, 4, "int64"),
)
case(
    "GatherV2: batches",
    "float32 int64",
    lambda x, i: [
        raw("GatherV2", x, i, axis, batch_dims=n) for axis, n in [(1, 1), (2, 1), (-1, 1), (2, -1), (-1, 2)]
    ],
    wild("a5h"),
    whole("a5b", 0, 4),
)
for depth in "12":
    each(
        "GatherNd",
        ANY if depth == "2" else "float32",
        wild("hic"),
        whole(f"ab{depth}", 0, 4),
        note=f"depth {depth}",
    )
each("ScatterNd", f"{NUMBERS} bool", whole("ah2", 0, 2), tame("ah3"), given([3, 4, 3]))
each(
    "ScatterNd",
    "float32",
    whole("h1", 0, 2, "int64"),
    wild("h"),
    given([3], "int64"),
    note="elements",
    rounds=True,
)
SCATTERS = "TensorScatterAdd TensorScatterSub TensorScatterMax TensorScatterMin TensorScatterUpdate"
each(SCATTERS, f"{COMMON} float16", tame("hib"), whole("aj2", 0, 2), tame("ajb"))
each(
    SCATTERS,
    "float32",
    tame("h"),
    whole("j1", -2, 7),
    tame("j"),
    over=[{"bad_indices_policy": "IGNORE"}],
    note="ignored",
)
each(
    "ScatterNd",
    "float32",
    whole("j2", -2, 4),
    tame("j"),
    given([3, 4]),
    over=[{"bad_indices_policy": "IGNORE"}],
    note="ignored",
)
each(
    "GatherNd",
    "float32",
    wild("hic"),
    whole("j2", -2, 9),
    over=[{"bad_indices_policy": "IGNORE"}],
    note="ignored",
)
each(
    "SegmentSum SegmentProd SegmentMax SegmentMin SegmentMean",
    COMMON,
    tame("ab"),
    rising("a", 5),
    rounds=True,
)
UNSORTED = "UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMax UnsortedSegmentMin"
each(UNSORTED, f"{COMMON} float16", tame("ab"), whole("a", -2, 3), given(5), rounds=True)
each(UNSORTED, "float32", ordered("h"), whole("h", 0, 8, "int64"), given(9), note="extremes", rounds=True)
each(
    "SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN",
    "float32",
    tame("hb"),
    whole("a", 0, 4),
    rising("a", 5),
    rounds=True,
)
each(
    "SparseSegmentSumWithNumSegments SparseSegmentMeanWithNumSegments SparseSegmentSqrtNWithNumSegments",
    "float32",
    tame("hb"),
    whole("a", 0, 4),
    rising("a", 5),
    given(7),
    rounds=True,
)
each(
    "OneHot",
    ANY,
    whole("ab", -2, 5),
    given(4),
    Setting(wild("")),
    Setting(wild("")),
    over=grid(axis=[-1, 0, 1]),
)
each("Where", ANY, wild("abc"))
each("Unique UniqueWithCounts", f"{COMMON} int16", ordered("a"), over=grid(out_idx=["int32", "int64"]))
each("Unique UniqueWithCounts", "float32", wild("h"), note="NaN")
each("Bincount", "int32 float32", whole("ab", 0, 6), given(5), given(np.zeros(0), None))
for shape in ("a", "ab"):
    case(
        f"DenseBincount: {shape}",
        "int64 float32",
        lambda x, n, w: [raw("DenseBincount", x, n, tf.zeros(0, w.dtype), binary_output=b) for b in BOTH],
        whole(shape, 0, 6),
        given(5),
        given(0, None),
    )
case(
    "DenseBincount: counted",
    "int32",
    lambda x: [tf.math.bincount(x), tf.math.bincount(x, minlength=9, maxlength=12)],
    whole("a", 0, 6),
)
SHUFFLED = Drawn("a", lambda rng, shape, _: rng.permutation(*shape))
each("InvertPermutation", "int64", SHUFFLED)
case(
    "SparseToDense",
    ANY,
    lambda m, x, fill: raw("SparseToDense", tf.where(m), tf.shape(x, tf.int64), x[m], fill),
    tame("ab", "bool"),
    wild("ab"),
    wild(""),
)
each("DynamicPartition", ANY, wild("ab"), whole("a", 0, 2), over=[{"num_partitions": 4}])
for op in ("DynamicStitch", "ParallelDynamicStitch"):
    case(
        op,
        ANY,
        lambda x, i, op=op: raw(op, [i[:2], i[2:]], [x[:2], x[2:]]),
        wild("ab"),
        Drawn("a", SHUFFLED.values, "int32"),
    )
case(
    "DynamicStitch: repeats",
    "float32",
    lambda x, y, i: tf.dynamic_stitch([tf.range(5), i], [x, y]),
    wild("5b"),
    wild("ab"),
    whole("a", 0, 4),
)
case(
    "Where GatherV2: masks and repeats",
    "float32",
    lambda x, m, n: [x[m], tf.repeat(x, n, 0), tf.repeat(x, 2, 1)],
    wild("ab"),
    tame("a", "bool"),
    whole("a", 0, 3),
)

# Matrices
each(
    "MatMul",
    f"{FLOATS} int32 int64",
    tame("aa"),
    tame("aa"),
    over=grid(transpose_a=BOTH, transpose_b=BOTH),
    rounds=True,
)
each("MatMul", "float32", tame("ab"), tame("bc"), note="empty", rounds=True)
each("BatchMatMul", "float32", tame("abb"), tame("abb"), over=grid(adj_x=BOTH, adj_y=BOTH), rounds=True)
each("BatchMatMulV2", FLOATS, tame("a1bb"), tame("cbb"), over=grid(adj_x=BOTH, adj_y=BOTH), rounds=True)
each("BatchMatMulV2", "float32 int32", tame("abc"), tame("cd"), note="empty", rounds=True)
each("BatchMatMulV3", "int8 uint8", wild("dbh"), wild("hc"), over=[{"Tout": "int32"}])
for equation in (
    "ab,bc->ac",
    "abd,cd->abc",
    "aA,Ab->ab",
    "ab,cd->ad",
    "...ab,...bc->...ca",
    "daa->da",
    "ab->b",
    "abc,abd->acd",
    "ab,ab->",
):
    shapes = equation.partition("->")[0].replace("...", "e").replace("A", "f").split(",")
    case(
        f"Einsum: {equation}",
        "float32 int32",
        lambda *x, e=equation: raw("Einsum", x, e),
        *map(tame, shapes),
        rounds=True,
    )
each("MatrixDeterminant", "float32", real("a33"), rounds=True)
each("MatrixBandPart", ANY, wild("ahi"), Setting(whole("", -2, 3)), Setting(whole("", -2, 3)))
each("MatrixBandPart", "float32", wild("ab"), given(0), given(0), note="diagonal")
each("MatrixDiag MatrixDiagPart", ANY, wild("abc"))
ALIGNS = grid(align=["LEFT_LEFT", "LEFT_RIGHT", "RIGHT_LEFT", "RIGHT_RIGHT"])
for band, diagonals in [(0, "a4"), (-2, "a3"), ([-1, 2], "a44"), ([2, 3], "a22")]:
    for version, over in (("V2", [{}]), ("V3", ALIGNS)):
        fill = Setting(tame(""))
        each(
            f"MatrixDiagPart{version}",
            "float32 int32",
            wild("ahi"),
            given(band),
            fill,
            over=over,
            note=f"{band}",
        )
        each(
            f"MatrixDiag{version}",
            "float32 int32",
            wild(diagonals),
            given(band),
            given(-1),
            given(-1),
            fill,
            over=over,
            note=f"{band}",
        )
    each(
        "MatrixSetDiagV3",
        "float32 int32",
        wild("254"),
        wild(f"2{diagonals[1:]}"),
        given(band),
        over=ALIGNS,
        note=f"{band}",
    )
for rows, columns in [(5, -1), (-1, 6), (3, 4)]:
    each(
        "MatrixDiagV3",
        "float32",
        wild("a3"),
        given(1),
        given(rows),
        given(columns),
        given(9, None),
        note=f"{rows} by {columns}",
    )
each("MatrixSetDiag", "float32", wild("a54"), wild("a4"))
case(
    "MatrixDiagV3: eye",
    "int32",
    lambda n, m: [tf.eye(n), tf.eye(n, m), tf.eye(n, batch_shape=[2])],
    whole("", 1, 4),
    whole("", 1, 4),
)

# Layers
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


# Patterns that tf2onnx or onnxruntime fuse
def _padded_layers(x):
    padded, kernel = tf.pad(x, [[0, 0], [1, 2], [0, 1], [0, 0]]), weights(3, 3, 3, 2)
    settings = [*grid(padding=PADDINGS), EXPLICIT]
    return [raw("Conv2D", padded, kernel, STEPS[1], **each) for each in settings]


case("Pad Conv2D", "float32", _padded_layers, real("dhw3"), rounds=True)
for op, padding in product(("MaxPool", "AvgPool"), PADDINGS):
    case(
        f"Pad {op}: {padding}",
        "float32",
        lambda x, op=op, p=padding: raw(
            op, tf.pad(x, [[0, 0], [1, 1], [0, 1], [0, 0]]), [1, 3, 3, 1], STEPS[1], p
        ),
        real("dhw3", -2, -1),
        rounds=True,
    )
case(
    "Conv2D BiasAdd",
    "float32",
    lambda x: [
        tf.nn.bias_add(tf.nn.conv2d(x, weights(rows, 1, 3, 4), 1, "SAME"), weights(4)) for rows in (3, 1)
    ],
    real("d4w3"),
    rounds=True,
)
case(
    "SpaceToBatchND Conv2D BatchToSpaceND: atrous",
    "float32",
    lambda x: [
        [
            tf.nn.atrous_conv2d(x, weights(3, 2, 3, 2), 2, p),
            tf.nn.depthwise_conv2d(x, weights(3, 3, 3, 1), STEPS[0], p, dilations=[2, 2]),
            tf.nn.convolution(x[:, 0], weights(3, 3, 2), padding=p, dilations=2),
            tf.nn.pool(x, [2, 2], "MAX", padding="VALID", dilations=[2, 2]),
        ]
        for p in PADDINGS
    ],
    real("dhw3"),
    rounds=True,
)


def _between_batches(x, strides, dilations, crops):
    stacked = tf.space_to_batch(x, [2, 2], [[2, 2], [0, 0]])
    return tf.batch_to_space(
        tf.nn.conv2d(stacked, weights(2, 2, 3, 2), strides, "VALID", dilations=dilations),
        [2, 2],
        [[0, 0], crops],
    )


for settings in [(2, 1, [0, 0]), (1, 2, [0, 0]), (1, 1, [0, 1]), (1, 1, [1, 0])]:
    case(
        f"SpaceToBatchND Conv2D BatchToSpaceND: {settings}",
        "float32",
        lambda x, s=settings: _between_batches(x, *s),
        real("d883"),
        rounds=True,
    )
case(
    "Maximum Mul: leaky", "float32", lambda x: [tf.maximum(x * alpha, x) for alpha in (0.1, -2.0, [0.1, 3.0])], wild("ah2")
)
case(
    "Greater Cast Mul: thresholded",
    "float32",
    lambda x: [x * tf.cast(x > limit, x.dtype) for limit in (0.5, -1.0)],
    wild("ah"),
)
case(
    "MatMul AddV2 Mul: dense",
    "float32",
    lambda x, c: [
        2 * (x @ weights(3, 4)) + 0.5 * c,
        tf.matmul(x, weights(4, 3), transpose_b=True) + c[:1],
        tf.nn.bias_add(x @ weights(3, 4), weights(4)),
    ],
    tame("a3"),
    tame("a4"),
    rounds=True,
)
case(
    "Relu Relu6 Minimum: chained",
    "float32",
    lambda x: [
        tf.nn.relu6(tf.nn.relu(x)),
        tf.minimum(tf.nn.relu(x), -1.0),
        x * tf.nn.relu6(x + 3) / 6,
        tf.nn.silu(x),
        tf.nn.gelu(x),
        tf.nn.gelu(x, True),
    ],
    real("ah", -9, 9),
    rounds=True,
)
case(
    "Mean Rsqrt: normalizations",
    "float32",
    lambda x: [
        tf.nn.l2_normalize(x, -1),
        *(
            tf.nn.batch_normalization(x, *tf.nn.moments(x, axes, keepdims=True), weights(4), weights(4), 0.01)
            for axes in ([-1], [1, 2], [1])
        ),
    ],
    real("dh4"),
    rounds=True,
)

# Quantization
RANGES = [(-1.0, 1.0), (0.0, 6.0), (-0.3, 2.1), (0.5, 3.0), (-4.0, -1.0), (-127.5, 127.5)]
LEVELS = grid(num_bits=[8, 4, 16], narrow_range=BOTH)
STEPPED = Drawn("ah3", lambda rng, shape, _: rng.integers(-30, 30, shape) / rng.choice([2, 4, 7, 255], shape))
each("FakeQuantWithMinMaxArgs", "float32", STEPPED, over=[{"min": a, "max": b} for a, b in RANGES])
each(
    "FakeQuantWithMinMaxArgs",
    "float32",
    STEPPED,
    over=[{"min": a, "max": b, **each} for a, b in RANGES for each in LEVELS],
    note="levels",
)
for low, high in [*RANGES, (0.0, 0.0)]:
    each(
        "FakeQuantWithMinMaxVars",
        "float32",
        STEPPED,
        given(low, None),
        given(high, None),
        over=LEVELS,
        note=f"{low} to {high}",
    )
each(
    "FakeQuantWithMinMaxVarsPerChannel",
    "float32",
    STEPPED,
    given([-1, 0, 0.5], None),
    given([1, 0, 3], None),
    over=LEVELS,
)
ROUNDINGS = grid(
    signed_input=BOTH, narrow_range=BOTH, num_bits=[8, 3], round_mode=["HALF_TO_EVEN", "HALF_UP"]
)
for op, is_given in product(("QuantizeAndDequantizeV2", "QuantizeAndDequantizeV4"), BOTH):
    each(
        op,
        "float32 float64",
        STEPPED,
        given(-2, None),
        given(3, None),
        over=[{"range_given": is_given, **each} for each in ROUNDINGS],
        note=f"given {is_given}",
        rounds=True,
    )
each(
    "QuantizeAndDequantizeV2 QuantizeAndDequantizeV4",
    "float32",
    STEPPED,
    given([0] * 3, None),
    given([0] * 3, None),
    over=grid(axis=[2], signed_input=BOTH),
    note="channels",
    rounds=True,
)
each(
    "QuantizeAndDequantizeV3",
    "float32",
    STEPPED,
    given([-1, 0, -64], None),
    given([1, 6, 63.5], None),
    fixed(8),
    over=grid(axis=[2], signed_input=BOTH),
    note="channels",
    rounds=True,
)
each(
    "QuantizeAndDequantizeV3",
    "float32",
    STEPPED,
    given(-2, None),
    given(3, None),
    fixed(5),
    over=grid(signed_input=BOTH, range_given=BOTH, narrow_range=BOTH),
    rounds=True,
)

# Colours and boxes
PIXELS = Drawn("adw3", lambda rng, shape, _: rng.integers(0, 5, shape) / 4)
each("AdjustContrastv2", "float32", real("adw3"), Setting(real("", -1, 3)), rounds=True)
each("AdjustHue", "float32", PIXELS, Setting(real("", -1, 1)), rounds=True)
each("AdjustHue", "float32", real("dw3", -1, 2), Setting(real("", -3, 3)), note="far", rounds=True)
each("AdjustSaturation", "float32", PIXELS, Setting(real("", 0, 3)), rounds=True)
each("RGBToHSV HSVToRGB", "float32 float64", PIXELS, rounds=True)


def corners(shape):
    """Boxes on a coarse grid: flipped, empty, equal, and overlapping by exactly a threshold."""
    return Drawn(shape, lambda rng, shape, _: rng.choice([-0.5, 0, 0, 0.5, 1, 1, 1.5], shape))


for count, overlap in [("a", 0.5), ("z", 0.0), ("z", 0.5), ("z", 1.0)]:
    operands = corners(f"{count}4"), tame(count), given(6), given(overlap, None)
    note, padded = f"{count} {overlap}", grid(pad_to_max_output_size=BOTH)
    each("NonMaxSuppressionV2", "float32", *operands, note=note)
    each("NonMaxSuppressionV3", "float32", *operands, given(-1, None), note=note)
    each("NonMaxSuppressionV4", "float32", *operands, given(-np.inf, None), over=padded, note=note)
    case(
        f"NonMaxSuppressionV5: {note}",
        "float32",
        lambda *x: [raw("NonMaxSuppressionV5", *x, 0.0, pad_to_max_output_size=pad) for pad in BOTH],
        *operands,
        given(0, None),
    )
for total, floor in [(4, 0), (20, -0.5)]:
    each(
        "CombinedNonMaxSuppression",
        "float32",
        corners("dz14"),
        real("dz3"),
        given(3),
        given(total),
        given(0.4, None),
        given(floor, None),
        over=grid(pad_per_class=BOTH, clip_boxes=BOTH),
        note=f"{total}",
    )
case(
    "StatelessWhile: padded suppression",
    "float32",
    lambda b, s: tf.image.non_max_suppression_padded(
        b, s, 4, 0.4, 0.0, pad_to_max_output_size=True, tile_size=4
    ),
    corners("284"),
    real("28"),
)


# Ragged and sparse tensors, sets, spectra and text
def _rows(x, lengths):
    return tf.RaggedTensor.from_row_lengths(x[: tf.reduce_sum(lengths)], lengths, validate=False)


def _parts(result):
    return tf.nest.flatten(result, expand_composites=True)


ROWS = tame("9"), whole("3", 0, 3)
case("RaggedTensorToSparse", "float32", lambda *x: _parts(_rows(*x).to_sparse()), *ROWS)
case("RaggedTensorToSparse: nested", "float32", lambda *x: _parts(tf.RaggedTensor.from_row_splits(_rows(*x), [0, 0, 2, 3], validate=False).to_sparse()), *ROWS)
case("RaggedGather", "float32", lambda x, n, i: _parts(tf.gather(_rows(x, n), i)), *ROWS, whole("a", 0, 2))
each("RaggedRange", "int32 float32", tame("a"), tame("a"), Drawn("a", lambda rng, shape, _: rng.choice([1, 2, -1, -3], shape)))
case("SparseReshape", "bool", lambda m: raw("SparseReshape", tf.where(m), tf.shape(m, tf.int64), [2, -1, 3]), tame("d6"))
case("SparseFillEmptyRows", "float32", lambda m, x: raw("SparseFillEmptyRows", tf.where(m), x[m], tf.shape(m, tf.int64), 9.0), tame("d2", "bool"), tame("d2"))
for length in (8, 4, 16, 7):
    case(f"RFFT ComplexAbs: {length}", "float32", lambda x, n=length: tf.abs(tf.signal.rfft(x, [n])), real("d8"), rounds=True)
case("RFFT2D", "float32", lambda x: tf.abs(tf.signal.rfft2d(x, [4, 8])), real("d48"), rounds=True)
each("CTCGreedyDecoder", "float32", tame("hd4"), whole("d", 0, 5), over=grid(merge_repeated=BOTH), rounds=True)
each("AsString", "int32 int64 int8 uint64", wild("ah"))
case("StringToNumber", "int32 int64", lambda x: [tf.strings.to_number(tf.as_string(x), to) for to in (x.dtype, "float32", "float64")], wild("ah"))
each("LSTMBlockCell", "float32", real("d3"), real("d2"), real("d2"), *(Setting(real(shape), False) for shape in ("58", "2", "2", "2", "8")), over=grid(use_peephole=BOTH, cell_clip=[-1.0, 0.3]), rounds=True)
case("PlaceholderWithDefault", "float32", lambda x: raw("PlaceholderWithDefault", 2.0, shape=[]) + x, tame("ab"))


# Control flow
def _written(x, first, last, place):
    def step(i, rows):
        return i + 1, rows.write(place(i), x[i] * 2)

    rows = tf.TensorArray(x.dtype, 5, element_shape=[3])
    return tf.while_loop(lambda i, _: i < last, step, [first, rows])[1].stack()


FLOWS = {
    "branch": (lambda x: tf.cond(tf.reduce_sum(x) > 0, lambda: (x + 1, x[:1]), lambda: (x, -x)), tame("a3")),
    "map": (
        lambda x: tf.map_fn(lambda row: (row * 2, tf.reduce_sum(row)), x, fn_output_signature=(x.dtype,) * 2),
        tame("a3"),
    ),
    "nested": (
        lambda x: tf.map_fn(
            lambda row: tf.map_fn(lambda y: tf.cond(y > 0, lambda: y, lambda: y * y), row), x
        ),
        tame("de"),
    ),
    "count": (
        lambda x, n: tf.while_loop(
            lambda i, _: i < n, lambda i, y: [i + 2, y + x], [0, x], maximum_iterations=3
        ),
        tame("a3"),
        whole("", -1, 9),
    ),
    "folds": (lambda x: [tf.foldl(tf.subtract, x), tf.foldr(tf.subtract, x)], tame("h3")),
    "scan": (lambda x: tf.scan(tf.subtract, x, x[0]), tame("h3")),
    "scan backwards": (lambda x: tf.scan(tf.subtract, x, x[0], reverse=True), tame("h3")),
    "writes backwards": (lambda x: _written(x, 0, 5, lambda i: 4 - i), tame("53")),
    "reads backwards": (lambda x: tf.map_fn(tf.TensorArray(x.dtype, 5).unstack(x).read, tf.range(4, -1, -1), x.dtype), tame("53")),
    "no turns": (lambda x, n: tf.while_loop(lambda y: True, lambda y: [y + 1], [x], maximum_iterations=n), tame("3"), whole("", 0, 3)),
    "writes some": (lambda x, n: _written(x, 1, n, lambda i: i // 2), tame("53"), whole("", 0, 5)),
}
for name, (apply, *operands) in FLOWS.items():
    case(f": {name}", "float32", apply, *operands)
    case(f": first version's {name}", "float32", apply, *operands, first_version=True)


@cache
def _recurrent(kind, **settings):
    keras.utils.set_random_seed(0)
    with tf.init_scope():
        layer = getattr(keras.layers, kind)(
            2, bias_initializer="random_normal", return_state=True, **settings
        )
        layer.build([None, None, 3])
    return layer


for kind, settings in [
    ("LSTM", {}),
    ("LSTM", {"go_backwards": True, "recurrent_activation": "hard_sigmoid"}),
    ("GRU", {}),
    ("GRU", {"reset_after": False}),
    ("SimpleRNN", {}),
]:
    case(
        f": {kind} {settings}",
        "float32",
        lambda x, k=kind, s=settings: [_recurrent(k, return_sequences=whole, **s)(x) for whole in BOTH],
        real("dh3"),
        rounds=True,
    )

# NEW
each("TopKV2", "float32", ordered("ah"), Setting(whole("", 1, 5)), over=grid(index_type=["int64", "int16"]), note="N index types")
each("TopKV2", "float32", tame("ah"), given(3, "int64"), note="N long k")
each("Softmax LogSoftmax", "float32", ordered("a2"), note="N extremes", rounds=True)
each("Relu Relu6", "float32", wild("ah"), note="N NaN")
for shape, blocks, amounts in [("a462d", [2, 3, 2], [[1, 1], [0, 0], [2, 0]]), ("a4d", [3], [[2, 0]]), ("a46", [2, 2], [[0, 2], [1, 1]]), ("a4", [2], [[0, 0]]), ("a46d2", [2, 2], [[0, 0], [0, 0]])]:
    case(f"SpaceToBatchND: N {shape}", "float32", lambda x, p, b=blocks: tf.space_to_batch(x, b, p), wild(shape), given(amounts))
    case(f"BatchToSpaceND: N {shape}", "float32", lambda x, p, b=blocks: tf.batch_to_space(tf.concat([x] * 12, 0), b, p), wild(shape), given(amounts))
each("SpaceToDepth DepthToSpace", "float32", wild("d846"), over=grid(block_size=[2], data_format=["NCHW"]), note="N channels first", by_xla=True)
case("SparseToDense: N repeats", "float32", lambda i, x: [raw("SparseToDense", i, [4, 3], v, 7.0, validate_indices=False) for v in (x, 1.0)], whole("h2", 0, 2), tame("h"))
case("SparseToDense: N vector", "float32", lambda i, x: raw("SparseToDense", i, [4], x, 7.0, validate_indices=False), whole("h", 0, 2), tame("h"))
each("Conv3D", "float32", real("dhiw2"), Setting(real("23123")), over=grid(strides=[[1] * 5], padding=PADDINGS, dilations=[[1, 3, 1, 2, 1], [1, 2, 2, 1, 1]]), note="N dilated", rounds=True, by_xla=True)
each("Conv3D", "float32", real("d2hiw"), Setting(real("23123")), over=grid(strides=[[1, 1, 2, 1, 3]], padding=PADDINGS, data_format=["NCDHW"]), note="N channels first", rounds=True, by_xla=True)
each("DepthwiseConv2dNative", "float32", real("d3hw"), Setting(real("2332")), over=grid(strides=[[1, 1, 2, 2]], padding=PADDINGS, data_format=["NCHW"]), note="N channels first", rounds=True, by_xla=True)
each("Conv2D", "float32", real("d3hw"), Setting(real("2334")), over=[{"strides": STEPS[0], "data_format": "NCHW", "dilations": [1, 1, 2, 1], "padding": "EXPLICIT", "explicit_paddings": [0, 0, 0, 0, 1, 0, 1, 2]}], note="N explicit, channels first", rounds=True, by_xla=True)
each("Conv2D", "float32", real("aef3"), Setting(real("4434")), over=grid(strides=STEPS[:2], padding=["SAME"]), note="N small images", rounds=True)
each("MaxPool", "float32", ordered("dhwe"), over=POOLS[:2], note="N infinities")
for form, shape in [("NDHWC", "dh2w3"), ("NCDHW", "d3h2w")]:
    case(f"FusedBatchNormV3: N {form}", "float32", lambda *x, f=form: [raw("FusedBatchNormV3", *x, is_training=t, data_format=f)[0] for t in BOTH], real(shape), *STATISTICS, rounds=True)
each("MatMul", "int32 int64", wild("dh"), wild("he"), note="N large")
each("OneHot", "float32", whole("ab", 0, 255, "uint8"), given(4), given(1, None), given(0, None), note="N bytes")
each("AdjustContrastv2", "float32", real("2edw3"), Setting(real("", -1, 3)), note="N five axes", rounds=True)
each("AdjustContrastv2", "float32", real("dw3"), Setting(real("", -1, 3)), note="N one image", rounds=True)
each("UnsortedSegmentSum", "float32", tame("abc"), whole("ab", -1, 3), given(4), note="N matrix of ids")
each("UnsortedSegmentSum", "float32", tame("ab"), whole("", -1, 3), given(4), note="N one id")
each("Range", "int64", wild(""), given(0, None), given(2**62, None), note="N large")
each("Range", "int32", whole("", 2**24, 2**24+9), given(2**24+11), given(1), note="N large2")
each("FloorDiv FloorMod", "float32", wild("h"), tame("h"), note="N by zero", rounds=True)
each("Where", "float32 int32", wild("a"), note="N vector")
each("Select", "float32", tame("", "bool"), wild("ab"), wild("ab"), note="N one condition")
case("Transpose: N from the end", "float32", lambda x, p: tf.transpose(x, p), wild("abc"), fixed([-1, 0, 1]))
case("Sum Max Mean: N scalars", "float32", lambda x: [tf.reduce_sum(tf.squeeze(x)), tf.reduce_max(tf.squeeze(x)), tf.reduce_mean(tf.squeeze(x))], tame("de"), rounds=True)
each("Max Min Sum Cumsum", "int64", wild("d2"), given(1), note="N large")
each("MatrixDeterminant", "float32", tame("d11"), note="N one", rounds=True)
case("If: N", "float32", lambda x: tf.cond(x[0] > 0, lambda: tf.debugging.check_numerics(x, "") + 1, lambda: -x), tame("3"))
case("While: N", "float32", lambda x: tf.map_fn(lambda y: tf.debugging.check_numerics(y, "") + 1, x), tame("a3"))

def _grown(x, n):
    rows = tf.TensorArray(x.dtype, 0, dynamic_size=True, element_shape=[3])
    rows = tf.while_loop(lambda i, _: i < n, lambda i, rows: (i + 1, rows.write(i, x[i])), [0, rows])[1]
    return rows
case(": N grown", "float32", lambda *x: _grown(*x).stack(), tame("53"), whole("", 0, 5))
case(": N grown read", "float32", lambda *x: _grown(*x).read(0), tame("53"), whole("", 1, 5))
case(": N read backwards written", "float32", lambda x: tf.while_loop(lambda i, _: i < 5, lambda i, r: (i + 1, r.write(4 - i, x[i])), [0, tf.TensorArray(x.dtype, 5)])[1].read(0), tame("53"))
case(": N growing carried", "float32", lambda x, n: tf.while_loop(lambda y: tf.shape(y)[0] < n, lambda y: [tf.concat([y, x], 0)], [x], [tf.TensorShape([None])]), tame("2"), whole("", 0, 7))
case(": N swapped", "float32", lambda x, y, n: tf.while_loop(lambda i, *_: i < n, lambda i, a, b: (i + 1, b, a), [0, x, y]), tame("2"), tame("2"), whole("", 0, 3))
case(": N v1 swapped", "float32", lambda x, y, n: tf.while_loop(lambda i, *_: i < n, lambda i, a, b: (i + 1, b, a), [0, x, y]), tame("2"), tame("2"), whole("", 0, 3), first_version=True)

@cache
def _layer(make):
    keras.utils.set_random_seed(0)
    with tf.init_scope():
        layer = make(keras.layers)
        layer(np.zeros([1, 5, 4], np.float32))
        for weight in layer.weights:
            if "float" in weight.dtype:
                weight.assign(np.random.default_rng([*weight.shape]).uniform(0.1, 1, weight.shape))
    return layer

for name, make in {
    "layer norm": lambda l: l.LayerNormalization(),
    "layer norm of two axes": lambda l: l.LayerNormalization([1, 2], epsilon=0.1),
    "layer norm of a middle axis": lambda l: l.LayerNormalization(1),
    "group norm": lambda l: l.GroupNormalization(2),
    "bidirectional": lambda l: l.Bidirectional(l.LSTM(2, return_sequences=True)),
    "masked LSTM": lambda l: keras.Sequential([l.ReLU(threshold=0.7), l.Masking(), l.LSTM(2, return_sequences=True)]),
    "masked GRU": lambda l: keras.Sequential([l.ReLU(threshold=0.7), l.Masking(), l.GRU(2, go_backwards=True)]),
    "plain LSTM": lambda l: l.LSTM(2, "relu", use_bias=False),
    "causal": lambda l: l.Conv1D(2, 2, padding="causal", dilation_rate=2),
    "transposed": lambda l: l.Conv1DTranspose(2, 3, 2, "same"),
}.items():
    case(f": N {name}", "float32", lambda x, make=make: _layer(make)(x), real("d54"), rounds=True)

def _filled_backwards(x):
    return tf.while_loop(lambda i, _: i < 5, lambda i, r: (i + 1, r.write(4 - i, x[i])), [0, tf.TensorArray(x.dtype, 5)])[1]
case(": N v1 read", "float32", lambda x: _filled_backwards(x).read(0), tame("53"), first_version=True)
case(": N two loops", "float32", lambda x: tf.map_fn(_filled_backwards(x).read, tf.range(5), fn_output_signature=x.dtype), tame("53"))

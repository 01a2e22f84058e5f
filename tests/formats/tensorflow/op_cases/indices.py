"""Ops that read or write at given indices."""

import numpy as np

from tests.formats.tensorflow.op_cases.table import ANY, BOTH, COMMON, NUMBERS, case, each, grid, raw
from tests.formats.tensorflow.op_trials import Drawn, Setting, given, ordered, rising, tame, whole, wild
from tests.support.frameworks import tf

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
case(
    "SparseToDense: repeats",
    "float32",
    lambda i, x: [raw("SparseToDense", i, [4, 3], v, 7.0, validate_indices=False) for v in (x, 1.0)],
    whole("h2", 0, 2),
    tame("h"),
)
case(
    "SparseToDense: vector",
    "float32",
    lambda i, x: raw("SparseToDense", i, [4], x, 7.0, validate_indices=False),
    whole("h", 0, 2),
    tame("h"),
)
each(
    "OneHot", "float32", whole("ab", 0, 255, "uint8"), given(4), given(1, None), given(0, None), note="bytes"
)
each("UnsortedSegmentSum", "float32", tame("abc"), whole("ab", -1, 3), given(4), note="matrix of ids")
each("UnsortedSegmentSum", "float32", tame("ab"), whole("", -1, 3), given(4), note="one id")
each("Where", "float32 int32", wild("a"), note="vector")

"""Ragged and sparse tensors, spectra and text."""

from tests.formats.tensorflow.op_cases.table import BOTH, case, each, grid, raw
from tests.formats.tensorflow.op_trials import Drawn, Setting, real, tame, whole, wild
from tests.support.frameworks import tf


def _rows(x, lengths):
    return tf.RaggedTensor.from_row_lengths(x[: tf.reduce_sum(lengths)], lengths, validate=False)


def _parts(result):
    return tf.nest.flatten(result, expand_composites=True)


ROWS = tame("9"), whole("3", 0, 3)
case("RaggedTensorToSparse", "float32", lambda *x: _parts(_rows(*x).to_sparse()), *ROWS)
case(
    "RaggedTensorToSparse: nested",
    "float32",
    lambda *x: _parts(tf.RaggedTensor.from_row_splits(_rows(*x), [0, 0, 2, 3], validate=False).to_sparse()),
    *ROWS,
)
case("RaggedGather", "float32", lambda x, n, i: _parts(tf.gather(_rows(x, n), i)), *ROWS, whole("a", 0, 2))
each(
    "RaggedRange",
    "int32 float32",
    tame("a"),
    tame("a"),
    Drawn("a", lambda rng, shape, _: rng.choice([1, 2, -1, -3], shape)),
)
case(
    "SparseReshape",
    "bool",
    lambda m: raw("SparseReshape", tf.where(m), tf.shape(m, tf.int64), [2, -1, 3]),
    tame("d6"),
)
case(
    "SparseFillEmptyRows",
    "float32",
    lambda m, x: raw("SparseFillEmptyRows", tf.where(m), x[m], tf.shape(m, tf.int64), 9.0),
    tame("d2", "bool"),
    tame("d2"),
)
for length in (8, 4, 16, 7):
    case(
        f"RFFT ComplexAbs: {length}",
        "float32",
        lambda x, n=length: tf.abs(tf.signal.rfft(x, [n])),
        real("d8"),
        rounds=True,
    )
case("RFFT2D", "float32", lambda x: tf.abs(tf.signal.rfft2d(x, [4, 8])), real("d48"), rounds=True)
each(
    "CTCGreedyDecoder",
    "float32",
    tame("hd4"),
    whole("d", 0, 5),
    over=grid(merge_repeated=BOTH, blank_index=[-1, 0]),
    rounds=True,
)
each("AsString", "int32 int64 int8 uint64", wild("ah"))
case(
    "StringToNumber",
    "int32 int64",
    lambda x: [tf.strings.to_number(tf.as_string(x), to) for to in (x.dtype, "float32", "float64")],
    wild("ah"),
)
each(
    "LSTMBlockCell",
    "float32",
    real("d3"),
    real("d2"),
    real("d2"),
    *(Setting(real(shape), False) for shape in ("58", "2", "2", "2", "8")),
    over=grid(use_peephole=BOTH, cell_clip=[-1.0, 0.3]),
    rounds=True,
)
case(
    "PlaceholderWithDefault",
    "float32",
    lambda x: raw("PlaceholderWithDefault", 2.0, shape=[]) + x,
    tame("ab"),
)

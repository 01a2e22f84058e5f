"""Ops that work along axes."""

import numpy as np

from tests.formats.tensorflow.op_cases.table import BOTH, COMMON, FLOATS, NUMBERS, case, each, grid, raw
from tests.formats.tensorflow.op_trials import Setting, fixed, given, ordered, real, tame, whole, wild
from tests.support.frameworks import tf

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
    "Sum Mean Max: no axes",
    "float32 int32",
    lambda x, axes: [raw(op, x, tf.where(axes)[:, 0]) for op in ("Sum", "Mean", "Max")],
    tame("hi"),
    tame("2", "bool"),
    rounds=True,
)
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
each(
    "TopKV2",
    "float32",
    ordered("ah"),
    Setting(whole("", 1, 5)),
    over=grid(index_type=["int64", "int16"]),
    note="index types",
)
each("TopKV2", "float32", tame("ah"), given(3, "int64"), note="long k")
each("Softmax LogSoftmax", "float32", ordered("a2"), note="extremes", rounds=True)
case(
    "Sum Max Mean: scalars",
    "float32",
    lambda x: [tf.reduce_sum(tf.squeeze(x)), tf.reduce_max(tf.squeeze(x)), tf.reduce_mean(tf.squeeze(x))],
    tame("de"),
    rounds=True,
)
each("Max Min Sum Cumsum", "int64", wild("d2"), given(1), note="large")

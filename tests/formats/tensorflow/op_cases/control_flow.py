"""Branches, loops and their lists."""

from tests.formats.tensorflow.op_cases.table import case
from tests.formats.tensorflow.op_trials import tame, whole
from tests.support.frameworks import tf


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
    "reads backwards": (
        lambda x: tf.map_fn(tf.TensorArray(x.dtype, 5).unstack(x).read, tf.range(4, -1, -1), x.dtype),
        tame("53"),
    ),
    "no turns": (
        lambda x, n: tf.while_loop(lambda y: True, lambda y: [y + 1], [x], maximum_iterations=n),
        tame("3"),
        whole("", 0, 3),
    ),
    "writes some": (lambda x, n: _written(x, 1, n, lambda i: i // 2), tame("53"), whole("", 0, 5)),
}
LISTS = "TensorListFromTensor TensorListGetItem TensorListReserve TensorListSetItem TensorListStack"
OPS = {"map": f"StatelessWhile {LISTS}", "branch": "StatelessIf"}
for name, (apply, *operands) in FLOWS.items():
    case(f"{OPS.get(name, '')}: {name}", "float32", apply, *operands)
    case(f": first version's {name}", "float32", apply, *operands, first_version=True)


case(
    "If",
    "float32",
    lambda x: tf.cond(x[0] > 0, lambda: tf.debugging.check_numerics(x, "") + 1, lambda: -x),
    tame("3"),
)
case("While", "float32", lambda x: tf.map_fn(lambda y: tf.debugging.check_numerics(y, "") + 1, x), tame("a3"))


def _grown(x, n):
    rows = tf.TensorArray(x.dtype, 0, dynamic_size=True, element_shape=[3])
    return tf.while_loop(lambda i, _: i < n, lambda i, rows: (i + 1, rows.write(i, x[i])), [0, rows])[1]


case(": grown", "float32", lambda *x: _grown(*x).stack(), tame("53"), whole("", 0, 5))
case(": grown read", "float32", lambda *x: _grown(*x).read(0), tame("53"), whole("", 1, 5))
case(
    ": read backwards written",
    "float32",
    lambda x: tf.while_loop(
        lambda i, _: i < 5, lambda i, r: (i + 1, r.write(4 - i, x[i])), [0, tf.TensorArray(x.dtype, 5)]
    )[1].read(0),
    tame("53"),
)
case(
    ": growing carried",
    "float32",
    lambda x, n: tf.while_loop(
        lambda y: tf.shape(y)[0] < n, lambda y: [tf.concat([y, x], 0)], [x], [tf.TensorShape([None])]
    ),
    tame("2"),
    whole("", 0, 7),
)
case(
    ": swapped",
    "float32",
    lambda x, y, n: tf.while_loop(lambda i, *_: i < n, lambda i, a, b: (i + 1, b, a), [0, x, y]),
    tame("2"),
    tame("2"),
    whole("", 0, 3),
)
case(
    ": first version's swapped",
    "float32",
    lambda x, y, n: tf.while_loop(lambda i, *_: i < n, lambda i, a, b: (i + 1, b, a), [0, x, y]),
    tame("2"),
    tame("2"),
    whole("", 0, 3),
    first_version=True,
)


def _filled_backwards(x):
    return tf.while_loop(
        lambda i, _: i < 5, lambda i, r: (i + 1, r.write(4 - i, x[i])), [0, tf.TensorArray(x.dtype, 5)]
    )[1]


case(
    ": two loops",
    "float32",
    lambda x: tf.map_fn(_filled_backwards(x).read, tf.range(5), fn_output_signature=x.dtype),
    tame("53"),
)
case(
    ": first version's grown",
    "float32",
    lambda *x: _grown(*x).stack(),
    tame("53"),
    whole("", 1, 5),
    first_version=True,
)


class _Cell:
    """The least that tf.nn.dynamic_rnn takes."""

    state_size = output_size = 3

    def get_initial_state(self, inputs, batch_size, dtype):
        return tf.zeros([batch_size, 3], dtype)

    def __call__(self, inputs, state):
        return inputs - state, inputs + state


case(
    "Enter Exit LoopCond Merge NextIteration Switch TensorArrayGatherV3 TensorArrayReadV3 "
    "TensorArrayScatterV3 TensorArrayV3 TensorArrayWriteV3",
    "float32",
    lambda x: tf.compat.v1.nn.dynamic_rnn(_Cell(), x, dtype=x.dtype),
    tame("2h3"),
    first_version=True,
)

"""Tensor lists and TensorArrays that are more than a loop's inputs and results."""

from tests.formats.tensorflow.op_cases.images import corners
from tests.formats.tensorflow.op_cases.table import case, raw
from tests.formats.tensorflow.op_trials import real, tame, whole
from tests.support.frameworks import tf


def _array(x, size=0, **settings):
    return tf.TensorArray(x.dtype, size, dynamic_size=True, clear_after_read=False, **settings)


def _looped(count, step, rows):
    return tf.while_loop(lambda i, _: i < count, lambda i, rows: (i + 1, step(i, rows)), [0, rows])[1]


def _sums(x):
    rows = _looped(
        len(x.shape) + 2, lambda i, rows: rows.write(i + 1, rows.read(i) + x), _array(x).write(0, x)
    )
    return rows.stack(), rows.size(), rows.gather([3, 0, 3])


def _positives(x):
    rows = _array(x, infer_shape=False, element_shape=[None, 3])
    return _looped(
        tf.shape(x)[0], lambda i, rows: rows.write(i, tf.boolean_mask(x[i], x[i, :, 0] > 0)), rows
    ).concat()


def _some(x):
    def step(i, rows):
        return tf.cond(x[i, 0] > 0, lambda: rows.write(rows.size(), x[i]), lambda: rows)

    return _looped(tf.shape(x)[0], step, _array(x, element_shape=[3])).stack()


def _gaps(x):
    rows = _array(x, 6, element_shape=[3]).scatter([4, 1], x[:2]).write(2, x[2])
    return rows.stack(), rows.read(0), _array(x).unstack(x).read(1)


def _parts(x):
    parts = _array(x, 3, infer_shape=False).split(x, [1, 0, tf.shape(x)[0] - 1])
    return parts.read(2), parts.concat()


FLOWS = {
    "reads what it wrote": (_sums, tame("d3")),
    "of other lengths": (_positives, tame("de3")),
    "through a branch": (_some, tame("d3")),
    "with gaps": (_gaps, tame("h3")),
    "in parts": (_parts, tame("h3")),
}
OPS = {
    "reads what it wrote": "TensorListLength TensorListGather",
    "of other lengths": "TensorListConcatV2",
    "with gaps": "TensorListScatterIntoExistingList",
    "in parts": "TensorListSplit",
}
for name, (apply, *operands) in FLOWS.items():
    case(
        f"{OPS.get(name, '')}: {name}",
        "float32 uint8" if name == "with gaps" else "float32",
        apply,
        *operands,
    )
    case(f": first version's {name}", "float32", apply, *operands, first_version=True)


def _stack_of(x, count):
    like = {"element_dtype": x.dtype}
    items = _looped(
        tf.shape(x)[0],
        lambda i, items: raw("TensorListPushBack", items, x[i]),
        raw("EmptyTensorList", [3], -1, **like),
    )
    items, last = raw("TensorListPopBack", items, [3], **like)
    lists = [
        raw("TensorListResize", items, count),
        raw("TensorListScatter", x[:2], [3, 0], [3]),
        raw("TensorListScatterV2", x[:2], [3, 0], [3], 6),
    ]
    return last, [raw("TensorListStack", each, [3], **like) for each in lists]


case(
    "EmptyTensorList TensorListPushBack TensorListPopBack TensorListResize "
    "TensorListScatter TensorListScatterV2",
    "float32 int64",
    _stack_of,
    tame("h3"),
    whole("", 0, 13),
)


def _suppressed(pair, sigma):
    indices, scores, count = raw(
        "NonMaxSuppressionV5", *pair, 4, 0.4, -0.5, sigma, pad_to_max_output_size=True
    )
    return tf.gather(pair[0], indices), scores, count


for sigma in (0.0, 0.25):
    for mapping, apply in {
        "map_fn": lambda *x, s=sigma: tf.map_fn(
            lambda y: _suppressed(y, s), x, ("float32", "float32", "int32")
        ),
        "vectorized_map": lambda *x, s=sigma: tf.vectorized_map(lambda y: _suppressed(y, s), x, warn=False),
    }.items():
        case(f": sigma {sigma} under {mapping}", "float32", apply, corners("dz4"), real("dz"), rounds=True)


def _ragged_boxes(boxes, scores):
    def kept(pair):
        return tf.gather(pair[0], tf.image.non_max_suppression(*pair, 5, 0.4, 0.3))

    rows = tf.map_fn(kept, (boxes, scores), fn_output_signature=tf.RaggedTensorSpec([None, 4], ragged_rank=0))
    return (
        rows.flat_values,
        rows.row_splits,
        rows.to_tensor(-1),
        rows.to_tensor(7, shape=[None, 3, 4]),
        rows.to_tensor(shape=[3, 6, 4]),
    )


case(
    "IdentityN RaggedTensorToTensor: each image's boxes", "float32", _ragged_boxes, corners("az4"), real("az")
)

"""Runs of ops that tf2onnx or onnxruntime fuse."""

from itertools import product

from tests.formats.tensorflow.op_cases.layers import EXPLICIT, STEPS
from tests.formats.tensorflow.op_cases.table import PADDINGS, case, grid, raw, weights
from tests.formats.tensorflow.op_trials import real, tame, wild
from tests.support.frameworks import tf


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
    "Maximum Mul: leaky",
    "float32",
    lambda x: [tf.maximum(x * alpha, x) for alpha in (0.1, -2.0, [0.1, 3.0])],
    wild("ah2"),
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

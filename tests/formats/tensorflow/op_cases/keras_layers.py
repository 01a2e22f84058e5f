"""Whole Keras layers, some of which tf2onnx turns into one op."""

from functools import cache

import numpy as np

from tests.formats.tensorflow.op_cases.table import BOTH, case
from tests.formats.tensorflow.op_trials import real
from tests.support.frameworks import keras, tf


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


@cache
def _layer(make):
    keras.utils.set_random_seed(0)
    with tf.init_scope():
        layer = make()
        layer(np.zeros([1, 5, 4], np.float32))
        for weight in layer.weights:
            if "float" in weight.dtype:
                weight.assign(np.random.default_rng([*weight.shape]).uniform(0.1, 1, weight.shape))
    return layer


for name, make in {
    "layer norm": lambda: keras.layers.LayerNormalization(),
    "layer norm of two axes": lambda: keras.layers.LayerNormalization([1, 2], epsilon=0.1),
    "layer norm of a middle axis": lambda: keras.layers.LayerNormalization(1),
    "group norm": lambda: keras.layers.GroupNormalization(2),
    "bidirectional": lambda: keras.layers.Bidirectional(keras.layers.LSTM(2, return_sequences=True)),
    "plain LSTM": lambda: keras.layers.LSTM(2, "relu", use_bias=False),
    "causal": lambda: keras.layers.Conv1D(2, 2, padding="causal", dilation_rate=2),
    "transposed": lambda: keras.layers.Conv1DTranspose(2, 3, 2, "same"),
}.items():
    case(f": {name}", "float32", lambda x, make=make: _layer(make)(x), real("d54"), rounds=True)

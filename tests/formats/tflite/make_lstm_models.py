"""Writes recorded/lstm/, as TensorFlow's converter fuses and quantizes Keras 2's layers."""

from pathlib import Path

import numpy as np
import tensorflow as tf
import tf_keras
from tf_keras import layers

if __name__ == "__main__":
    tf_keras.utils.set_random_seed(0)
    sequences = np.random.default_rng(0).uniform(-1, 1, (20, 1, 12, 64)).astype(np.float32)
    both_ways = layers.Bidirectional(layers.LSTM(16, return_sequences=True))
    model = tf_keras.Sequential(
        [tf_keras.Input((12, 64), 1), both_ways, layers.LSTM(5, return_sequences=True)]
    )
    for name in ("weights", "integers"):
        converter = tf.lite.TFLiteConverter.from_keras_model(model)
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = (lambda: ([x] for x in sequences)) if name == "integers" else None
        (Path(__file__).parent / "recorded" / "lstm" / f"{name}.tflite").write_bytes(converter.convert())

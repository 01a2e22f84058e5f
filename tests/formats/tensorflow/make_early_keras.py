"""Writes recorded/keras_3_0.keras, and what it gives. Run it with a Python that has Keras 3.0.5."""

from pathlib import Path

import keras
import numpy as np
from keras import layers

if __name__ == "__main__":
    keras.utils.set_random_seed(0)
    result = image = keras.Input((12, 10, 3))
    augmenting = layers.RandomRotation(0.2), layers.RandomZoom(0.2), layers.RandomCrop(6, 7)
    for layer in (*augmenting, layers.Conv2DTranspose(2, 3, 2), layers.Reshape((13, 30)), layers.GRU(3)):
        result = layer(result)
    model, path = keras.Model(image, result), Path(__file__).parent / "recorded" / "keras_3_0"
    model.save(path.with_suffix(".keras"))
    pixels = np.random.default_rng(0).random((2, 12, 10, 3), np.float32)
    np.savez(path, image=pixels, result=model.predict(pixels))

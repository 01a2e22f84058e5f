"""Small whole models with seeded weights, and shorthands to convert and run a function."""

import numpy as np

import halfpixel
from tests.support.frameworks import Spec, keras, tf


def tensor_spec(spec):
    """From an example array, a float32 shape, a Spec or a TensorSpec."""
    if isinstance(spec, np.ndarray | Spec | tf.TensorSpec):
        return tf.TensorSpec(spec.shape, spec.dtype, getattr(spec, "name", None))
    return tf.TensorSpec(spec)


def traced(apply, *specs):
    signature = [tensor_spec(spec) for spec in specs]
    return tf.function(lambda *inputs: apply(*inputs), input_signature=signature, autograph=False)


def sessions(conversion):
    """Every way to run a model: with the library and without, optimised and not."""
    return [
        halfpixel.session(conversion, native=native, optimize=optimize, threads=1)
        for native in (True, False)
        for optimize in (True, False)
    ]


def classifier():
    """MobileNetV2 behind an antialiased resize of a uint8 photograph."""
    keras.utils.set_random_seed(0)
    network = keras.applications.MobileNetV2(
        (96, 96, 3), alpha=0.35, weights=None, classes=10, classifier_activation=None
    )
    # Untrained, the activations would fade to nothing on the way.
    for layer in network.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0
    network(np.random.default_rng(0).uniform(-1, 1, (4, 96, 96, 3)).astype(np.float32) / 2, training=True)
    photo = keras.Input((240, 320, 3), dtype="uint8", name="photo")
    small = keras.layers.Resizing(96, 96, antialias=True)(photo)
    return keras.Model(photo, network(keras.layers.Rescaling(1 / 127.5, -1)(small)))


def unet():
    """Open sizes, with a nearest, a bilinear and a transposed-convolution step up."""
    keras.utils.set_random_seed(0)
    layers = keras.layers
    x = image = keras.Input((None, None, 3), name="image")
    skips = []
    for width in (4, 8, 8):
        skips.append(layers.Conv2D(width, 3, padding="same", activation="relu")(x))
        x = layers.MaxPool2D()(skips[-1])
    ups = [
        layers.UpSampling2D(),
        layers.UpSampling2D(interpolation="bilinear"),
        layers.Conv2DTranspose(4, 3, 2, "same"),
    ]
    for up, skip in zip(ups, reversed(skips), strict=True):
        x = layers.Conv2D(8, 3, padding="same", activation="relu")(layers.Concatenate()([up(x), skip]))
    return keras.Model(image, layers.Conv2D(2, 1, activation="softmax", name="mask")(x))


def detector():
    """Proposes boxes, thins them out, crops their features and classifies the crops."""
    keras.utils.set_random_seed(0)
    layers, model = keras.layers, tf.Module()
    model.backbone = keras.Sequential(
        [keras.Input((None, None, 3)), layers.Conv2D(8, 3, 4, activation="relu")]
    )
    model.proposer = keras.Sequential([keras.Input((None, None, 8)), layers.Conv2D(5, 1)])
    model.head = keras.Sequential(
        [keras.Input((14, 14, 8)), layers.MaxPool2D(), layers.Flatten(), layers.Dense(3, "softmax")]
    )

    @tf.function(input_signature=[tf.TensorSpec([1, None, None, 3], name="image")], autograph=False)
    def detect(image):
        features = model.backbone(image)
        proposals = tf.reshape(tf.sigmoid(4 * model.proposer(features)), [-1, 5])
        centers, halves = proposals[:, :2], proposals[:, 2:4] / 4
        boxes = tf.concat([centers - halves, centers + halves], 1)
        kept = tf.gather(boxes, tf.image.non_max_suppression(boxes, proposals[:, 4], 12))
        crops = tf.image.crop_and_resize(features, kept, tf.zeros(tf.shape(kept)[:1], tf.int32), (14, 14))
        return {"boxes": kept, "classes": model.head(crops)}

    model.detect = detect
    return model

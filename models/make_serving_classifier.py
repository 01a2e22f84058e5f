"""Make the usual serving graph, from a file's bytes to class scores, as a SavedModel with random weights.

Two example images are written into the same folder.
"""

import argparse
from pathlib import Path

import numpy as np
import tensorflow as tf

SIDE = 64
CLASSES = 10


class Classifier(tf.Module):
    def __init__(self):
        rng = np.random.default_rng(0)
        self.kernel = tf.Variable(rng.normal(0, 0.3, (3, 3, 3, 16)).astype(np.float32))
        self.dense = tf.Variable(rng.normal(0, 0.5, (16, CLASSES)).astype(np.float32))

    def prepare(self, file):
        image = tf.io.decode_image(file, channels=3, expand_animations=False)
        image = tf.image.resize(image, [SIDE, SIDE])
        return (image / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]

    def classify(self, images):
        features = tf.nn.relu(tf.nn.conv2d(images, self.kernel, 2, "SAME"))
        return {"scores": tf.nn.softmax(tf.reduce_mean(features, [1, 2]) @ self.dense)}

    @tf.function(input_signature=[tf.TensorSpec([], tf.string, "image_bytes")])
    def serve_one(self, image_bytes):
        return self.classify(self.prepare(image_bytes)[None])

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "image_bytes")])
    def serve_batch(self, image_bytes):
        return self.classify(tf.map_fn(self.prepare, image_bytes, fn_output_signature=tf.float32))


def make(folder, batch=False):
    model = Classifier()
    tf.saved_model.save(model, str(folder), model.serve_batch if batch else model.serve_one)
    y, x = np.mgrid[:90, :120]
    picture = np.stack([2 * x, 2 * y, x * y % 256], -1).astype(np.uint8)
    Path(folder, "example.jpg").write_bytes(tf.io.encode_jpeg(picture).numpy())
    Path(folder, "example.png").write_bytes(tf.io.encode_png(picture[:50, ::-1]).numpy())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--batch", action="store_true", help="take a batch of files, through tf.map_fn")
    make(**vars(parser.parse_args()))

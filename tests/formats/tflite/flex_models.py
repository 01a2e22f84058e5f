"""Functions that TensorFlow's converter writes with Flex ops."""

import numpy as np

from tests.formats.tensorflow.models import traced
from tests.support.frameworks import tf
from tests.support.resizing import noise

IMAGE = noise([2, 9, 11, 3], "float32", 0, (0, 1))
BOXES = np.float32([[0.1, 0.2, 0.9, 0.7], [1.1, 0.8, -0.2, 0.3]])


def written(function, **settings):
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function.get_concrete_function()])
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
    converter.target_spec.experimental_select_user_tf_ops = ["ResizeArea", "ScaleAndTranslate", "Acos"]
    vars(converter).update(settings)
    return converter.convert()


def image_ops(image):
    crops = tf.image.crop_and_resize(tf.image.resize(image, (13, 6), "bicubic"), BOXES, [1, 0], (7, 8))
    return tf.image.resize(tf.image.resize(crops, (5, 3), "area"), (4, 6), "lanczos3", antialias=True)


def other_ops(image):
    patches = tf.image.extract_patches(
        tf.image.rgb_to_hsv(image), [1, 2, 2, 1], [1, 2, 2, 1], [1] * 4, "SAME"
    )
    return tf.math.erf(tf.roll(patches, 1, 2)) + tf.acos(image[:, :1, :1, :1])


def growing_list(image):
    rows = tf.TensorArray(tf.float32, 0, dynamic_size=True)
    count = tf.cast(image[0, 0, 0, 0] * 2, tf.int32) + 3
    return tf.while_loop(lambda i, _: i < count, lambda i, x: (i + 1, x.write(i, image[:, i])), [0, rows])[
        1
    ].stack()


def branching(image):
    return tf.cond(image[0, 0, 0, 0] > 0, lambda: tf.acos(image), lambda: -image)


def every_flex_model():
    functions = (traced(apply, IMAGE.shape) for apply in (image_ops, other_ops, growing_list, branching))
    return [written(function, _experimental_lower_tensor_list_ops=False) for function in functions]

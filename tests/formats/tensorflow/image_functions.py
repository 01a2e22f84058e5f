"""A call of each deterministic function of tf.image, tf.nn and keras.ops.image, and of each layer."""

from functools import cache

import numpy as np

from tests.formats.tensorflow.op_cases.images import corners
from tests.formats.tensorflow.op_cases.table import BOTH, PADDINGS, grid, weights
from tests.formats.tensorflow.op_trials import Case, Drawn, real, whole
from tests.support.frameworks import keras, tf

IMAGES, GRAY, LINES, VOLUMES = real("2hw3", 0, 1), real("2hw1", 0, 1), real("2w3"), real("2hwz3")
BYTES, BOXES, SCORES = whole("2hw3", 0, 255, "uint8"), corners("z4"), real("z")
FILL_MODES = ("constant", "nearest", "wrap", "reflect")
CALLS = {}


def namespace(path):
    root, *names = path.split(".")
    found = {"tf": tf, "keras": keras}[root]
    for name in names:
        found = getattr(found, name)
    return found


def calls(prefix, names, apply, *operands):
    """`apply` takes the function, and then the operands."""
    for path in (f"{prefix}.{name}" for name in names.split()):

        def call(*inputs, path=path):
            return apply(namespace(path), *inputs)

        CALLS[path] = Case(path, (), ("float32",), call, operands or (IMAGES,), rounds=True)


def plain(*arguments, **keywords):
    return lambda function, *inputs: function(*inputs, *arguments, **keywords)


def over(*arguments, **choices):
    return lambda function, *inputs: [function(*inputs, *arguments, **each) for each in grid(**choices)]


def image(names, apply=None, *operands):
    calls("tf.image", names, apply or plain(), *operands)


image("flip_left_right flip_up_down transpose image_gradients sobel_edges total_variation")
image("hsv_to_rgb rgb_to_hsv rgb_to_yiq rgb_to_yuv yiq_to_rgb yuv_to_rgb per_image_standardization")
image("grayscale_to_rgb", None, GRAY)
image(
    "adjust_brightness adjust_contrast adjust_gamma adjust_hue adjust_saturation central_crop", plain(0.625)
)
image("rgb_to_grayscale", lambda f, x, y: [f(x), f(y)], IMAGES, BYTES)
image("rot90", lambda f, x, turns: [f(x), f(x, 2), f(x[0], 3), f(x, turns)], IMAGES, whole("", -1, 5))
image(
    "convert_image_dtype",
    lambda f, x, y: [f(x * 2, tf.uint8, saturate=True), f(y, tf.float32), f(y, tf.uint16), f(y, tf.int8)],
    IMAGES,
    BYTES,
)
image("resize", over((7, 4), preserve_aspect_ratio=BOTH, antialias=BOTH))
image("resize_with_pad resize_with_crop_or_pad", plain(8, 7))
image("crop_to_bounding_box", plain(1, 2, 4, 3))
image("pad_to_bounding_box", plain(1, 2, 14, 15))
image("crop_and_resize", lambda f, x, boxes: f(x, boxes, [1, 0, 1], (4, 5)), IMAGES, real("34", 0, 1))
image("extract_glimpse", lambda f, x, at: f(x, (4, 3), at, noise="zero"), IMAGES, real("22"))
image(
    "extract_patches",
    over([1, 2, 3, 1], strides=[[1, 2, 1, 1]], rates=[[1, 1, 1, 1], [1, 3, 2, 1]], padding=PADDINGS),
)
image("psnr", plain(1.0), IMAGES, IMAGES)
image("ssim", plain(1.0, filter_size=3), IMAGES, IMAGES)
image("ssim_multiscale", plain(1.0, (0.4, 0.6), filter_size=2), IMAGES, IMAGES)
image(
    "draw_bounding_boxes",
    lambda f, x, b, c: [f(x, b, c), f(x, b, None), f(x[..., :1], b, c[:0])],
    IMAGES,
    real("254", -0.3, 1.3),
    real("34"),
)
image("non_max_suppression", plain(4, 0.3), BOXES, SCORES)
image("non_max_suppression_with_scores", over(6, 0.3, soft_nms_sigma=(0.0, 0.25)), BOXES, SCORES)
image("non_max_suppression_overlaps", plain(4, 0.6, -0.5), real("zz", 0, 1), SCORES)
image(
    "non_max_suppression_padded",
    lambda f, b, s: [f(b[0], s[0], 4, 0.4), f(b, s, 4, 0.4, 0.0, True, tile_size=4)],
    corners("2z4"),
    real("2z", 0, 1),
)
image("combined_non_max_suppression", plain(3, 5, 0.4), corners("2z34"), real("2z3"))


def nn(names, apply=None, *operands):
    calls("tf.nn", names, apply or plain(), *operands)


def filtered(shape, **choices):
    return lambda f, x: [f(x, weights(*shape), **each) for each in grid(padding=PADDINGS, **choices)]


def doubled(f, x, **settings):
    """A transposed convolution to twice the size, with two channels."""
    sizes = tf.concat([[2], tf.shape(x)[1:-1] * 2, [2]], 0)
    return f(x, weights(*[3] * (x.shape.rank - 2), 2, 3), sizes, **(settings or {"strides": 2}))


nn("avg_pool avg_pool2d max_pool max_pool2d", over(3, 2, padding=PADDINGS))
nn("avg_pool1d max_pool1d", over(3, 2, padding=PADDINGS), LINES)
nn("avg_pool3d max_pool3d", over(3, 2, padding=PADDINGS), VOLUMES)
nn("max_pool_with_argmax", over(3, 2, padding=PADDINGS, include_batch_in_index=BOTH))
nn("pool", over((2, 3), pooling_type=("AVG", "MAX"), dilations=(None, (2, 2))))
nn("conv1d", filtered((3, 3, 2), stride=(1, 2)), LINES)
nn("conv2d convolution", filtered((3, 2, 3, 2), strides=[1], dilations=(1, 2)))
nn("conv3d", filtered((2, 3, 2, 3, 2), strides=[[1, 2, 1, 2, 1]]), VOLUMES)
nn("atrous_conv2d", filtered((3, 2, 3, 2), rate=[2]))
nn("depthwise_conv2d", filtered((3, 2, 3, 2), strides=[[1] * 4], dilations=(None, (2, 2))))
nn("separable_conv2d", lambda f, x: f(x, weights(3, 3, 3, 2), weights(1, 1, 6, 2), [1, 2, 2, 1], "SAME"))
nn("conv1d_transpose", doubled, LINES)
nn("conv2d_transpose conv_transpose", doubled)
nn("conv3d_transpose", doubled, VOLUMES)
nn("atrous_conv2d_transpose", lambda f, x: f(x, weights(3, 3, 3, 3), tf.shape(x), 2, "SAME"))
nn(
    "depthwise_conv2d_backprop_input",
    lambda f, x: f(tf.shape(x) * [1, 2, 2, 1], weights(3, 3, 3, 1), x, [1, 2, 2, 1], "SAME"),
)
nn(
    "dilation2d erosion2d",
    filtered(
        (2, 3, 3), strides=([1] * 4, [1, 2, 3, 1]), data_format=["NHWC"], dilations=([1] * 4, [1, 3, 2, 1])
    ),
)
nn("depth_to_space", plain(2), real("2hw8"))
nn("space_to_depth", lambda f, x: f(tf.tile(x, [1, 2, 2, 1]), 2))
nn("space_to_batch", lambda f, x: f(tf.tile(x, [1, 2, 3, 1]), [2, 3], [[1, 1], [0, 3]]))
nn(
    "with_space_to_batch",
    lambda f, x: f(x, [2, 2], "VALID", lambda y, *_, **__: tf.nn.max_pool(y, 2, 1, "VALID")),
)
nn("local_response_normalization lrn", plain(1, 2.0, 0.5, 0.75))
nn("bias_add", lambda f, x: f(x, weights(3)))
nn("moments", plain([1, 2]))
nn("weighted_moments", lambda f, x, y: f(x, [1, 2], y), IMAGES, GRAY)
nn("batch_normalization", lambda f, x: f(x, weights(3), weights(3) + 2, weights(3), weights(3), 1e-3))
nn(
    "batch_norm_with_global_normalization",
    lambda f, x: f(x, weights(3), weights(3) + 2, weights(3), weights(3), 1e-3, True),
)
nn("l2_normalize", plain(-1))
nn(
    "crelu elu gelu leaky_relu log_softmax relu relu6 selu sigmoid silu softmax softplus softsign swish tanh",
    None,
    real("2hw3", -8, 8),
)
nn("top_k", plain(2))


def ops(names, apply=None, *operands):
    calls("keras.ops.image", names, apply or plain(), *operands)


def _near(values, spread):
    return lambda rng, shape, _: np.array(values) + np.array(spread) * rng.uniform(-1, 1, shape)


TRANSFORMS = Drawn("28", _near([1, 0, 0, 0, 1, 0, 0, 0], [2, 1, 9, 1, 2, 9, 0.02, 0.02]))
QUADS = Drawn("242", _near([[0, 0], [0, 6], [6, 0], [6, 6]], 1))
ops("hsv_to_rgb rgb_to_hsv rgb_to_grayscale sobel_edges")
ops(
    "affine_transform",
    over(interpolation=("nearest", "bilinear"), fill_mode=FILL_MODES, fill_value=[0.5]),
    IMAGES,
    TRANSFORMS,
)
ops("perspective_transform", over(interpolation=("nearest", "bilinear")), IMAGES, QUADS, QUADS)
ops(
    "map_coordinates",
    over(order=(0, 1), fill_mode=(*FILL_MODES, "mirror"), fill_value=[0.5]),
    real("79"),
    real("2z3", -14, 25),
)
ops("crop_images", plain(1, 2, target_height=3, target_width=2))
ops("pad_images", plain(1, 2, 3, 0))
ops("extract_patches", over((2, 3), strides=(None, 1), padding=("valid", "same")))
ops("extract_patches_3d", over(2, strides=(None, 1), padding=("valid", "same")), VOLUMES)
ops("reconstruct_patches", lambda f, x: f(x, 2), real("2348"))
ops("gaussian_blur", plain((3, 5), (1.0, 2.0)))
ops(
    "resize",
    lambda f, x: [
        f(x, (7, 4)),
        f(x, (7, 4), crop_to_aspect_ratio=True),
        f(x, (7, 4), pad_to_aspect_ratio=True),
    ],
)
ops(
    "scale_and_translate",
    lambda f, x, s, t: [f(x, (2, 6, 4, 3), s, t, (1, 2), way) for way in ("linear", "cubic", "lanczos3")],
    real("2793"),
    real("2", 0.5, 2),
    real("2"),
)
ops("ssim", plain(filter_size=3), IMAGES, IMAGES)


def layers(names, *arguments, operand=IMAGES, **keywords):
    """As in a saved model, which does not train. A layer's variables are made once, outside the trace."""

    @cache
    def built(kind):
        with tf.init_scope():
            layer = kind(*arguments, **keywords)
            layer.build((None, None, None, 3))
        return layer

    calls("keras.layers", names, lambda kind, x: built(kind)(x, training=False), operand)


layers("AugMix CutMix MixUp Mosaic RandAugment Solarization")
layers("AutoContrast Equalization", operand=real("2hw3", 0, 255))
layers("RandomColorJitter RandomElasticTransform RandomErasing RandomFlip RandomGaussianBlur RandomGrayscale")
layers("RandomInvert RandomPerspective RandomShear")
layers("RandomBrightness RandomColorDegeneration RandomContrast RandomHue RandomRotation", 0.5)
layers("RandomSaturation RandomSharpness RandomZoom", 0.5)
layers("RandomPosterization", 4)
layers("RandomTranslation", 0.2, 0.2)
layers("CenterCrop Resizing", 7, 6)
# Keras traces these two at known sizes alone.
layers("RandomCrop", 7, 6, operand=real("2893"))
layers("ContrastLimitedAdaptiveHistogramEqualization", tile_grid_size=(2, 2), operand=real("2893", 0, 255))
layers("Rescaling", 1 / 127.5, -1)
layers("Normalization", mean=[1, 2, 3], variance=[4, 5, 6])
layers("Discretization", [0.1, 0.5, 0.7])
layers("CategoryEncoding", 5, "count", operand=whole("2w", 0, 4))
layers("MaxNumBoundingBoxes", 4)
calls(
    "keras.layers",
    "Pipeline",
    lambda kind, x: kind([keras.layers.Rescaling(2), keras.layers.Resizing(4, 5)])(x),
)

"""The matrix of TensorFlow image ops."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from halfpixel._dialects.tensorflow import KERNELS
from tests.support.equivalence import Case
from tests.support.frameworks import keras, tf, tf_later
from tests.support.resizing import noise

METHODS = ("bilinear", "nearest", "bicubic", "area", "lanczos3", "lanczos5", "gaussian", "mitchellcubic")
FLAGS = {"legacy": {}, "corners": {"align_corners": True}, "centered": {"half_pixel_centers": True}}
DTYPES = ("uint8", "int8", "uint16", "int16", "int32", "int64", "float16", "bfloat16", "float64")
OPEN = (None, None, None, 3)
BOXES = {
    "inside": [[0.1, 0.2, 0.7, 0.9], [0.33, 0.05, 0.5, 0.61], [0, 0, 0.5, 0.5]],
    "whole": [[0, 0, 1, 1], [0, 0, 1, 1], [0.3, 0.1, 1, 1]],
    "flipped": [[1, 1, 0, 0], [0.8, 0.1, 0.2, 0.9], [0.7, 0.9, 0, 0]],
    "outside": [[-0.3, -0.2, 0.6, 1.4], [1.2, 1.1, 2, 2], [-1, -1, 2, 2]],
    "zero": [[0, 0, 0, 0], [0.5, 0.5, 0.5, 0.5], [1, 1, 1, 1]],
    "none": np.zeros((0, 4)),
}


@dataclass
class Call:
    """`apply` takes an image and then `others`, which are inputs of the model too."""

    family: str
    name: str
    apply: Callable
    shape: tuple = (1, 19, 26, 3)
    dtype: str = "float32"
    # The image's shape in the signature, where that is not `shape`.
    declared: tuple | None = None
    others: Sequence[np.ndarray] = ()

    def __str__(self):
        return f"{self.family}: {self.name}"

    def inputs(self):
        dtype = tf.as_dtype(self.dtype).as_numpy_dtype
        return [noise(self.shape, dtype), *self.others]

    def function(self):
        # The number of boxes is left open.
        others = [
            tf.TensorSpec([None, 4] if x.shape[1:] == (4,) else [None] * x.ndim, x.dtype) for x in self.others
        ]
        image = tf.TensorSpec(self.declared or self.shape, self.dtype)
        return tf.function(bound(self.apply), input_signature=[image, *others], autograph=False)

    def case(self):
        words = set(self.name.replace(",", " ").split())
        copies = "nearest" in words or self.family in ("glimpse", "plain crop")
        sines = any(word.startswith(("lanczos", "gaussian")) for word in words)
        return Case(str(self), self.function, self.inputs, run_live, not copies, sines)


def run_live(function, inputs, exact=False):
    return function(*inputs).numpy()


def bound(function, **keywords):
    """`function` with these keywords, as something that tf.function takes by position."""
    return lambda *inputs, **more: function(*inputs, **keywords, **more)


def raw_resize(op, size, **flags):
    return lambda x: getattr(tf.raw_ops, op)(images=x, size=size, **flags)


def _image_resizes():
    for method, antialias in itertools.product(METHODS, (False, True)):
        resize = bound(tf_later("image.resize"), method=method, antialias=antialias)
        name = f"{method}, antialias" if antialias else method
        if not (antialias and method in ("nearest", "area")):
            yield Call("tf.image.resize", f"{name}, down", bound(resize, size=(7, 11)))
            yield Call("tf.image.resize", f"{name}, up and down", bound(resize, size=(41, 15)))
            yield Call(
                "open sizes", f"{name}, size as input", resize, declared=OPEN, others=[np.int32([8, 37])]
            )
    for method in METHODS:
        resize = bound(tf_later("image.resize"), method=method, size=(12, 31))
        yield Call("tf.image.resize", f"{method}, one uint8 image", resize, (19, 26, 3), "uint8")
    for method in METHODS[:4]:
        resize = bound(tf_later("image.resize"), method=method, size=(9, 9), preserve_aspect_ratio=True)
        yield Call("open sizes", f"{method}, keeping the aspect", resize, declared=OPEN)


def _raw_resizes():
    ops = {
        "bilinear": "ResizeBilinear",
        "nearest": "ResizeNearestNeighbor",
        "bicubic": "ResizeBicubic",
        "area": "ResizeArea",
    }
    sizes = [((2, 26, 20, 2), (11, 6)), ((1, 7, 2, 3), (31, 13)), ((1, 5, 1, 4), (1, 6))]
    for (method, op), (mode, flags) in itertools.product(ops.items(), FLAGS.items()):
        if (method, mode) != ("area", "centered"):
            for shape, size in sizes:
                name = f"{method}, {mode}, {shape[1]}x{shape[2]} to {size[0]}x{size[1]}"
                yield Call(f"raw {method}", name, raw_resize(op, size, **flags), shape)
    for (method, op), dtype in itertools.product(ops.items(), DTYPES):
        yield Call("dtypes", f"{method}, {dtype}", raw_resize(op, (11, 33)), dtype=dtype)


def scale_and_translate(x, scale, translation, size=(13, 17), **attributes):
    return tf.raw_ops.ScaleAndTranslate(
        images=x, size=size, scale=scale, translation=translation, **attributes
    )


def _scaled_and_translated():
    for kernel, antialias in itertools.product(KERNELS, (False, True)):
        apply = bound(scale_and_translate, kernel_type=kernel, antialias=antialias)
        name = f"{kernel}, antialias" if antialias else kernel
        yield Call("ScaleAndTranslate", name, bound(apply, scale=[0.45, 1.7], translation=[2.3, -6.1]))
        if antialias:
            others = [np.float32([1.3, 0.37]), np.float32([-4.5, 3.25])]
            yield Call("ScaleAndTranslate", f"{name}, as inputs", apply, declared=OPEN, others=others)
    for dtype in ("uint8", "int64", "float16", "bfloat16", "float64"):
        apply = bound(scale_and_translate, scale=[0.7, 0.6], translation=[0.0, 1.0], kernel_type="triangle")
        yield Call("dtypes", f"ScaleAndTranslate, {dtype}", apply, dtype=dtype)


def _box_crops():
    batch = (2, 19, 26, 3)
    for method in ("bilinear", "nearest"):
        crop = bound(tf_later("image.crop_and_resize"), method=method, extrapolation_value=-7.5)
        for kind, listed in BOXES.items():
            others = [np.float32(listed), np.int32([1, 0, 1][: len(listed)])]
            yield Call(
                "crop_and_resize", f"{method}, {kind}", bound(crop, crop_size=(7, 11)), batch, others=others
            )
            for box in listed[:1]:
                fixed = bound(crop, boxes=np.float32([box]), box_indices=[1], crop_size=(8, 5))
                yield Call("crop_and_resize", f"{method}, one constant box, {kind}", fixed, batch)
        others = [np.float32(BOXES["inside"] + BOXES["outside"]), np.int32([0, 1] * 3)]
        for size in ((1, 1), (19, 26), (1, 9)):
            inputs = [*others, np.int32(size)]
            yield Call(
                "crop_and_resize",
                f"{method}, size {size} as input",
                crop,
                batch,
                declared=OPEN,
                others=inputs,
            )
    for dtype in (dtype for dtype in DTYPES if dtype != "bfloat16"):
        crop = bound(tf_later("image.crop_and_resize"), crop_size=(6, 4))
        yield Call("dtypes", f"crop_and_resize, {dtype}", crop, batch, dtype, others=others)


def glimpse(x, offsets, size=(6, 9), op="ExtractGlimpseV2", **flags):
    return getattr(tf.raw_ops, op)(
        input=x, size=size, offsets=offsets, noise="zero", uniform_noise=False, **flags
    )


def _glimpses():
    offsets = np.float32([[0, 0], [0.4, -0.7], [-0.95, 0.9], [0.55, 0.31], [3, -2]])
    for op, centered, normalized in itertools.product(
        ("ExtractGlimpse", "ExtractGlimpseV2"), *[(False, True)] * 2
    ):
        apply = bound(glimpse, op=op, centered=centered, normalized=normalized)
        name, placed = f"{op}, {centered=}, {normalized=}", offsets * np.float32(1 if normalized else 11)
        yield Call("glimpse", name, apply, (5, 19, 26, 3), others=[placed])
    yield Call("glimpse", "constant offsets", bound(glimpse, offsets=offsets), (5, 19, 26, 3))
    yield Call(
        "glimpse",
        "larger than the image",
        glimpse,
        (5, 4, 5, 3),
        declared=OPEN,
        others=[offsets, np.int32([9, 8])],
    )


def _pads_and_crops():
    crops = {
        "resize_with_crop_or_pad": bound(
            tf_later("image.resize_with_crop_or_pad"), target_height=24, target_width=15
        ),
        "central_crop": bound(tf_later("image.central_crop"), central_fraction=0.55),
        "crop_to_bounding_box": lambda x: tf.image.crop_to_bounding_box(x, 3, 5, 9, 14),
        "pad_to_bounding_box": lambda x: tf.image.pad_to_bounding_box(x, 3, 5, 30, 31),
    }
    for sizes, declared in (("known", None), ("open", OPEN)):
        for name, apply in crops.items():
            yield Call("plain crop", f"{name}, {sizes}", apply, declared=declared)
        for method in ("bilinear", "nearest", "lanczos3"):
            apply = bound(tf_later("image.resize_with_pad"), target_height=14, target_width=15, method=method)
            yield Call("resize_with_pad", f"{method}, {sizes}", apply, declared=declared)
    for dtype in DTYPES:
        yield Call(
            "plain crop",
            f"resize_with_crop_or_pad, {dtype}",
            crops["resize_with_crop_or_pad"],
            (19, 26, 3),
            dtype,
            OPEN[1:],
        )


def _layer(kind, *arguments, **options):
    return lambda x: getattr(keras.layers, kind)(*arguments, **options)(x)


def _keras_layers():
    for method in ("bilinear", "nearest", "bicubic", "lanczos3"):
        yield Call("Keras layers", f"Resizing, {method}", _layer("Resizing", 9, 33, method))
        yield Call(
            "Keras layers",
            f"UpSampling2D, {method}",
            _layer("UpSampling2D", (2, 3), interpolation=method),
            declared=OPEN,
        )
    yield Call("Keras layers", "Resizing, antialias", _layer("Resizing", 9, 7, antialias=True))
    for option in ("crop_to_aspect_ratio", "pad_to_aspect_ratio"):
        yield Call("Keras layers", f"Resizing, {option}", _layer("Resizing", 9, 7, **{option: True}))
    yield Call(
        "Keras layers",
        "Resizing, crop_to_aspect_ratio, open",
        _layer("Resizing", 9, 7, crop_to_aspect_ratio=True),
        declared=OPEN,
    )
    yield Call("plain crop", "CenterCrop", _layer("CenterCrop", 8, 11))
    yield Call("Keras layers", "CenterCrop, enlarging", _layer("CenterCrop", 30, 28))


def _nested():
    def area(x):
        return tf.image.resize(x, (5, 8), "area")

    def nearest(x):
        return tf.image.resize(x, (11, 6), "nearest")

    def halvings(x):
        def halve(turn, image):
            return turn + 1, tf.image.resize(image, tf.shape(image)[1:3] // 2, "bicubic")

        invariants = (tf.TensorShape([]), tf.TensorShape(OPEN))
        return tf.while_loop(lambda turn, _: turn < 2, halve, (0, x), invariants)[1]

    def cropped(x):
        return tf.image.crop_and_resize(x[None], BOXES["outside"], [0, 0, 0], (4, 5))

    def either(x):
        return tf.cond(tf.reduce_max(x) > 0, lambda: area(x), lambda: tf.image.resize(x, (5, 8)))

    def inner(x):
        return tf.function(lambda x: tf.function(area, autograph=False)(x), autograph=False)(x)

    def called_twice(apply, first, second):
        function = tf.function(apply, autograph=False)
        return function(first) - function(second)

    applies = {
        "map_fn": lambda x: tf.map_fn(area, x),
        "map_fn, nearest": lambda x: tf.map_fn(nearest, x),
        "map_fn, crops": lambda x: tf.map_fn(cropped, x),
        "cond": either,
        "cond in map_fn": lambda x: tf.map_fn(either, x),
        "map_fn in cond": lambda x: tf.cond(
            tf.reduce_max(x) > 0, lambda: tf.map_fn(area, x), lambda: area(x)
        ),
        "while_loop": halvings,
        "one loop called twice": lambda x: called_twice(lambda x: tf.map_fn(area, x), x, x[:, ::-1]),
        "one branch called twice": lambda x: called_twice(either, x, -x),
        "nested functions": inner,
        "functions in map_fn": lambda x: tf.map_fn(inner, x),
    }
    for name, apply in applies.items():
        yield Call("control flow", name, apply, (2, 19, 26, 3), declared=OPEN)


CALLS = [
    call
    for family in (
        _image_resizes,
        _raw_resizes,
        _scaled_and_translated,
        _box_crops,
        _glimpses,
        _pads_and_crops,
        _keras_layers,
        _nested,
    )
    for call in family()
]

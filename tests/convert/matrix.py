"""The models that must keep their pixels on the way to a device, and what becomes of each on each way."""

import contextlib
import io
import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

import halfpixel
from halfpixel._formats.options import Options
from halfpixel._formats.stand_in import StandInRunner
from halfpixel._formats.table import open_source
from halfpixel._verify.trials import Request, Trials
from halfpixel.errors import RunError, UnsupportedError
from tests.formats.coreml.writing import GOLDEN
from tests.formats.tensorflow.cases import METHODS, bound, glimpse
from tests.project.released_cases import CASES as RELEASED
from tests.support.frameworks import keras, tf, tf_later, torch
from tests.support.pipelines import CLASSIFIER, PIPELINES, network, pixels
from tests.support.pytorch_cases import module_of
from tests.support.resizing import EQUIVALENT_TOLERANCE, noise
from tests.support.runtimes import run_in
from tests.support.tools import TOOLS
from tests.support.verifying import SEGMENTER

RIGHT, REFUSED, CAUGHT, WRONG = "right", "refused", "caught by verify", "wrong"
RUNTIMES = ("onnxruntime", "web", "openvino", "opencv")
WAYS = (*RUNTIMES, *TOOLS)
# As shares of a result's extent. On noise, a position that is a tenth of a pixel off is beyond each.
_ROUNDING = {"float16": 2.0**-8, "quantize_static": 6 / 255, "quantize_dynamic": 6 / 255}
# In a network, rounding adds up from layer to layer. This bounds its root mean square.
_NETWORK_LOSS = 0.05
# Long enough that float16 cannot hold its positions.
IMAGE = noise((1, 301, 419, 3), "float32")
BOXES = np.float32([[0.1, 0.2, 1, 0.9], [0.83, 0.7, 0.13, 0], [-0.2, 0.31, 0.6, 1.3]])


@dataclass
class Model:
    name: str
    source: Callable[[], object]
    inputs: list
    options: dict = field(default_factory=dict)
    # The marker of the framework that it needs.
    needs: str | None = None
    # The name and shape that `--shape` fixes for a runtime that is to get a model of its own.
    fixed: dict | None = None
    is_network: bool = False
    recorded: list | None = None

    def __str__(self):
        return self.name


class Journey:
    """One model, converted and run live once for all ways."""

    def __init__(self, model):
        self.model, self.source = model, model.source()
        self.default = halfpixel.convert(self.source, **model.options).model

    def outcome(self, way):
        if way in TOOLS:
            return self._after(way)
        if way == "onnxruntime":
            return self._judged(halfpixel.session(self.default, native=False).run(self.model.inputs))
        if way == "web":
            return self._judged(run_in(way, self.default, self.model.inputs))
        shapes = {"shapes": self.model.fixed} if self.model.fixed else {}
        try:
            converted = halfpixel.convert(self.source, runtime=way, **self.model.options | shapes)
        except UnsupportedError:
            return REFUSED
        return self._judged(run_in(way, converted.model, self.model.inputs))

    def _after(self, tool):
        feed = {value.name: x for value, x in zip(self.default.graph.input, self.model.inputs, strict=False)}
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                changed = TOOLS[tool](self.default, [feed])
        except RecursionError:
            # onnxslim, on any model with both a function and a branch.
            return REFUSED
        with contextlib.suppress(RunError):
            session = halfpixel.session(changed, native=False)
            results = session.run(
                [x.astype(info.dtype) for x, info in zip(feed.values(), session.inputs, strict=True)]
            )
            if self._judged(results, _ROUNDING.get(tool, 0)) == RIGHT:
                return RIGHT
        return (
            CAUGHT
            if halfpixel.verify(self.source, changed, self.model.inputs, **self.model.options).cause
            else WRONG
        )

    def _judged(self, results, rounding=0):
        for actual, expected in zip(results, self._expected, strict=True):
            if actual.shape != expected.shape:
                return WRONG
            errors = np.abs(actual.astype(float) - expected)
            extent = float(expected.max(initial=0)) - float(expected.min(initial=0))
            if rounding and self.model.is_network:
                is_right = np.sqrt(np.mean(errors**2)) <= _NETWORK_LOSS * extent
            else:
                step = 1 if expected.dtype.kind in "iu" else 2 * np.spacing(expected.max())
                share = max(rounding, EQUIVALENT_TOLERANCE * (4 if self.model.is_network else 1))
                is_right = errors.max() <= max(share * extent, step)
            if not is_right:
                return WRONG
        return RIGHT

    @cached_property
    def _expected(self):
        """From the framework itself. For Arm's libraries and MPSGraph, our reference stands in."""
        if self.model.recorded:
            return self.model.recorded
        keys = dict(self.model.options)
        opened, options = open_source(self.source, keys.pop("preprocess", None)), Options.checked(**keys)
        with contextlib.closing(
            opened.format.runner(opened, options, False) or StandInRunner(opened, options)
        ) as runner:
            described = runner.describe()
            return Trials(runner, described, described.inputs, Request(self.model.inputs)).all[0].expected


def _tensorflow():
    def model(name, apply, *others, is_open=False, image=IMAGE, **keys):
        specs = [
            ("image", (1, None, None, 3) if is_open else image.shape),
            *(("other", x.shape) for x in others),
        ]

        def traced():
            signature = [tf.TensorSpec(shape, name=key) for key, shape in specs]
            return tf.function(lambda *inputs: apply(*inputs), input_signature=signature, autograph=False)

        fixed = {"image": image.shape} if is_open else None
        return Model(f"tensorflow {name}", traced, [image, *others], needs="tensorflow", fixed=fixed, **keys)

    resize = tf_later("image.resize")
    for method in METHODS:
        yield model(f"{method} down", bound(resize, size=(44, 61), method=method, antialias=True))
        yield model(
            f"{method} open", bound(resize, size=(86, 50), method=method, antialias=True), is_open=True
        )
    for method in METHODS[:4]:
        yield model(f"{method} up", bound(resize, size=(322, 500), method=method))
    for method in ("bilinear", "nearest"):
        crop = bound(
            tf_later("image.crop_and_resize"), box_indices=[0] * 3, crop_size=(23, 14), method=method
        )
        yield model(f"{method} constant boxes", bound(crop, boxes=BOXES))
        yield model(f"{method} boxes", crop, BOXES)
    padded = bound(tf_later("image.resize_with_pad"), target_height=64, target_width=64, method="lanczos3")
    yield model("letterbox", padded)
    yield model("letterbox open", padded, is_open=True)
    yield model("glimpse", bound(glimpse, size=(20, 31)), np.float32([[0.5, -0.75]]))
    turning = bound(tf_later("raw_ops.ImageProjectiveTransformV3"), output_shape=(40, 50), fill_value=7.0)
    matrix = [[5.1, 0.7, 3.3, -0.4, 6.3, 20.1, 0.001, 0]]
    yield model("warp", lambda x: turning(images=x, transforms=matrix, interpolation="BILINEAR"))

    def small_network():
        keras.utils.set_random_seed(0)
        layers = keras.layers
        return keras.Sequential(
            [
                keras.Input(IMAGE.shape[1:], 1),
                layers.Resizing(40, 52, "area"),
                layers.Conv2D(6, 3, activation="relu"),
                layers.UpSampling2D(2, interpolation="bicubic"),
                layers.Conv2D(2, 3),
            ]
        )

    yield Model("keras network", small_network, [IMAGE], needs="tensorflow", is_network=True)


def _pytorch():
    planes = IMAGE.transpose(0, 3, 1, 2).copy()

    def antialiased(x):
        return torch.nn.functional.interpolate(x, (44, 61), mode="bicubic", antialias=True)

    shapes = {"shapes": {"": planes.shape}}
    yield Model("pytorch module", lambda: module_of(antialiased), [planes], shapes, "torch")


def _described():
    """The sources of the first release's models, all at fixed sizes and the default level."""
    for name, case in RELEASED.items():
        if not callable(case.source) and not name.startswith("tensorflow"):
            shapes = {"input_0" if isinstance(case.source, dict) else "image": case.inputs[0].shape}
            needs = {"pytorch": "torch", "opencv": "opencv"}.get(name.partition("-")[0])
            options = case.options | {"shapes": shapes}
            yield Model(name, lambda case=case: case.source, case.inputs, options, needs)


def _pipelines():
    image = pixels(301, 419)
    for name, pipeline in PIPELINES.items():
        needs = "opencv" if pipeline.get("framework") == "opencv" else None
        yield Model(
            f"pipeline {name}",
            lambda pipeline=pipeline: pipeline,
            [image],
            needs=needs,
            fixed={"image": image.shape},
        )
    joined = {"preprocess": CLASSIFIER}
    yield Model(
        "pipeline and network", network, [image], joined, fixed={"image": image.shape}, is_network=True
    )


def _files():
    yield Model(
        "tflite network",
        lambda: SEGMENTER,
        [noise((1, 104, 104, 3), "float32", between=(0, 1))],
        is_network=True,
    )
    for name in ("bilinear", "mobilenet", "unet_flexible", "vit", "warp"):
        path, arrays = GOLDEN / f"{name}.mlpackage", np.load(GOLDEN / f"{name}.npz")
        yield Model(
            f"coreml {name}",
            lambda path=path: path,
            [arrays["x"]],
            needs="coreml",
            is_network=True,
            recorded=[arrays["y"]],
        )


MODELS = list(itertools.chain(_tensorflow(), _pytorch(), _described(), _pipelines(), _files()))

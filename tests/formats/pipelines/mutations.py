"""Seeded chains of preprocessing calls and seeded configs, mostly damaged, alone and in front of a model.

python -m tests.formats.pipelines.mutations SECONDS [FIRST_SEED] tries new seeds, and prints each fault.
"""

import copy
import json
import random
import sys
from contextlib import suppress

import halfpixel
from halfpixel._formats.descriptions import frameworks
from halfpixel._formats.pipelines.huggingface_config import ProcessorConfig
from halfpixel._formats.pipelines.processors import PROCESSORS
from halfpixel._formats.pipelines.timm import TimmConfig
from halfpixel.errors import InvalidInputError, RunError
from tests.formats.damage import slots
from tests.formats.descriptions.mutations import NUMBERS, damage, spellings
from tests.support.fuzzing import fuzz, succeeds
from tests.support.pipelines import MEAN, STD, UNIT, encoded, network, pixels, quantized_tflite

_GLUE = [
    UNIT,
    {"op": "Cast", "dtype": "uint8", "scale": [1, 2, 3], "offset": 1},
    {"op": "Transpose", "perm": [2, 0, 1]},
    {"op": "Slice", "axes": [0, 1], "starts": [1, 0], "ends": [5, 3]},
    {"op": "Flip", "axes": [1]},
]
_CALLS = {
    "torchvision": [
        {"op": "Resize", "size": 18, "max_size": 40},
        {"op": "Resize", "size": [16, 16]},
        {"op": "CenterCrop", "size": 16},
        {"op": "Pad", "padding": [1, 2], "fill": 0},
        {"op": "Grayscale", "num_output_channels": 3},
        {"op": "ToTensor"},
        {"op": "ToImage"},
        {"op": "PILToTensor"},
        {"op": "ToDtype", "dtype": "float32", "scale": True},
        {"op": "ConvertImageDtype"},
        {"op": "Normalize", "mean": MEAN, "std": STD},
    ],
    "pillow": [
        {"op": "resize", "size": [16, 16]},
        {"op": "resize", "size": [16, 16], "box": [0.5, 0, 4, 3], "reducing_gap": 2},
        {"op": "reduce", "factor": [2, 3], "box": [0, 1, 5, 4]},
        {"op": "crop", "box": [-1, 0, 15, 16]},
        {"op": "convert", "mode": "RGB"},
        {"op": "open"},
        {"op": "exif_transpose"},
    ],
    "opencv": [
        {"op": "resize", "dsize": [16, 16]},
        {"op": "resize", "fx": 0.7, "fy": 2},
        {"op": "letterbox", "size": 16, "value": [1, 2, 3], "stride": 4},
        {"op": "letterbox", "size": [16, 16], "scale_output": "scale", "offsets_output": "offsets"},
        {"op": "copyMakeBorder", "top": 1, "bottom": 9, "left": 2, "right": 0, "borderType": 0, "value": 7},
        {"op": "cvtColor", "code": "BGR2RGB"},
        {"op": "imdecode", "flags": 1},
    ],
    "pytorch": [
        {"op": "interpolate", "size": [16, 16], "mode": "bilinear"},
        {"op": "interpolate", "scale_factor": 1.5},
    ],
    "coreml": [
        {"op": "resize_bilinear", "target_size_height": 16, "target_size_width": 16},
        {"op": "resize_nearest_neighbor", "target_size_height": 16, "target_size_width": 16},
        {"op": "upsample_bilinear", "scale_factor_height": 2, "scale_factor_width": 1.5},
        {"op": "upsample_nearest_neighbor", "scale_factor_height": 2, "scale_factor_width": 3},
        {
            "op": "crop_resize",
            "inputs": ["image", "boxes", "indices"],
            "target_height": 4,
            "target_width": 3,
            "sampling_mode": "ALIGN_CORNERS",
        },
    ],
}
_BOXES = [
    {"name": "boxes", "dtype": "float32", "shape": [2, 4]},
    {"name": "indices", "dtype": "int32", "shape": [2]},
]
_SHAPES = [[9, 7, 3], [None, None, None], [9, None], [3, 9, 7], [1, 3, 9, None], [2, 9, 7, 4]]
_SIZES = [
    16,
    {"height": 16, "width": 16},
    {"shortest_edge": 16},
    {"shortest_edge": 16, "longest_edge": 24},
    {"longest_edge": 16},
    {"max_height": 16, "max_width": 16},
]
_PROCESSOR_KEYS = {
    "crop_size": 16,
    "pad_size": {"height": 32, "width": 32},
    "resample": 3,
    "crop_pct": 0.9,
    "rescale_factor": 0.0123,
    "image_mean": MEAN,
    "image_std": STD,
    "size_divisor": 8,
    "ensure_multiple_of": 2,
    "max_size": 30,
    "default_to_square": False,
    "use_square_size": False,
    "pad_and_return_pixel_mask": True,
    "data_format": "channels_first",
}
_TIMM_KEYS = {"input_size": [3, 16, 16], "crop_pct": 0.9, "mean": MEAN, "std": STD}
_MODELS = [network(), network([None, 3, None, None], opset=11), quantized_tflite(1 / 255, -128)]
# With a larger number in it, a pipeline may rightly take gigabytes to run.
_LARGEST_RUN = 40


def _chain(rng):
    """Each of these gives a pipeline, and the keys in it that take one of a few values."""
    name, calls, choices = rng.choice(list(_CALLS)), [], []
    for _ in range(rng.randint(1, 4)):
        own = name if rng.random() < 0.9 else rng.choice(list(_CALLS))
        call = copy.deepcopy(rng.choice(_CALLS[own] if rng.random() < 0.8 else _GLUE))
        call |= {} if own == name else {"framework": own}
        calls += [dict(UNIT), call] if own == "coreml" else [call]
        choices += spellings(call, next(x for x in frameworks.load(own).calls if x.__name__ == call["op"]))
    chain = {"framework": name, "calls": calls}
    if rng.random() < 0.3:
        image = {"name": "image", "dtype": rng.choice(["uint8", "float32"]), "shape": rng.choice(_SHAPES)}
        chain["inputs"] = copy.deepcopy([image, *(_BOXES if name == "coreml" else ())])
    return chain, choices + spellings(chain, frameworks.load(name).settings)


def _processor(rng):
    name = rng.choice(list(PROCESSORS)) + rng.choice(
        ["ImageProcessor", "ImageProcessorFast", "FeatureExtractor"]
    )
    keys = dict(rng.sample(list(_PROCESSOR_KEYS.items()), rng.randrange(6)))
    config = copy.deepcopy({"image_processor_type": name, "size": rng.choice(_SIZES), **keys})
    return rng.choice([config] * 5 + [{"image_processor": config}]), spellings(config, ProcessorConfig)


def _timm(rng):
    keys = copy.deepcopy(_TIMM_KEYS)
    return rng.choice([keys, {"architecture": "resnet18", "pretrained_cfg": keys}]), spellings(
        keys, TimmConfig
    )


def _numbers(pipeline):
    return [(node, key) for node, key in slots(pipeline) if type(node[key]) in (int, float)]


def mutated(rng):
    pipeline, choices = rng.choice([_chain] * 4 + [_processor, _processor, _timm])(rng)
    donors = [copy.deepcopy(pipeline)]
    for node, key, values in rng.sample(choices, min(rng.randrange(3), len(choices))):
        node[key] = rng.choice(values)
    if (numbers := _numbers(pipeline)) and rng.random() < 0.5:
        number = rng.choice([*NUMBERS, 10**9])
        for node, key in rng.choices(numbers, k=rng.randint(1, 2)):
            node[key] = number
    if rng.random() < 0.25:
        damage(pipeline, rng, donors)
    return pipeline


def converts(seed, folder):
    """Whether the pipeline converts. One that does is also run, if it is small."""
    rng, path = random.Random(seed), folder / "pipeline.json"
    path.write_text(json.dumps(pipeline := mutated(rng)), encoding="utf-8")
    model = rng.choice([None] * 4 + _MODELS)
    options = {"exact": rng.random() < 0.3, "decode": rng.random() < 0.15}
    options["to"] = "tflite" if (model is None or model is _MODELS[-1]) and rng.random() < 0.2 else "onnx"

    def convert():
        result = halfpixel.convert(model or path, preprocess=model and path, **options)
        json.dumps(result.report.to_dict(), allow_nan=False)
        is_small = all(abs(node[key]) <= _LARGEST_RUN for node, key in _numbers(pipeline))
        if is_small and options["to"] == "onnx":
            session, image = halfpixel.session(result, threads=1), pixels(9, 7)
            with suppress(InvalidInputError, RunError):
                session.run(encoded(image) if session.inputs[0].encoded_image else image)

    return succeeds(convert)


if __name__ == "__main__":
    sys.exit(fuzz(converts, *sys.argv[1:]))

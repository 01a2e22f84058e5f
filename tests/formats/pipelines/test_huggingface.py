"""Hugging Face configs, against the live processors of both backends."""

import json
import subprocess
import sys

import numpy as np
import pytest
from onnx import TensorProto, helper
from PIL import Image

import halfpixel
from halfpixel._formats.pipelines.processors import PROCESSORS
from halfpixel.errors import InvalidInputError, InvalidModelError, UnsupportedError
from tests.support.frameworks import transformers
from tests.support.pipelines import assert_follows, encoded, network, pixels

BACKENDS = ("pillow", "torchvision")
# Portrait, landscape, tiny and 12 megapixels.
PHOTOS = [(641, 427), (375, 500), (7, 11), (3024, 4032)]
SQUARE = {"height": 40, "width": 40}
# Smaller than in real files, whose spellings these have.
VARIANTS = [
    ("ViT", {"size": 24, "resample": 0}),
    (
        "ViT",
        {"size": {"max_height": 30, "max_width": 44}, "do_pad": True, "pad_size": 44, "do_normalize": False},
    ),
    ("ViT", {"size": [20, 31], "resample": 1, "do_rescale": False, "image_mean": 120, "image_std": 57.5}),
    ("ViT", {"size": 24, "do_rescale": False, "do_normalize": False}),
    ("ViT", {"size": 24, "rescale_factor": 0.0123, "do_normalize": False}),
    ("DeiT", {"size": 31, "crop_size": 24}),
    ("DeiT", {"do_resize": False, "crop_size": {"height": 48, "width": 47}}),
    ("ConvNext", {"size": 24, "crop_pct": 0.9}),
    ("CLIP", {"size": 25, "crop_size": 22, "do_convert_rgb": True}),
    ("Bit", {"size": {"shortest_edge": 30, "longest_edge": 45}, "do_center_crop": False}),
    ("Detr", {"size": 40, "max_size": 66, "format": "coco_detection"}),
    ("Detr", {"size": {"max_height": 40, "max_width": 40}, "pad_size": {"height": 44, "width": 41}}),
    ("Detr", {"size": SQUARE, "pad_and_return_pixel_mask": False}),
    ("RTDetr", {"size": {"max_height": 40, "max_width": 40}, "do_pad": True, "pad_size": SQUARE}),
    ("Yolos", {"size": 50, "max_size": 96}),
    ("Segformer", {"size": 24, "reduce_labels": True, "do_center_crop": True, "crop_size": 8}),
    ("DPT", {"size": 42, "keep_aspect_ratio": True, "ensure_multiple_of": 14}),
    ("DPT", {"size": 45, "ensure_multiple_of": 6, "do_center_crop": True, "crop_size": 20}),
    ("DPT", {"do_resize": False, "do_pad": True, "size_divisor": 16}),
    ("Sam", {"size": {"longest_edge": 41}, "pad_size": {"height": 48, "width": 48}}),
    ("EfficientNet", {"size": 24, "rescale_offset": True, "rescale_factor": 1 / 127.5, "resample": 0}),
    ("EfficientNet", {"size": 24, "include_top": False, "do_center_crop": True, "crop_size": 17}),
]


def live(name, backend, config=()):
    return getattr(transformers, f"{name}ImageProcessor{'Pil' * (backend == 'pillow')}").from_dict(
        dict(config)
    )


def outputs_of(processor):
    def run(image):
        results = processor(Image.fromarray(image), return_tensors="pt")
        return [results.pop("pixel_values"), *results.values()]

    return run


@pytest.mark.exhaustive
@pytest.mark.vision
@pytest.mark.torch
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", PROCESSORS)
def test_each_class_gives_its_bits_from_one_model(name, backend):
    config = {"image_processor_type": f"{name}ImageProcessor"}
    assert_follows(config, outputs_of(live(name, backend)), PHOTOS, backend=backend)


@pytest.mark.vision
@pytest.mark.torch
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("name", "keys"), VARIANTS, ids=str)
def test_size_rules_and_older_spellings(name, keys, backend):
    config = {"feature_extractor_type": f"{name}FeatureExtractor", **keys}
    sizes = np.random.default_rng(0).integers(33, 100, (40, 2)).tolist()
    assert_follows(
        config, outputs_of(live(name, backend, keys)), [*sizes, (40, 40), (50, 96)], backend=backend
    )


@pytest.mark.vision
@pytest.mark.torch
@pytest.mark.parametrize("backend", BACKENDS)
def test_a_live_processor_follows_its_class(backend):
    processor = live("Detr", backend, {"size": 40, "max_size": 66})
    assert_follows(processor, outputs_of(processor))
    result = halfpixel.verify(
        processor, halfpixel.convert(processor, exact=True, decode=True), decode=True, exact=True
    )
    assert result.headline.startswith("Verified") and "transformers" in result.against
    with pytest.raises(UnsupportedError, match="ViTImageProcessor' is not known"):
        halfpixel.convert(type("ViTImageProcessor", (type(processor),), {"__module__": "theirs"})())


@pytest.mark.vision
@pytest.mark.torch
def test_a_file_is_read_as_load_image_reads_it(tmp_path):
    config = {"image_processor_type": "CLIPImageProcessor", "size": 20, "crop_size": 20}
    session = halfpixel.session(halfpixel.convert(config, decode=True))
    for file in (encoded(pixels(30, 47), orientation=6), encoded(pixels(30, 47, 4), "PNG", 3)):
        (tmp_path / "file").write_bytes(file)
        image = transformers.image_utils.load_image(str(tmp_path / "file"))
        np.testing.assert_array_equal(
            session.run(file)[0], live("CLIP", "pillow", config)(image)["pixel_values"]
        )


@pytest.mark.vision
@pytest.mark.torch
def test_each_model_type_has_the_processor_that_transformers_gives_it():
    mapping = transformers.models.auto.image_processing_auto.IMAGE_PROCESSOR_MAPPING_NAMES
    ours = {
        kind: f"{name}ImageProcessor"
        for name, each in PROCESSORS.items()
        for kind in each.model_types.split()
    }
    assert ours == {kind: mapping[kind]["torchvision"] for kind in ours}


VIT = {"do_normalize": True, "do_resize": True, "image_mean": [0.5] * 3, "image_std": [0.5] * 3, "size": 16}


def vit_input(image):
    unit = (np.float64(Image.fromarray(image).resize((16, 16), Image.BILINEAR)) * (1 / 255)).astype(
        np.float32
    )
    return ((unit - 0.5) / 0.5).transpose(2, 0, 1)[None]


def test_a_config_without_a_class_takes_it_from_the_model_beside_it(tmp_path):
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(VIT), encoding="utf-8")
    with pytest.raises(InvalidModelError, match=r"names no processor class, and no config\.json"):
        halfpixel.convert(tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": "vit"}', encoding="utf-8")
    for given in (tmp_path, tmp_path / "preprocessor_config.json"):
        assert_follows(given, vit_input)
    with pytest.raises(InvalidModelError, match="describes a model, and not its preprocessing"):
        halfpixel.convert(tmp_path / "config.json")


@pytest.mark.slow
def test_converting_a_file_imports_no_framework():
    program = (
        f"import halfpixel, sys; halfpixel.convert({VIT | {'image_processor_type': 'ViTImageProcessorFast'}})"
    )
    check = "; assert not {'transformers', 'torch'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", program + check]).returncode == 0


@pytest.mark.parametrize(
    ("suffix", "option", "backend"), [("", None, 0), ("Fast", None, 1), ("Fast", "pillow", 0)]
)
def test_the_report_says_which_backend_and_how_to_choose_the_other(suffix, option, backend):
    report = halfpixel.convert({"image_processor_type": f"ViTImageProcessor{suffix}"}, backend=option).report
    assert f"the {BACKENDS[backend]} backend" in report.notes[
        0
    ] and f"--backend {BACKENDS[1 - backend]}" in str(report)
    assert report.ops[0].source.framework == ("pillow", "pytorch")[backend]


def test_the_mask_goes_to_the_input_of_its_name():
    mask = helper.make_tensor_value_info("pixel_mask", TensorProto.INT64, ["n", "h", "w"])
    nodes = [
        helper.make_node("Cast", ["pixel_mask"], ["m"], to=1),
        helper.make_node("Add", ["pixel_values", "m"], ["nchw"]),
    ]
    model = network(["n", 3, "h", "w"], before=nodes, inputs=[mask], name="pixel_values")
    config = {"image_processor_type": "DetrImageProcessor", "size": 16, "max_size": 24, "pad_size": 24}
    joined, alone = (
        halfpixel.session(halfpixel.convert(*x, **y))
        for x, y in (([model], {"preprocess": config}), ([config], {}))
    )
    assert [each.name for each in alone.outputs] == ["pixel_values", "pixel_mask"]
    expected = halfpixel.session(model).run(alone.run(pixels(30, 40))[::-1])
    np.testing.assert_array_equal(joined.run(pixels(30, 40)), expected)


def test_a_mask_of_a_fixed_size_stays_an_input():
    mask = helper.make_tensor_value_info("pixel_mask", TensorProto.INT64, ["n", 64, 64])
    model = network(["n", 3, "h", "w"], inputs=[mask], name="pixel_values")
    conversion = halfpixel.convert(model, preprocess={"image_processor_type": "DetrImageProcessor"})
    assert [each.name for each in conversion.model.graph.input] == ["pixel_mask", "image"]
    assert "stays an input" in str(conversion.report)


@pytest.mark.parametrize(
    ("keys", "error", "message"),
    [
        (
            {"image_processor_type": "DonutImageProcessor"},
            UnsupportedError,
            "'DonutImageProcessor' is not known",
        ),
        ({"do_flip_channel_order": True}, UnsupportedError, "'do_flip_channel_order' is not known"),
        ({"do_normalise": True}, UnsupportedError, "Did you mean 'do_normalize'"),
        ({"data_format": "channels_last"}, UnsupportedError, "'data_format'"),
        ({"size": {"longest_edge": 20}}, InvalidModelError, "ViTImageProcessor: its 'size'"),
        ({"size": "224"}, InvalidModelError, "'size'"),
        ({"image_std": None}, InvalidModelError, "needs 'image_std'"),
        ({"image_mean": [0.5, 0.5]}, InvalidModelError, "'image_mean'"),
        (
            {"image_processor_type": "ViTImageProcessorFast", "resample": 4},
            InvalidModelError,
            "no BOX for tensors",
        ),
    ],
)
def test_what_is_not_known_is_refused_by_name(keys, error, message):
    with pytest.raises(error, match=message):
        halfpixel.convert({"image_processor_type": "ViTImageProcessor", **keys})


def test_the_backend_is_only_for_these_configs():
    with pytest.raises(InvalidInputError, match="'backend' is for a Hugging Face config"):
        halfpixel.convert({"pretrained_cfg": {}}, backend="pillow")


def test_a_hub_s_name_is_not_taken_for_a_path():
    with pytest.raises(InvalidInputError, match="fetches nothing"):
        halfpixel.convert("models/tiny_segmenter.tflite", preprocess="microsoft/resnet-50")

"""torchvision's transforms and timm's configs, against the live libraries."""

import numpy as np
import pytest
from PIL import Image

import halfpixel
from halfpixel.errors import UnsupportedError
from tests.support.frameworks import timm, torch, torchvision
from tests.support.pipelines import CLASSIFIER, MEAN, SIZES, STD, assert_follows, pixels

pytestmark = [pytest.mark.vision, pytest.mark.torch]
RANDOM_SIZES = [*SIZES, *np.random.default_rng(1).integers(9, 90, (30, 2)).tolist()]
# Each takes the module of v1 or of v2.
EITHER = {
    "classifier": lambda t: [t.Resize(33), t.CenterCrop(28), t.ToTensor(), t.Normalize(MEAN, STD)],
    "capped": lambda t: [t.Resize(30, t.InterpolationMode.BICUBIC, max_size=41), t.PILToTensor()],
    "stretched": lambda t: [
        t.Resize((21, 34), Image.LANCZOS),
        t.PILToTensor(),
        t.ConvertImageDtype(torch.float),
    ],
    "nearest": lambda t: [t.Resize([19], t.InterpolationMode.NEAREST_EXACT), t.ToTensor()],
    "larger crop": lambda t: [t.CenterCrop((48, 51)), t.ToTensor()],
    "padded": lambda t: [t.Pad((1, 2, 3, 4), (9, 8, 7)), t.Pad(2, padding_mode="reflect"), t.PILToTensor()],
    "gray": lambda t: [t.Grayscale(), t.Resize(20), t.ToTensor(), t.Normalize([0.5], [0.25])],
    "three grays": lambda t: [t.Compose([t.Grayscale(3)]), t.ToTensor()],
    "tensor crop": lambda t: [t.ToTensor(), t.CenterCrop(31), t.Pad([1, 2], 0.5)],
}
ONLY_V2 = {
    "tensors": lambda t: [
        t.ToImage(),
        t.Resize(33, t.InterpolationMode.BICUBIC),
        t.CenterCrop(28),
        t.ToDtype(torch.float32, scale=True),
        t.Normalize(MEAN, STD),
    ],
    "longest": lambda t: [
        t.RGB(),
        t.ToImage(),
        t.Resize(None, max_size=40),
        t.ToDtype(torch.float16, scale=True),
    ],
    "unscaled": lambda t: [
        t.ToImage(),
        t.ToDtype(torch.uint8, scale=True),
        t.ToDtype(torch.float32),
        t.ToPureTensor(),
    ],
}


def module(api):
    return __import__("torchvision.transforms.v2", fromlist=["v2"]) if api == 2 else torchvision.transforms


def on_pixels(transform):
    return lambda image: transform(Image.fromarray(image))


@pytest.mark.filterwarnings("ignore:The transform `ToTensor")
@pytest.mark.parametrize(("api", "name"), [(1, x) for x in EITHER] + [(2, x) for x in EITHER | ONLY_V2])
def test_a_live_transform(api, name):
    transform = module(api).Compose((EITHER | ONLY_V2)[name](module(api)))
    assert_follows(transform, on_pixels(transform), RANDOM_SIZES)


@pytest.mark.parametrize(("first", "step"), [("ToTensor", 5e-4), ("PILToTensor", 1)])
def test_a_resize_in_floats_is_equivalent(first, step):
    transform = module(1).Compose([getattr(module(1), first)(), module(1).Resize(20)])
    conversion = halfpixel.convert(transform)
    (actual,) = halfpixel.session(conversion).run(pixels(45, 68))
    np.testing.assert_allclose(np.float32(actual), on_pixels(transform)(pixels(45, 68)).float(), atol=step)
    assert halfpixel.verify(transform, conversion).headline.startswith("Verified")


def test_the_preset_of_pretrained_weights():
    preset = torchvision.models.ResNet50_Weights.IMAGENET1K_V2.transforms()
    assert_follows(preset, on_pixels(preset))


def test_a_description_is_run_in_torchvision():
    result = halfpixel.verify(CLASSIFIER, halfpixel.convert(CLASSIFIER, exact=True), exact=True)
    assert result.headline.startswith("Verified: the model matches torchvision")


@pytest.mark.parametrize("api", [1, 2])
@pytest.mark.parametrize("name", ["RandomHorizontalFlip", "ColorJitter", "RandAugment"])
def test_a_random_augmentation_is_refused_by_name(api, name):
    with pytest.raises(UnsupportedError, match=f"{name}: it is a random augmentation"):
        halfpixel.convert(module(api).Compose([module(api).Resize(8), getattr(module(api), name)()]))


def test_code_of_the_user_s_own_is_refused():
    with pytest.raises(UnsupportedError, match="Lambda"):
        halfpixel.convert(module(1).Compose([module(1).Lambda(lambda image: image)]))


@pytest.mark.parametrize("crop_mode", ["center", "squash", "border"])
@pytest.mark.parametrize("size", [(3, 32, 32), (3, 24, 40)])
def test_a_timm_config_and_its_live_transform(crop_mode, size):
    keys = {"input_size": size, "crop_pct": 0.95, "crop_mode": crop_mode, "mean": MEAN, "num_classes": 10}
    transform = timm.data.create_transform(**timm.data.resolve_data_config(pretrained_cfg=keys))
    config = {"architecture": "resnet18", "pretrained_cfg": keys}
    for pipeline in (config, transform):
        assert_follows(pipeline, on_pixels(transform), RANDOM_SIZES)
    assert "timm" in halfpixel.verify(config, halfpixel.convert(config)).headline

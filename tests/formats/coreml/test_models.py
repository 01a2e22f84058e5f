"""Whole models that coremltools writes from PyTorch: architectures, images, classifiers and detectors."""

import json

import numpy as np
import pytest

import halfpixel
from halfpixel.errors import InvalidInputError
from tests.formats.coreml import architectures
from tests.formats.coreml.architectures import ARCHITECTURES, seeded
from tests.formats.coreml.kinds import with_suppression
from tests.formats.coreml.writing import (
    ENCODINGS,
    WRITES,
    assert_close,
    assert_runs_like,
    in_pytorch,
    mb,
    network,
    noise,
    outputs_of,
    program,
    quietly,
    traced,
)
from tests.support.frameworks import ct, tf, torch

pytestmark = WRITES
TENSOR = noise(1, 3, 64, 96)
PIXELS = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)
BIAS = [-2.1, -2.0, -1.5]


def metadata(converted):
    return {entry.key: entry.value for entry in converted.model.metadata_props}


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("make", ARCHITECTURES)
def test_an_architecture(make, encoding):
    module = seeded(make)
    assert_runs_like(traced(module, TENSOR, encoding), [TENSOR], in_pytorch(module, TENSOR))


@pytest.mark.parametrize("make", [architectures.vit, architectures.deeplab_v3, architectures.mobilenet_v3])
def test_float16_for_the_newest_systems(make):
    module = seeded(make)
    converted = halfpixel.convert(traced(module, TENSOR, ios=18, half=True))
    assert "float16" in converted.report.notes[0]
    assert_close(halfpixel.session(converted).run(TENSOR), in_pytorch(module, TENSOR), 1e-3)
    assert halfpixel.verify(module, converted)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("is_listed", [False, True])
def test_flexible_shapes(encoding, is_listed):
    module, other = seeded(architectures.unet), noise(1, 3, 20, 36)
    sides = [ct.RangeDim(16, 128, default=n) for n in TENSOR.shape[2:]]
    shape = ct.EnumeratedShapes([TENSOR.shape, other.shape]) if is_listed else (1, 3, *sides)
    model = traced(module, TENSOR, encoding, [ct.TensorType("x", shape)])
    for x in (TENSOR, other):
        assert_close(outputs_of(model, x), in_pytorch(module, x))
    fixed = halfpixel.convert(model, shapes={"x": other.shape})
    assert halfpixel.session(fixed).outputs[0].shape == (1, 3, 20, 36) and not fixed.report.notes
    assert "would not take" in halfpixel.convert(model, shapes={"x": (1, 3, 8, 8)}).report.notes[0]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("colors", ["RGB", "BGR"])
def test_an_image_classifier(encoding, colors):
    module, labels = seeded(architectures.resnet), [f"é <{index}>" for index in range(10)]
    image = ct.ImageType("photo", TENSOR.shape, scale=1 / 60, bias=BIAS, color_layout=ct.colorlayout[colors])
    model = traced(module, TENSOR, encoding, [image], classifier_config=ct.ClassifierConfig(labels))
    tensor = np.float32(PIXELS[..., :: 1 if colors == "RGB" else -1] / 60 + BIAS).transpose(2, 0, 1)[None]
    converted = assert_runs_like(model, [PIXELS], in_pytorch(module, tensor))
    (output,) = converted.model.graph.output
    assert json.loads(metadata(converted)["coreml.labels"]) == {output.name: labels}
    assert halfpixel.verify(module, converted)
    wrong = halfpixel.verify(module, converted, value_range=(0, 1))
    assert not wrong and wrong.cause


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("colors", ["RGB", "BGR", "GRAYSCALE"])
def test_an_image_output(encoding, colors):
    count, layout = 1 if colors == "GRAYSCALE" else 3, ct.colorlayout[colors]
    gains = np.float32([1.3, -0.4, 0.7][:count])

    class Tint(torch.nn.Module):
        def forward(self, x):
            return x * torch.from_numpy(gains).view(-1, 1, 1) + 20.125

    sides = [n if encoding == "neuralnetwork" else ct.RangeDim(8, 99, default=n) for n in (9, 14)]
    shape = ct.Shape((1, count, *sides))
    outputs = [ct.ImageType("y", color_layout=layout)]
    model = traced(
        Tint(),
        TENSOR[:, :count, :9, :14],
        encoding,
        [ct.ImageType("x", shape, color_layout=layout)],
        outputs=outputs,
    )
    pixels = PIXELS[:9, :14, :count].copy()
    (result,) = outputs_of(model, pixels)
    assert result.dtype == np.uint8
    assert_close(
        [result], [np.rint(pixels * gains[:: -1 if colors == "BGR" else 1] + 20.125).clip(0, 255)], 0
    )


def test_a_mean_image_and_integer_labels_at_rank_5():
    mean, weights = noise(3, 4, 5), noise(6, 60)

    def write(builder):
        builder.add_inner_product("dense", weights, None, 60, 6, False, "x", "out")
        builder.set_pre_processing_parameters(["x"], is_bgr=True)
        builder.set_class_labels([5, 4, 3, 2, 1, 9])
        builder.nn_spec.preprocessing[0].meanImage.meanImage.extend(mean.ravel())

    pixels = PIXELS[:4, :5].copy()
    expected = weights @ (pixels[..., ::-1].transpose(2, 0, 1) - mean).ravel()
    converted = assert_runs_like(
        network(write, [mean.shape], rank5=True, mode="classifier"), [pixels], [expected[None]]
    )
    assert json.loads(metadata(converted)["coreml.labels"]) == {"out": [5, 4, 3, 2, 1, 9]}


def suppressed(scores, boxes, overlap, floor, per_class):
    """The rows that TensorFlow keeps."""
    corners = np.c_[boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2]
    best, classes = scores.max(1), scores.argmax(1) * per_class
    groups = [np.flatnonzero(classes == each) for each in np.unique(classes)]
    kept = np.concatenate(
        [
            rows[tf.image.non_max_suppression(corners[rows], best[rows], 999, overlap, float(floor))]
            for rows in groups
        ]
    )
    return kept[np.argsort(-best[kept])]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_detector_with_suppression(encoding):
    module = seeded(architectures.yolo)
    detector, (scores, boxes) = traced(module, TENSOR, encoding), in_pytorch(module, TENSOR)
    counts = set()
    for per_class in (False, True):
        kept = suppressed(scores, boxes, 0.3, 0.6, per_class)
        converted = assert_runs_like(
            with_suppression(detector, per_class), [TENSOR], [scores[kept], boxes[kept]]
        )
        assert json.loads(metadata(converted)["coreml.labels"]) == {"confidence": list("abc")}
        for overlap, floor in ((0.1, 0.7), (0.5, 2)):
            rows = suppressed(scores, boxes, overlap, floor, per_class)
            feed = {"x": TENSOR, "iou": np.array(overlap, np.float32), "floor": np.array(floor, np.float32)}
            assert_close(halfpixel.session(converted).run(feed), [scores[rows], boxes[rows]])
            counts |= {len(kept), len(rows)}
    assert len(counts) == 5
    for low, high in ((3, 3), (0, 5), (110, -1), (110, 110)):
        rows = kept[: max(high, 0) or None]
        filled = [np.pad(x[rows], [(0, max(low - len(rows), 0)), (0, 0)]) for x in (scores, boxes)]
        assert_close(outputs_of(with_suppression(detector, True, (low, high), False), TENSOR), filled)


@pytest.mark.parametrize(("encoding", "ios"), [("neuralnetwork", None), ("mlprogram", 15), ("mlprogram", 17)])
@pytest.mark.parametrize("per_class", [False, True])
def test_suppression_as_an_op(encoding, ios, per_class):
    boxes, scores = np.abs(noise(2, 30, 4)) + 0.2, np.abs(noise(2, 30, 3))
    floor, order = ({}, (0, 2, 1)) if ios == 17 else ({"score_threshold": 1.0}, (0, 1, 2))
    inputs = [x.transpose(order).copy() for x in (boxes, scores)]
    keys = {"iou_threshold": 0.1, "max_boxes": 14, "per_class_suppression": per_class, **floor}
    model = program(lambda x, y: mb.non_maximum_suppression(boxes=x, scores=y, **keys), inputs, encoding, ios)
    kept = [
        suppressed(*pair, 0.1, floor.get("score_threshold", -1), per_class)[:14]
        for pair in zip(scores, boxes, strict=True)
    ]
    indices = np.array([np.pad(rows, (0, 14 - len(rows)), constant_values=-1) for rows in kept])
    found = [
        (np.take_along_axis(x, indices[..., None], 1) * (indices[..., None] >= 0)).transpose(order)
        for x in (boxes, scores)
    ]
    assert_runs_like(model, inputs, [*found, indices, np.array(list(map(len, kept)))][: 3 + bool(floor)])


def test_a_function_is_chosen_by_its_name(tmp_path):
    functions = ct.utils.MultiFunctionDescriptor()
    for name, write in (("rectified", mb.relu), ("absolute", mb.abs)):
        program(lambda x, write=write: write(x=x), [TENSOR], ios=18).save(str(tmp_path / f"{name}.mlpackage"))
        functions.add_function(str(tmp_path / f"{name}.mlpackage"), "main", name)
    functions.default_function_name, both = "absolute", tmp_path / "both.mlpackage"
    with quietly():
        ct.utils.save_multifunction(functions, str(both))
    assert_close(outputs_of(both, TENSOR), [np.abs(TENSOR)], 0)
    assert_close(outputs_of(both, TENSOR, signature="rectified"), [TENSOR.clip(0)], 0)
    with pytest.raises(InvalidInputError, match=r"no function 'other'.*'rectified'"):
        halfpixel.convert(both, signature="other")


def test_the_suppression_op_keeps_its_best_box():
    inputs = [np.abs(noise(1, 3, 4)), np.float32([[[0.1], [0.3], [0.2]]])]
    keys = {"iou_threshold": 0.5, "score_threshold": 0.9, "max_boxes": 2}
    model = program(lambda x, y: mb.non_maximum_suppression(boxes=x, scores=y, **keys)[2:], inputs)
    assert [each.tolist() for each in outputs_of(model, *inputs)] == [[[1, -1]], [1]]


def test_a_classifier_at_the_end_of_a_pipeline():
    head = torch.nn.Linear(10, 3)
    module, config = seeded(architectures.resnet), ct.ClassifierConfig(list("abc"))
    first = traced(module, TENSOR, outputs=[ct.TensorType("features")])
    second = traced(head, noise(1, 10), inputs=[ct.TensorType("features", (1, 10))], classifier_config=config)
    with quietly():
        joined = ct.utils.make_pipeline(first, second)
    assert_runs_like(joined, [TENSOR], in_pytorch(lambda x: head(module(x)), TENSOR))


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_twin_of_a_tensor_model_may_have_other_layouts_and_types(encoding):
    class Segmenter(torch.nn.Module):
        def __init__(self, channel_axis, gain=2):
            super().__init__()
            self.axis, self.gain = channel_axis, gain

        def forward(self, x):
            return x * self.gain, x.argmax(self.axis)

    converted = halfpixel.convert(traced(Segmenter(1), TENSOR, encoding))
    for gain in (2, 2.1):
        twin = halfpixel.convert(Segmenter(3, gain), shapes={"x": (1, 64, 96, 3)})
        assert bool(halfpixel.verify(twin, converted)) == (gain == 2)


def test_an_optional_array_of_any_length():
    spec = network(lambda builder: builder.add_add_broadcastable("sum", ["x", "y"], "out"), [(3,), (1,)])
    optional = spec.description.input[1].type
    optional.isOptional, optional.multiArrayType.doubleDefaultValue = True, 2
    optional.multiArrayType.shapeRange.sizeRanges.add(lowerBound=1, upperBound=3)
    session = halfpixel.session(halfpixel.convert(spec))
    assert_close(session.run({"x": noise(3)}), [noise(3) + 2])
    assert_close(session.run({"x": noise(3), "y": noise(3)}), [noise(3) * 2])

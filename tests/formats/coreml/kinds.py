"""Small models with each compression of weights, and of each kind, as coremltools writes them."""

from importlib import import_module

import numpy as np

from tests.formats.coreml.writing import ENCODINGS, mb, noise, program, quietly, traced
from tests.support.frameworks import ct, torch

IMAGE = noise(1, 8, 6, 7)


def module_with_weights():
    torch.manual_seed(0)
    nn = torch.nn
    layers = (
        nn.Conv2d(8, 16, 3),
        nn.ConvTranspose2d(16, 8, 2, 2, groups=2),
        nn.BatchNorm2d(8),
        nn.Conv2d(8, 4, 1),
    )
    return nn.Sequential(*layers, nn.Flatten(2), nn.Linear(80, 16), nn.Flatten(), nn.Linear(64, 8))


_PRUNED = ("prune_weights", "OpMagnitudePrunerConfig", {"target_sparsity": 0.6})


def _palette(bits, **keys):
    return "palettize_weights", "OpPalettizerConfig", {"mode": "uniform", "nbits": bits, **keys}


def _linear(dtype, **keys):
    return "linear_quantize_weights", "OpLinearQuantizerConfig", {"dtype": dtype, **keys}


COMPRESSIONS = [
    *((16, [_palette(bits)], "lut_to_dense") for bits in (1, 6)),
    (16, [_linear("uint8", mode="linear")], "affine_dequantize"),
    (16, [_PRUNED], "sparse_to_dense"),
    (18, [_palette(3, granularity="per_grouped_channel", group_size=2)], "lut_to_dense"),
    (
        18,
        [_linear("int4", mode="linear", granularity="per_block", block_size=4)],
        "blockwise_shift_scale",
    ),
    (18, [_PRUNED, _linear("int8")], "sparse_blockwise_shift_scale"),
    (18, [_PRUNED, _palette(2)], "lut_to_sparse"),
    (18, [_palette(4), _linear("uint8", granularity="per_tensor")], "blockwise_shift_scale"),
]
QUANTIZATIONS = [
    (8, "LINEAR_QUANTIZATION"),
    (3, "LINEAR_QUANTIZATION"),
    (8, "LINEAR_SYMMETRIC"),
    (5, "LOOKUP_TABLE_LINEAR"),
]


def compressed(ios, steps):
    optimize = import_module("coremltools.optimize.coreml")
    model = traced(module_with_weights(), IMAGE, ios=ios, half=True)
    with quietly():
        for index, (function, config, keys) in enumerate(steps):
            chosen = optimize.OptimizationConfig(getattr(optimize, config)(weight_threshold=8, **keys))
            model = getattr(optimize, function)(
                model, chosen, **({"joint_compression": True} if index else {})
            )
    return model


def quantized_network(bits, mode):
    tools = import_module("coremltools.models.neural_network.quantization_utils")
    spec = traced(module_with_weights(), IMAGE, "neuralnetwork").get_spec()
    with quietly():
        return tools._quantize_spec_weights(
            spec, bits, getattr(ct.models.model, f"_QUANTIZATION_MODE_{mode}")
        )


def with_suppression(detector, per_class=False, rows=None, takes_thresholds=True):
    """A pipeline, as Ultralytics' exporter joins one."""
    spec = detector.get_spec()
    whole = type(spec)(specificationVersion=spec.specificationVersion)
    whole.pipeline.models.append(spec)
    stage = whole.pipeline.models.add(specificationVersion=3)
    stage.description.input.extend(spec.description.output)
    rule = stage.nonMaximumSuppression
    rule.confidenceInputFeatureName, rule.coordinatesInputFeatureName = (
        x.name for x in spec.description.output
    )
    rule.confidenceOutputFeatureName, rule.coordinatesOutputFeatureName = "confidence", "coordinates"
    rule.iouThresholdInputFeatureName, rule.confidenceThresholdInputFeatureName = "iou", "floor"
    rule.iouThreshold, rule.confidenceThreshold, rule.pickTop.perClass = 0.3, 0.6, per_class
    rule.stringClassLabels.vector.extend("abc")
    for name, width in (("confidence", 3), ("coordinates", 4)):
        array = stage.description.output.add(name=name).type.multiArrayType
        array.dataType = array.DOUBLE
        for low, high in (rows, (width, width)) if rows else ():
            array.shapeRange.sizeRanges.add(lowerBound=low, upperBound=high)
    whole.description.input.extend(spec.description.input)
    for name in ("iou", "floor") * takes_thresholds:
        whole.description.input.add(name=name).type.doubleType.SetInParent()
    whole.description.output.extend(stage.description.output)
    with quietly():
        return ct.models.MLModel(whole, weights_dir=detector.weights_dir, skip_model_load=True)


def compressed_models():
    yield from (compressed(ios, steps) for ios, steps, _ in COMPRESSIONS)
    yield from (quantized_network(*each) for each in QUANTIZATIONS)


def whole_models():
    """Pipelines, suppression, classifiers, and images as inputs and outputs."""
    boxes, scores, pixels = np.abs(noise(6, 4)), np.abs(noise(6, 3)), noise(1, 3, 9, 14)
    limits = {"iou_threshold": 0.1, "score_threshold": 1.0, "max_boxes": 4}
    classifier = torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten())
    for encoding in ENCODINGS:
        detector = program(lambda x, y: (mb.abs(x=x), mb.abs(x=y)), [scores, boxes], encoding)
        yield with_suppression(detector, True, (2, 5))
        yield program(
            lambda x, y: mb.non_maximum_suppression(boxes=x, scores=y, **limits),
            [boxes[None], scores[None]],
            encoding,
        )
        image = ct.ImageType(
            "x", ct.EnumeratedShapes([pixels.shape, (1, 3, 5, 6)]), scale=0.5, bias=[1, 2, 3]
        )
        yield traced(
            classifier, pixels, encoding, [image], classifier_config=ct.ClassifierConfig(list("abc"))
        )
        yield traced(
            torch.nn.ReLU(), pixels, encoding, [ct.ImageType("x", pixels.shape)], outputs=[ct.ImageType("y")]
        )

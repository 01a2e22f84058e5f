"""The kinds of model that convert: a network in either encoding, suppression, and a pipeline of those."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx_ir as ir

from halfpixel._formats.coreml.features import Feature
from halfpixel._formats.coreml.network import LayeredNetwork
from halfpixel._formats.coreml.node import MilNode
from halfpixel._formats.coreml.ops.movement import reshaped
from halfpixel._formats.coreml.ops.suppression import winners
from halfpixel._formats.coreml.package import Package
from halfpixel._formats.coreml.program import MilProgram
from halfpixel._formats.coreml.schema import Message, chosen
from halfpixel._graph.builder import Builder
from halfpixel._graph.nn.padding import filled_to
from halfpixel._limits import MAX_DIM, MAX_NESTING, check_limit
from halfpixel.errors import InvalidInputError, InvalidModelError, UnsupportedError

Values = Mapping[str, ir.Value]
_SUPPRESSION = "nonMaximumSuppression"
# These run a network that is part of Apple's operating systems.
_CREATE_ML = {"visionFeaturePrint", "audioFeaturePrint", "soundAnalysisPreprocessing"}
_CREATE_ML |= {"textClassifier", "wordTagger", "gazetteer", "wordEmbedding"}


@dataclass
class ModelStage:
    kind: str
    content: Message
    description: Message
    network: MilProgram | LayeredNetwork | None = None
    # By output, once it is written.
    labels: dict[str, list[Any]] = field(default_factory=dict)

    @property
    def inputs(self) -> list[Feature]:
        return list(map(Feature.of, self.description.input))

    @property
    def outputs(self) -> list[Feature]:
        return list(map(Feature.of, self.description.output))

    def defaults(self) -> dict[str, float]:
        """For the inputs that can be left out."""
        if self.kind != _SUPPRESSION:
            return {each.name: each.default for each in self.inputs if each.default is not None}
        return dict(self._thresholds())

    def write(self, builder: Builder, values: Values) -> dict[str, ir.Value]:
        """`values` has the features of every stage before."""
        node = MilNode(builder, self.kind, self.kind)
        if self.network is None:
            with node.converting():
                return self._suppress(node, values) if self.kind == _SUPPRESSION else {}
        opened = {}
        for feature in self.inputs:
            at = MilNode(builder, feature.name, "input")
            at.require(feature.name in values, "no input of the model, and no stage before, gives it")
            with at.converting():
                value = feature.opened(at, values[feature.name])
                if isinstance(self.network, LayeredNetwork):
                    value = self.network.blob(at, feature, value)
                opened[feature.name] = value
        results = self.network.write(builder, opened)
        if isinstance(self.network, MilProgram):
            self.labels = self.network.labels
        elif self.kind == "neuralNetworkClassifier":
            with node.converting():
                scores, labels = self.network.scores(node, results)
            names = [
                x.name
                for x in self.outputs
                if x.dtype is None or x.name == self.description.predictedFeatureName
            ]
            self.labels = dict.fromkeys(names, labels)
            results |= dict.fromkeys(names, scores)
        return {feature.name: self._closed(builder, feature, results) for feature in self.outputs}

    def _closed(self, builder: Builder, feature: Feature, results: Values) -> ir.Value:
        node = MilNode(builder, feature.name, "output")
        node.require(feature.name in results, "it is an output that nothing gives")
        if feature.name in self.labels:
            return results[feature.name]
        if feature.dtype is None:
            raise node.unsupported("is neither an array, an image nor a classifier's")
        is_rank5 = isinstance(self.network, LayeredNetwork) and self.network.is_rank5
        with node.converting():
            return feature.closed(node, results[feature.name], 3 if is_rank5 else None)

    def _suppress(self, node: MilNode, values: Values) -> dict[str, ir.Value]:
        builder, stated = node.builder, self.content
        names = stated.coordinatesOutputFeatureName, stated.confidenceOutputFeatureName
        boxes, scores = (
            builder.cast(values[name], np.float32)
            for name in (stated.coordinatesInputFeatureName, stated.confidenceInputFeatureName)
        )
        # A network of rank 5 hands them on with further axes.
        boxes = boxes if node.rank(boxes) == 2 else reshaped(node, boxes, [-1, 4])
        scores = scores if node.rank(scores) == 2 else reshaped(node, scores, [node.dims(boxes)[0], -1])
        overlap, floor = (
            builder.cast(values.get(name) or builder.constant(default), np.float32)
            for name, default in self._thresholds()
        )
        least, most = self._row_bounds()
        kept = winners(node, boxes, scores, overlap, floor, stated.pickTop.perClass, most)
        if labels := stated.stringClassLabels.vector or stated.int64ClassLabels.vector:
            self.labels = {names[1]: list(labels)}
        rows = [node.op("Gather", each, kept) for each in (boxes, scores)]
        return {
            name: filled_to(builder, x, least, may_exceed=least != most) if least else x
            for name, x in zip(names, rows, strict=True)
        }

    def _thresholds(self) -> list[tuple[str, float]]:
        """Suppression's overlap and floor: the input that may set each, and its value otherwise."""
        stated = self.content
        return [
            (stated.iouThresholdInputFeatureName, stated.iouThreshold),
            (stated.confidenceThresholdInputFeatureName, stated.confidenceThreshold),
        ]

    def _row_bounds(self) -> tuple[int, int | None]:
        """Either output's shape may bound the number of boxes."""
        for feature in self.outputs:
            firsts = [each[0] for each in feature.extents if each] or [
                (n, n) for n in feature.default_shape[:1] if n > 0
            ]
            if firsts:
                least, highs = min(low for low, _ in firsts), [high for _, high in firsts]
                check_limit("the number of boxes", least, MAX_DIM)
                return least, None if None in highs else max(high or 0 for high in highs)
        return 0, None


def described(package: Package, function: str | None) -> tuple[Message, str]:
    """The description and the name of the function to convert."""
    description = package.model.description
    functions = {each.name: each for each in description.functions} or {"main": description}
    name = function or description.defaultFunctionName or next(iter(functions))
    if name not in functions:
        raise InvalidInputError(
            f"{package.label} has no function {name!r}. It has: {', '.join(map(repr, functions))}."
        )
    return functions[name], name


def stages_of(
    model: Message, description: Message, function: str, package: Package, depth: int = 0
) -> Iterator[ModelStage]:
    check_limit("the depth of pipelines", depth, MAX_NESTING)
    kind, content = chosen(model)
    if kind.startswith("pipeline"):
        for inner in (content if kind == "pipeline" else content.pipeline).models:
            yield from stages_of(inner, inner.description, "main", package, depth + 1)
    elif kind == "mlProgram":
        yield ModelStage(kind, content, description, MilProgram(content, function, package))
    elif kind.startswith("neuralNetwork"):
        yield ModelStage(kind, content, description, LayeredNetwork(content, package))
    elif kind in (_SUPPRESSION, "identity"):
        yield ModelStage(kind, content, description)
    elif kind in _CREATE_ML:
        raise UnsupportedError(
            f"cannot convert {package.label}: it is a Create ML model, whose {kind} runs a network that is "
            "part of Apple's operating system, and is not in the file. Train a model that holds its own "
            "network."
        )
    elif kind:
        raise UnsupportedError(
            f"cannot convert {package.label}: it holds a {kind}, and only neural networks and their "
            "suppression convert. Convert the model that it was made from."
        )
    else:
        raise InvalidModelError(f"{package.label} holds no model, or one that needs a newer coremltools.")

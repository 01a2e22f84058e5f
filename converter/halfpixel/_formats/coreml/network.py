"""Walks a NeuralNetwork, and calls each layer's function."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import onnx_ir as ir

from halfpixel._formats.coreml.features import Feature
from halfpixel._formats.coreml.layer import LAYERS, NetworkLayer
from halfpixel._formats.coreml.node import MilNode
from halfpixel._formats.coreml.package import Package
from halfpixel._formats.coreml.schema import Message, chosen
from halfpixel._formats.handlers import load_handlers
from halfpixel._graph.builder import Builder
from halfpixel._graph.nn.dims import product, reshape
from halfpixel._graph.values import constant_of, maker, shape_of

load_handlers(f"{__package__}.ops")
load_handlers(f"{__package__}.layers")

# These count their axes from the end, so they give the same without the sequence axis of a rank-5 blob.
# Left out between them, it keeps no runtime from seeing a plain convolutional network.
_FROM_THE_END = frozenset(
    """activation add average batchnorm bias concat convolution crop dot flatten innerProduct l2normalize lrn
    max min multiply mvn padding pooling reduce reorganizeData resizeBilinear scale slice softmax split unary
    upsample""".split()  # noqa: SIM905
)
# By an array's rank: the axes that make it [sequence, batch, C, H, W].
_RANK5_AXES = {1: [0, 1, 3, 4], 2: [1, 3, 4], 3: [0, 1], 4: [0]}


class LayeredNetwork:
    def __init__(self, network: Message, package: Package) -> None:
        self._network, self._package = network, package
        self.operations: Sequence[Message] = network.layers
        self.is_rank5 = not network.arrayInputShapeMapping

    def unsupported(self) -> Iterator[tuple[str, str]]:
        """The type and the name of each layer that has no function."""
        for layer in self.operations:
            kind, params = chosen(layer)
            if kind == "custom":
                yield f"the custom layer {params.className!r}, whose code is in its app", layer.name
            elif kind not in LAYERS:
                yield kind or "a layer that is newer than this coremltools", layer.name

    def scaling(self, image: Feature) -> tuple[np.ndarray | None, ...]:
        """An image input's scale, and the bias that is added to it."""
        steps = [step for step in self._network.preprocessing if step.featureName in (image.name, "")]
        if not steps:
            return None, None
        kind, step = chosen(steps[0])
        if kind == "meanImage":
            return None, -np.array(step.meanImage, np.float32).reshape(
                image.default_shape[2], *image.default_shape[:2]
            )
        if kind != "scaler":
            return None, None
        biases = {"R": step.redBias, "G": step.greenBias, "B": step.blueBias, "L": step.grayBias}
        bias = np.array([biases[color] for color in image.colors or ""], np.float32).reshape(-1, 1, 1)
        # Where only biases are set, the scale is absent, and so reads as 0.
        return np.array(step.channelScale or 1, np.float32), bias

    def blob(self, node: MilNode, feature: Feature, value: ir.Value) -> ir.Value:
        """An input as the layers see it. An image comes as float NCHW."""
        if not feature.colors:
            axes = _RANK5_AXES.get(node.rank(value)) if self.is_rank5 else None
            return value if axes is None else node.op("Unsqueeze", value, axes)
        scale, bias = self.scaling(feature)
        value = value if scale is None or scale == 1 else node.op("Mul", value, scale)
        value = value if bias is None or not bias.any() else node.op("Add", value, bias)
        return value if self._network.imageInputShapeMapping else node.op("Unsqueeze", value, [0])

    def write(self, builder: Builder, inputs: Mapping[str, ir.Value]) -> dict[str, ir.Value]:
        """Every blob, by its name."""
        blobs = dict(inputs)
        for layer in self.operations:
            kind, params = chosen(layer)
            node = MilNode(builder, layer.name or "/".join(layer.output), kind)
            for name in layer.input:
                node.require(name in blobs, f"nothing before it gives its input {name!r}")
            operands = [blobs[name] for name in layer.input]
            with node.converting():
                has_sequence = kind in _FROM_THE_END and not getattr(params, "sequenceConcat", False)
                has_sequence &= all((shape_of(x) or ())[:-4] == (1,) for x in operands)
                operands = [_without_sequence(node, x) for x in operands] if has_sequence else operands
                stated = [None] * len(layer.output)
                made = LAYERS[kind](
                    NetworkLayer(
                        builder, node.name, kind, self._package, stated, params=params, operands=operands
                    )
                )
                results = [made] if isinstance(made, ir.Value) else made
                node.require(0 < len(layer.output) <= len(results), f"it has {len(layer.output)} outputs")
                for name, result in zip(layer.output, results, strict=False):
                    node.check_size(node.shape(result))
                    # No blob has rank 0.
                    is_short = has_sequence or not node.rank(result)
                    blobs[name] = node.op("Unsqueeze", result, [0]) if is_short else result
        return blobs

    def scores(self, node: MilNode, blobs: Mapping[str, ir.Value]) -> tuple[ir.Value, list[Any]]:
        """A classifier's, and its labels."""
        name = self._network.labelProbabilityLayerName or self.operations[-1].output[0]
        node.require(name in blobs, f"no layer gives its probabilities, {name!r}")
        value, lengths = blobs[name], node.dims(blobs[name])
        if len(lengths) == 5:
            value = reshape(node.builder, value, [product(lengths[:2]), product(lengths[2:])])
        return value, list(getattr(chosen(self._network)[1], "vector", []))


def _without_sequence(node: MilNode, blob: ir.Value) -> ir.Value:
    if (added := maker(blob, "Unsqueeze")) and np.array_equal(np.asarray(constant_of(added.inputs[1])), [0]):
        assert added.inputs[0] is not None
        return added.inputs[0]
    array = constant_of(blob)
    return node.op("Squeeze", blob, [0]) if array is None else node.builder.constant(array[0])

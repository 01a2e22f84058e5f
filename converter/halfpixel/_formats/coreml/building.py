"""Writes a whole Core ML model: its inputs, each stage, its outputs, and what it says of itself."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import onnx_ir as ir

from halfpixel._formats.coreml.features import Feature
from halfpixel._formats.coreml.package import Package
from halfpixel._formats.coreml.program import MilProgram
from halfpixel._formats.coreml.stages import ModelStage, described, stages_of
from halfpixel._formats.handlers import listed_by_type
from halfpixel._formats.options import Options
from halfpixel._graph.builder import Builder
from halfpixel._graph.values import dtype_of, shape_of
from halfpixel._limits import MAX_NODES, MAX_RANK, check_limit, check_tensor_size
from halfpixel._runtime.coreml_inputs import INPUTS_KEY, CoreMLInput
from halfpixel._shapes import Shape, merged_shape, shape_text
from halfpixel.errors import InvalidInputError, InvalidModelError, UnsupportedError

LABELS_KEY = "coreml.labels"
_HALF_NOTE = "Core ML computes this model in float16. The converted model has the same weights, in float32."


def build(package: Package, builder: Builder, options: Options) -> None:
    description, function = described(package, options.signature)
    stages = list(stages_of(package.model, description, function, package))
    _check_supported(package, stages)
    features = list(map(Feature.of, description.input))
    inputs = _inputs(builder, features, stages, options)
    values, labels = dict(inputs), dict[str, list[object]]()
    for stage in stages:
        values |= stage.write(builder, values)
        labels |= stage.labels
    names = list(dict.fromkeys(each.name for each in description.output))
    if missing := [name for name in names if name not in values]:
        raise InvalidModelError(f"{package.label} is damaged: nothing gives its output {missing[0]!r}.")
    # A classifier's label and its dictionary are one output here: the scores.
    predicted = {stage.description.predictedFeatureName for stage in stages} & set(labels)
    scores = [values[name] for name in names if name not in predicted]
    outputs = {
        name: f"{name}_probs" if name in predicted else name
        for name in names
        if name not in predicted or values[name] not in scores
    }
    for name, output in outputs.items():
        builder.output(output, values[name])
    is_half = any(isinstance(stage.network, MilProgram) and stage.network.is_half for stage in stages)
    builder.notes[:] = dict.fromkeys([*builder.notes, *[_HALF_NOTE] * is_half])
    stated = {each.name: asdict(_traits(each, stages, is_half)) for each in features}
    builder.metadata |= _about(package) | {INPUTS_KEY: json.dumps(stated)}
    if kept := {output: labels[name] for name, output in outputs.items() if name in labels}:
        builder.metadata[LABELS_KEY] = json.dumps(kept, ensure_ascii=False)
    defaults = {name: value for stage in stages for name, value in stage.defaults().items()}
    for name, value in inputs.items():
        if name in defaults:
            # Core ML fills its default shape.
            usual = next(each.default_shape for each in features if each.name == name)
            lengths = [length or 0 for length in merged_shape(shape_of(value), usual) or ()]
            package.reserve(4 * math.prod(lengths))
            with np.errstate(all="ignore"):
                builder.defaults[value] = np.full(lengths, defaults[name]).astype(dtype_of(value))


def _check_supported(package: Package, stages: Sequence[ModelStage]) -> None:
    networks = [stage.network for stage in stages if stage.network]
    check_limit("the number of ops", sum(len(each.operations) for each in networks), MAX_NODES)
    lacking = (pair for each in networks for pair in each.unsupported())
    if faults := listed_by_type((kind if kind.isprintable() else repr(kind), name) for kind, name in lacking):
        raise UnsupportedError(
            f"cannot convert {package.label}: these ops are not supported: {faults}. "
            "Convert the model that it was made from, or keep to the ops that docs/coreml.md lists."
        )


def _inputs(
    builder: Builder, features: Sequence[Feature], stages: Sequence[ModelStage], options: Options
) -> dict[str, ir.Value]:
    for name, given in options.shapes.items():
        if len(given) != 3 and any(
            x.colors for x in features if name == x.name or not (name or features[1:])
        ):
            raise InvalidInputError(f"an image input's shape is H,W,3 or H,W,1, not {shape_text(given)}.")
    shapes = options.input_shapes({each.name: _declared(each, stages, builder) for each in features})
    inputs = {}
    for feature in features:
        name, shape = feature.name, shapes[feature.name] or ()
        if feature.dtype is None:
            raise UnsupportedError.at(
                name, "this input is neither an image, an array nor a number", "Make it one"
            )
        if not name or name in inputs:
            raise InvalidModelError(f"the model's input {name!r} has no name of its own.")
        check_limit(f"the rank of {name!r}", len(shape), MAX_RANK)
        check_tensor_size(name, shape, feature.dtype.itemsize)
        if any(len(extent) != len(shape) for extent in feature.extents):
            builder.notes.append(
                f"Of its listed shapes, the input {name!r} takes those of rank {len(shape)}."
            )
        if not feature.allows(shape):
            builder.notes.append(f"Core ML would not take {shape_text(shape)} for the input {name!r}.")
        inputs[name] = builder.input(name, feature.dtype, shape)
    return inputs


def _declared(feature: Feature, stages: Sequence[ModelStage], builder: Builder) -> Shape:
    """A program's ops hold the sizes that it was made for, whatever its description was given later."""
    shape = feature.shape
    for stage in stages:
        if isinstance(stage.network, MilProgram) and (own := stage.network.input_shapes().get(feature.name)):
            shape = merged_shape(shape, (*own[2:], *own[1:2]) if feature.colors else own) or ()
    if shape != feature.shape and feature.extents:
        builder.notes.append(
            f"The input {feature.name!r} is called flexible, but its program takes {shape_text(shape)}."
        )
    return shape


def _traits(feature: Feature, stages: Sequence[ModelStage], is_half: bool) -> CoreMLInput:
    networks = [x.network for x in stages if x.network and feature.name in (each.name for each in x.inputs)]
    scale, bias = networks[0].scaling(feature) if networks and feature.colors else (None, None)
    # A mean image is too large to keep.
    numbers = [
        None if each is not None and each.size > 3 else [neutral] if each is None else each.ravel().tolist()
        for each, neutral in ((scale, 1), (bias, 0))
    ]
    return CoreMLInput(feature.default_shape, feature.extents, is_half, feature.colors, *numbers)


def _about(package: Package) -> dict[str, str]:
    stated = package.model.description.metadata
    keys = {"description": stated.shortDescription, "version": stated.versionString}
    keys |= {"author": stated.author, "license": stated.license}
    keys |= {f"user.{key}": value for key, value in sorted(stated.userDefined.items())}
    return {f"coreml.{key}": value for key, value in keys.items() if value}

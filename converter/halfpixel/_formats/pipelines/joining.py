"""A pipeline in front of a model: converting the two as one, and running them one after the other."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import onnx_ir as ir

from halfpixel._formats.descriptions.building import build, write_calls
from halfpixel._formats.descriptions.description import Description
from halfpixel._formats.descriptions.runner import DescriptionRunner
from halfpixel._formats.options import ONLY_INPUT, Options
from halfpixel._formats.pipelines.fitting import Fitted, fit
from halfpixel._formats.source import Format, Source
from halfpixel._formats.stand_in import StandInRunner
from halfpixel._formats.tflite.format import TfliteFormat
from halfpixel._graph.builder import DEFAULT_OPSET, Builder
from halfpixel._graph.editing import OldOpsetError, prepend
from halfpixel._graph.nchw import NchwNames
from halfpixel._graph.upgrading import upgraded
from halfpixel._report import Report
from halfpixel._runtime.runner import REFERENCE, Arrays, InnerTensors, Runner, SourceInfo, Stage
from halfpixel._runtime.tensors import ValueInfo
from halfpixel._sampling.ops import LocatedOp

# The opsets to which a model is raised, one after another, until the pipeline can be written.
_UPGRADES = (13, DEFAULT_OPSET)


@dataclass(frozen=True)
class Joint:
    model: Source
    model_options: Options
    pipeline: Description
    pipeline_options: Options
    pipeline_format: Format

    @classmethod
    def of(cls, model: Source, pipeline: Description, pipeline_format: Format, options: Options) -> "Joint":
        """A shape is the pipeline's if it has the rank of the pipeline's input, and that name or none."""
        ranks = {each.name: len(each.shape) for each in pipeline.inputs}
        ranks[ONLY_INPUT] = len(pipeline.inputs[0].shape) if len(pipeline.inputs[0].shape) != 4 else -1
        own = {name: shape for name, shape in options.shapes.items() if ranks.get(name) == len(shape)}
        cuts = "inputs" in model.format.accepted_options
        rest = {name: shape for name, shape in options.shapes.items() if name not in own}
        others = replace(options, shapes=rest, inputs=options.inputs * cuts, decode=False, backend=None)
        # The pipeline takes the place of the model's input.
        others = replace(others, as_nchw=NchwNames(outputs=options.as_nchw.outputs))
        model.check(others)
        # Of the inputs at which a graph is cut, the first is the image.
        return cls(
            model,
            others,
            pipeline,
            Options(own, inputs=options.inputs[: 1 if cuts else None]),
            pipeline_format,
        )

    def fitted(self, inputs: Sequence[ValueInfo]) -> Fitted:
        traits = self.model.format.input_traits(self.model, self.model_options)
        return fit(self.pipeline, self.pipeline_options, inputs, traits)

    def runner(self, exact: bool) -> Runner:
        model, options = self.model, self.model_options
        return JoinedRunner(self, model.format.runner(model, options, exact) or StandInRunner(model, options))

    def to_onnx(self, exact: bool) -> tuple[ir.Model, Report]:
        model, behind = self.model.format.to_onnx(self.model, self.model_options, exact)
        values = [value for value in model.graph.inputs if not value.is_initializer()]
        fitted = self.fitted([ValueInfo.of(ir.serde.serialize_value(value)) for value in values])
        description = fitted.description

        def write(builder: Builder) -> list[ir.Value]:
            tensors = write_calls(description, builder, self.pipeline_options)
            return [tensors[name] for name in description.outputs]

        def prepended(into: ir.Model) -> Report:
            inputs = {value.name: value for value in into.graph.inputs}
            replaced, further = [inputs[name] for name in fed], description.outputs[len(fed) :]
            return prepend(
                into, replaced, write, exact=exact, target=self.model_options.target, further_outputs=further
            )

        fed, own = [values[index].name for index in fitted.fed], model.opset_imports.get("", 0)
        own_notes = behind.notes
        for opset in (each for each in _UPGRADES if each > own):
            with suppress(OldOpsetError):
                return model, prepended(model).followed_by(behind)
            model = upgraded(model, opset)
            note = f"The pipeline cannot be written at the model's opset {own}, so the model now has {opset}."
            behind = replace(behind, notes=(*own_notes, note))
        return model, prepended(model).followed_by(behind)

    def to_tflite(self, exact: bool) -> tuple[bytes, Report]:
        from halfpixel._formats.tflite.runner import LiteRtRunner
        from halfpixel._formats.tflite.writing.prepending import pipeline_builder, prepend

        options, target = self.model_options, self.model_options.target
        if (asked := options.quantize) is not None:
            joined = replace(
                asked, feeds=lambda network: JoinedRunner(self, network).network_feeds(asked.feeds)
            )
            options = replace(options, quantize=joined)
        data, behind = self.model.format.to_tflite(self.model, options, exact)
        # A file that was written just now has one signature, and its shapes.
        options = options if isinstance(self.model.format, TfliteFormat) else Options()
        fitted, builder = (
            self.fitted(LiteRtRunner(data, options, exact).describe().inputs),
            pipeline_builder(target),
        )
        build(fitted.description, builder, self.pipeline_options)
        data, front = prepend(builder, data, options.signature, fitted.fed)
        return data, front.followed_by(replace(behind, load_line=front.load_line))


class JoinedRunner(Runner):
    """The pipeline's inputs stand where the model's image input stood."""

    def __init__(self, joint: Joint, model: Runner) -> None:
        self._joint, self._model = joint, model

    def describe(self) -> SourceInfo:
        behind = self._model.describe()
        fitted = self._joint.fitted(behind.inputs)
        options = replace(self._joint.pipeline_options, inputs=())
        self._pipeline = DescriptionRunner(self._joint.pipeline_format.source(fitted.description), options)
        front, self._fed = self._pipeline.describe(), fitted.fed
        self._kept = [index for index in range(len(behind.inputs)) if index not in fitted.fed]
        self._count, fed = len(front.inputs), len(fitted.fed)
        # Each way to run the two, by its name.
        self._variants = {
            f"{one}, then {other}": (one, other) for one in front.variants for other in behind.variants
        }
        names = list(self._variants)
        return SourceInfo(
            (*front.inputs, *(behind.inputs[index] for index in self._kept)),
            (*front.roles, *(behind.roles[index] for index in self._kept)),
            (*behind.output_names, *front.output_names[fed:]),
            (*(replace(each, only_image_ops=False) for each in behind.lineages), *front.lineages[fed:]),
            tuple(names),
            tuple(
                name for name in names[: len(behind.variants)] if self._variants[name][1] in behind.promised
            ),
            (*front.notes, *behind.notes),
            can_be_exact=front.can_be_exact and behind.can_be_exact,
            learns_outputs=behind.learns_outputs,
            inexact_ops=(*front.inexact_ops, *behind.inexact_ops),
        )

    def run(self, feed: Arrays, variant: str) -> list[np.ndarray]:
        inner, further = self._through_pipeline(feed, variant)
        return [*self._model.run(inner, self._variants[variant][1]), *further]

    def trace(self, feed: Arrays, variant: str) -> list[LocatedOp]:
        """The pipeline's ops have negative handles."""
        front = [
            replace(at, handle=-1 - at.handle) for at in self._pipeline.trace(feed[: self._count], REFERENCE)
        ]
        return [
            *front,
            *self._model.trace(self._through_pipeline(feed, variant)[0], self._variants[variant][1]),
        ]

    def run_op(self, call: LocatedOp, variant: str) -> np.ndarray:
        if call.handle < 0:
            return self._pipeline.run_op(call, REFERENCE)
        return self._model.run_op(call, self._variants[variant][1])

    def tap(self, feed: Arrays, variant: str) -> InnerTensors | None:
        inner, further = self._through_pipeline(feed, variant)
        return None if further else self._model.tap(inner, self._variants[variant][1])

    def stages(self, feed: Arrays) -> list[Stage]:
        return self._pipeline.stages(feed[: self._count])

    def close(self) -> None:
        self._model.close()

    def network_feeds(self, feeds: Callable[[Runner], Iterator[Arrays]]) -> Iterator[Arrays]:
        """What the model is given, for each of the feeds that are made for the two."""
        return (self._through_pipeline(feed, next(iter(self._variants)))[0] for feed in feeds(self))

    def _through_pipeline(self, feed: Arrays, variant: str) -> tuple[Arrays, Arrays]:
        """The model's inputs, and the pipeline's further outputs."""
        results = self._pipeline.run(feed[: self._count], self._variants[variant][0])
        values = dict(zip(self._kept, feed[self._count :], strict=True)) | dict(
            zip(self._fed, results, strict=False)
        )
        return [values[index] for index in sorted(values)], results[len(self._fed) :]

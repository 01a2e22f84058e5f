"""Compares a model with its source layer by layer, where rounding noise cannot build up.

The model runs one node at a time. A value that agrees with one of the source's inner tensors is replaced by
it, so each layer starts from the source's own values. That needs no names and no map between the graphs,
and hides nothing, since no value moves by more than its tolerance.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from halfpixel._runtime import flow
from halfpixel._runtime.flow import Effect, FlowStep, Lineage
from halfpixel._runtime.noise import noise_like
from halfpixel._runtime.runner import InnerTensors
from halfpixel._runtime.stepping import Stepper
from halfpixel._runtime.tensors import with_sign_of
from halfpixel._verify import judging
from halfpixel.errors import RunError

# A converter may fuse a few layers, so that their tensors have no counterpart. It does not fuse this many.
_LOST_LAYERS = 8
# Of those, the first may have been fused, and lie far from every value.
_FAULTY_LAYERS = 2
# A tensor whose values all lie within a few tolerances would agree with anything.
_TELLING_RANGE = 4
# Another rounding would touch more of a tensor than this.
_LOCAL_SHARE = 0.05
_CONTROL_LAYERS = 3
_PROBES = 64
_PASSING = (Effect.MOVES, Effect.MEASURES)


@dataclass(eq=False)
class SourceLayer:
    """One of the source's inner tensors, and what the model has made of it."""

    step: FlowStep
    tensor: Hashable
    array: np.ndarray
    tolerance: float
    lineage: Lineage
    # The model's value that agrees with it.
    counterpart: str | None = None
    # Until there is one: the model's likest value, and how far its probes are off.
    nearest: tuple[float, np.ndarray] | None = field(default=None, repr=False)

    @property
    def is_telling(self) -> bool:
        return judging.span(self.array) > _TELLING_RANGE * self.tolerance

    def views(self, value: np.ndarray) -> Iterator[np.ndarray]:
        """The value in this tensor's layout: as it is, and with its channels moved last."""
        for view in (value, *([np.moveaxis(value, 1, -1)] if value.ndim > 2 else [])):
            if view.shape == self.array.shape:
                yield view

    def gap(self, view: np.ndarray) -> float:
        """On a few values, which tells most tensors apart."""
        probes = _probes(view.shape)
        return float(
            judging.differences(with_sign_of(view[probes], self.array.dtype), self.array[probes]).mean()
        )

    def error(self, view: np.ndarray) -> float:
        """The mean error, or infinity unless every value is within the tolerance."""
        errors = judging.differences(with_sign_of(view, self.array.dtype), self.array)
        return float(errors.mean()) if errors.max() <= self.tolerance else np.inf


class LayerCheck:
    """One run of the model beside the source's tensors. A RunError is the model's."""

    def __init__(self, inner: InnerTensors, stepper: Stepper, feed: Mapping[str, Any]) -> None:
        self._inner, self._stepper, self._feed = inner, stepper, feed
        self._layers = list(_layers(inner))
        self._tolerances = {layer.tensor: layer.tolerance for layer in self._layers}
        self._by_kind: dict[Hashable, list[SourceLayer]] = defaultdict(list)
        for layer in self._layers:
            self._by_kind[_kind(layer.array)].append(layer)
        self.outputs = stepper.run(feed, self._snapped)
        self.agreeing = [layer for layer in self._layers if layer.counterpart and layer.is_telling]

    def output_tolerances(self) -> list[float | None]:
        """For each output whose last step read nothing but the source's own values."""
        bounds = self._unagreed()
        return [
            bounds.get(tensor, self._tolerances.get(tensor, max(self._carried(tensor), default=0)))
            for tensor in self._inner.outputs
        ]

    def _unagreed(self) -> dict[Hashable, float | None]:
        """Tensors that may carry the model's own rounding, each with its bound where that is one step's."""
        agreed = {layer.tensor for layer in self._layers if layer.counterpart}
        bounds: dict[Hashable, float | None] = {}
        tolerances = self._tolerances
        for step in self._inner.steps:
            before = [bounds[tensor] for tensor in step.inputs if tensor in bounds]
            for tensor in set(step.outputs) - agreed:
                if step.effect is Effect.MOVES and before:
                    bounds[tensor] = None if None in before else max(filter(None, before), default=0)
                elif step.effect not in _PASSING and (before or tensor in tolerances):
                    bounds[tensor] = None if before else tolerances[tensor]
        return bounds

    def first_fault(self, other_runs: Iterable[InnerTensors]) -> str | None:
        """Where the model leaves the source for good, by more than the source's other runs do."""
        lost = self._lost()
        if lost and (fault := self._local_fault(lost[0])):
            return fault
        runs = [[layer.array] for layer in lost]
        measures: list[tuple[SourceLayer, judging.Measure]] = []
        for other in other_runs if lost else ():
            measures = []
            for layer, arrays in zip(lost, runs, strict=True):
                assert layer.nearest is not None
                if (
                    theirs := other.arrays.get(layer.tensor)
                ) is not None and theirs.shape == layer.array.shape:
                    arrays.append(theirs)
                ours = with_sign_of(layer.nearest[1], layer.array.dtype)
                if not (
                    measure := judging.within_spread(layer.lineage, [ours], [[x] for x in arrays])
                ).passed:
                    measures.append((layer, measure))
            if len(measures) < _FAULTY_LAYERS:
                return None
        if not measures:
            return None
        layer, measure = measures[0]
        return (
            f"nothing in the model agrees with the source's inner tensor {layer.step.name!r} or those after "
            f"it, and the nearest is {measure.finding}"
        )

    def departure(self) -> str | None:
        """The first layer for which the model has no value, nor for any that is made from it."""
        rejoining = {layer.tensor for layer in self.agreeing}
        for step in reversed(self._inner.steps):
            if not rejoining.isdisjoint(step.outputs):
                rejoining.update(step.inputs)
        lost = (x for x in self._layers if x.is_telling and not x.counterpart and x.tensor not in rejoining)
        return next((layer.step.name for layer in lost), None)

    def _local_fault(self, layer: SourceLayer) -> str | None:
        """An integer layer that reads the source's own values, and is right but for a few, such as a row."""
        assert layer.nearest is not None
        if layer.array.dtype.kind == "f" or self._unagreed().get(layer.tensor) is None:
            return None
        errors = judging.differences(with_sign_of(layer.nearest[1], layer.array.dtype), layer.array)
        share = float(np.mean(errors > layer.tolerance))
        if share > _LOCAL_SHARE or errors.max() <= _TELLING_RANGE * layer.tolerance:
            return None
        return (
            f"{share:.2%} of the source's inner tensor {layer.step.name!r} is off, by up to "
            f"{errors.max():.3g}, though all before it agrees"
        )

    def catches(self, feed: Mapping[str, Any]) -> bool:
        """Whether one of the first layers that agree would not, had the model been given this."""
        first, verdicts = {each.counterpart: each for each in self.agreeing[:_CONTROL_LAYERS]}, []

        def judge(name: str, value: np.ndarray) -> np.ndarray:
            if layer := first.get(name):
                verdicts.append(any(layer.error(view) < np.inf for view in layer.views(value)))
            return value

        try:
            if first:
                self._stepper.run(feed, judge, until=list(first)[-1])
        except RunError:
            return True
        return not all(verdicts)

    def reaches_outputs(self) -> bool:
        """Whether the model's outputs come from the layers that agree."""
        names = {layer.counterpart for layer in self.agreeing}
        try:
            outputs = self._stepper.run(
                self._feed, lambda name, value: noise_like(np.zeros_like(value)) if name in names else value
            )
        except RunError:
            # Something that they feed could not take the noise.
            return True
        return not all(
            ours.shape == before.shape and np.allclose(ours, before, rtol=judging.NETWORK_TOLERANCE, atol=0)
            for ours, before in zip(outputs, self.outputs, strict=True)
            if ours.dtype.kind in "fiub"
        )

    def _carried(self, tensor: Hashable) -> Iterator[float]:
        """The tolerances of the layers that were only moved to make `tensor`."""
        wanted = {tensor}
        for step in reversed(self._inner.steps):
            if step.effect is Effect.MOVES and not wanted.isdisjoint(step.outputs):
                wanted.update(step.inputs)
        return (self._tolerances[each] for each in wanted if each in self._tolerances)

    def _snapped(self, name: str, value: np.ndarray) -> np.ndarray:
        found = [
            (layer.gap(view), layer, view)
            for layer in self._by_kind.get(_kind(value), ())
            for view in layer.views(value)
        ]
        for gap, layer, view in found:
            if not layer.counterpart and (layer.nearest is None or gap < layer.nearest[0]):
                layer.nearest = gap, view
        # Neighbouring layers may be nearly alike, so among those that agree the least error decides.
        errors = [(layer.error(view), layer, view) for gap, layer, view in found if gap <= layer.tolerance]
        if not (least := min((error for error, _, _ in errors), default=np.inf)) < np.inf:
            return value
        closest = [(layer, view) for error, layer, view in errors if error == least]
        layer, view = next((each for each in closest if not each[0].counterpart), closest[0])
        # A float that has just been moved a little was moved on purpose.
        if layer.counterpart and value.dtype.kind == "f":
            return value
        for twin, _ in closest:
            if not twin.counterpart and np.array_equal(twin.array, layer.array, equal_nan=True):
                twin.counterpart, twin.nearest = name, None
        theirs = with_sign_of(layer.array, value.dtype)
        return theirs if view is value else np.ascontiguousarray(np.moveaxis(theirs, -1, 1))

    def _lost(self) -> list[SourceLayer]:
        """The first long run of layers for which the model has values of the right shape, all wrong."""
        run: list[SourceLayer] = []
        for layer in self._layers:
            # After a jump, one rounding may change everything.
            if layer.lineage.jumps or not layer.is_telling:
                continue
            if layer.counterpart:
                run = []
            elif layer.nearest and len(run := [*run, layer]) == _LOST_LAYERS:
                return run
        return []


def _layers(inner: InnerTensors) -> Iterator[SourceLayer]:
    history = flow.all_lineages(inner.steps, inner.inputs)
    for step in inner.steps:
        for tensor in step.outputs if step.effect not in _PASSING else ():
            array = inner.arrays.get(tensor)
            if tensor in history and array is not None and array.size and array.dtype.kind in "fiub":
                yield SourceLayer(step, tensor, array, judging.step_tolerance(step, array), history[tensor])


def _kind(array: np.ndarray) -> Hashable:
    """What a tensor keeps in another layout, and with its sign bit flipped."""
    return tuple(sorted(array.shape)), array.dtype.name.replace("uint8", "int8")


@cache
def _probes(shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    rng = np.random.default_rng(0)
    return tuple(rng.integers(0, length, _PROBES) for length in shape)

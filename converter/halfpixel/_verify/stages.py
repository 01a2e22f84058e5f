"""Names the step at which a model leaves a pipeline, by looking for each step's result among its values."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import permutations
from typing import Any

import numpy as np

from halfpixel._runtime.runner import Arrays, Stage
from halfpixel._runtime.stepping import Stepper
from halfpixel._shapes import shape_text
from halfpixel._verify import judging

# A value whose mean error is under this share of a result's range is taken for that result, gone wrong.
_NEAR = 0.02


class _Found(Exception):
    """The pipeline's last result, after which the model need not run on."""


class StageCheck:
    def __init__(self, stages: Sequence[Stage], feed: Arrays, exact: bool) -> None:
        images = [array for array in feed if array.ndim > 1]
        self._stages = stages
        self._tolerances = [judging.promised_tolerance(x.lineage, images, x.array, exact) for x in stages]
        # For each stage, the mean and the largest error of the model's likest value.
        self._errors = [(np.inf, np.inf)] * len(stages)

    def first_fault(self, stepper: Stepper, feed: Mapping[str, Any], outputs_differ: bool) -> str | None:
        """A model may fuse steps, so a result that it lacks is a fault only if its outputs differ."""
        with suppress(_Found):
            stepper.run(feed, self._visit)
        index = next((at + 1 for at in reversed(range(len(self._stages))) if self._agrees(at)), 0)
        if index == len(self._stages):
            return None
        stage, (mean, largest), allowed = self._stages[index], self._errors[index], self._tolerances[index]
        if not outputs_differ and not mean <= _NEAR * judging.span(stage.array):
            return None
        finding = f"the likest value is off by up to {largest:.3g}, where {allowed:.3g} is allowed"
        if largest == np.inf:
            finding = f"no value of the model has its shape, {shape_text(stage.array.shape)}"
        return f"the first step that differs is {stage.name!r} ({stage.action}): {finding}"

    def _agrees(self, index: int) -> bool:
        return self._errors[index][1] <= self._tolerances[index]

    def _visit(self, name: str, value: np.ndarray) -> np.ndarray:
        for index, stage in enumerate(self._stages):
            expected = stage.array.squeeze()
            for view in () if self._agrees(index) else _views(value, expected.shape):
                errors = judging.differences(view, expected)
                found = float(errors.mean()), float(errors.max())
                is_better = found[1] <= self._tolerances[index] or (
                    not self._agrees(index) and found < self._errors[index]
                )
                self._errors[index] = found if is_better else self._errors[index]
        if self._agrees(len(self._stages) - 1):
            raise _Found
        return value


def _views(value: np.ndarray, shape: tuple[int, ...]) -> Iterator[np.ndarray]:
    """In each order of its axes that has this shape."""
    value = value.squeeze()
    if value.dtype.kind in "fiu" and sorted(value.shape) == sorted(shape):
        views = (value.transpose(order) for order in permutations(range(value.ndim)))
        yield from (view for view in views if view.shape == shape)

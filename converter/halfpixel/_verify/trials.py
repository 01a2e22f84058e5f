"""Chooses the inputs of a verification, and has the source run them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from halfpixel._runtime.child import RunnerDiedError
from halfpixel._runtime.input_files.assigning import read_feeds
from halfpixel._runtime.runner import Arrays, Runner, SourceInfo
from halfpixel._runtime.tensors import ValueInfo, as_tensor, by_name
from halfpixel._verify import judging
from halfpixel._verify.comparison import Trial
from halfpixel._verify.recordings import read_recording
from halfpixel._verify.samples import made_up_feeds
from halfpixel.errors import InvalidInputError, RunError

File = str | os.PathLike[str]
_MADE_UP_TRIALS = 2
# Where rounding decides outputs, more values steady the measure.
_ROUNDED_TRIALS = 3
_FURTHER_TRIALS = 3


@dataclass(frozen=True)
class Request:
    data: Any
    exact: bool = False
    seed: int = 0
    levels: tuple[float, float] | None = None
    illustrate: bool = False

    @property
    def files(self) -> list[File]:
        items = self.data if isinstance(self.data, list | tuple) else [self.data]
        return list(items) if all(isinstance(item, str | os.PathLike) for item in items) else []


class Trials:
    """Recordings, the user's inputs or made-up ones. `variant` is how the source could run them."""

    def __init__(
        self, runner: Runner, source: SourceInfo, inputs: Sequence[ValueInfo], request: Request
    ) -> None:
        self._runner, self.source, self._inputs, self._request = runner, source, inputs, request
        self.variant = source.variants[0]
        self.notes: list[str] = []
        self.all = self._recorded() if source.takes_recordings else []
        self.are_recorded = bool(self.all)
        self._given = f"{len(self.all)} recorded input(s)" if self.all else self._take_given()
        self._given_count = len(self.all)
        self._made_up = iter(()) if self.are_recorded else self._made_up_trials()
        if not self.all:
            is_rounded = any(each.rounded and not each.only_image_ops for each in source.lineages)
            for trial in islice(self._made_up, _ROUNDED_TRIALS if is_rounded else _MADE_UP_TRIALS):
                self.all.append(trial)
            self._vary_outputs()

    def __str__(self) -> str:
        count = len(self.all) - self._given_count
        made_up = f"{count} made-up input{'s' * (count > 1)} (seed {self._request.seed})" if count else ""
        return ", and ".join(filter(None, (self._given, made_up)))

    def add_more(self) -> bool:
        """False if there are no more."""
        more = list(islice(self._made_up, _FURTHER_TRIALS))
        self.all = [*self.all, *more]
        return bool(more)

    def _vary_outputs(self) -> None:
        """An output that is the same for every input would pass a model that always gives that."""
        flat = [index for index in range(len(self.source.lineages)) if not self._varies(index, self.all)]
        while flat and (trial := next(self._made_up, None)):
            if len(still := [i for i in flat if not self._varies(i, [self.all[0], trial])]) < len(flat):
                self.all, flat = [*self.all, trial], still

    def _varies(self, index: int, trials: Sequence[Trial]) -> bool:
        first, *others = (trial.expected[index] for trial in trials)
        # A lone number, such as a count of detections, is not worth the search.
        tolerance = judging.network_tolerance(self.source.lineages[index], first)
        return first.size <= 1 < len(self.source.lineages) or any(
            judging.mismatch(other, first) or not judging.largest_error(other, first, 4 * tolerance).passed
            for other in others
        )

    def _recorded(self) -> list[Trial]:
        recordings = [read_recording(file, self.source) for file in self._request.files]
        if any(recordings) and not all(recordings):
            raise InvalidInputError(
                "some of the files are recordings and some are plain inputs. Give one kind."
            )
        return [trial for trials in recordings for trial in trials]

    def _take_given(self) -> str:
        request = self._request
        if request.files:
            feeds = read_feeds(self._inputs, request.files, request.levels)
            for run in feeds.runs():
                self._take(run)
            return "; ".join(feeds.origins.values())
        if request.data is None or (isinstance(request.data, list | tuple) and not request.data):
            return ""
        self._take(by_name(self._inputs, request.data))
        return "the values given"

    def _take(self, values: Mapping[str, Any]) -> None:
        self.all.append(self._trial([as_tensor(info, values[info.name]) for info in self._inputs]))

    def _made_up_trials(self) -> Iterator[Trial]:
        """Those of the made-up feeds that the source accepts. If there is no trial at all, why not."""
        refusals, request = [], self._request
        try:
            for feed in made_up_feeds(self._inputs, self.source.roles, request.levels, request.seed):
                try:
                    yield self._trial(feed)
                except RunnerDiedError:
                    raise
                except RunError as error:
                    refusals.append(error)
        except RunError as error:
            refusals.append(error)
        if not self.all:
            raise refusals[0]

    def _trial(self, feed: Arrays) -> Trial:
        """Run the source: for the first trial, in its next kernel set if one cannot."""
        try:
            trial = Trial(feed, self._runner.run(feed, self.variant))
            if self.source.learns_outputs and not self.all:
                self.source = self._runner.describe()
            return trial
        except RunError as error:
            variants = self.source.variants
            for variant in () if self.all else variants[variants.index(self.variant) + 1 :]:
                try:
                    expected = self._runner.run(feed, variant)
                except RunError:
                    continue
                self.notes.append(f"{error}. So the whole model is compared with {variant}.")
                self.variant = variant
                return Trial(feed, expected)
            raise

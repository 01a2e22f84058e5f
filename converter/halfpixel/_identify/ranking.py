"""Measures each candidate against an output, and groups those that the output cannot tell apart."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from halfpixel._identify.candidates import CandidateResize
from halfpixel._identify.pairs import Picture
from halfpixel._identify.predictions import with_border
from halfpixel._sampling.distance import FLOAT_TOLERANCE
from halfpixel._sampling.rounding import Rounding

ROUNDED, TRUNCATED = "rounded", "truncated"
# Every candidate is tried on this many rows and columns. Only the promising ones see the whole image.
_SAMPLED_LINES = 32
# A rule that is a step off in more pixels than this rounds in another way.
_MOST_STEPPED = 0.4
# Where two flipped roundings of a first pass meet, the second is two steps off. That is rare.
_RARELY_STEPPED = 0.02
# Shares of pixels that differ by less than this say nothing: libraries round their weights too.
_STEPPED_MARGIN = 0.03


@dataclass(frozen=True)
class Score:
    """One candidate's errors, in the output's units."""

    candidate: CandidateResize
    # How its result is taken to whole numbers, where the output has them.
    store: str | None
    largest: float = np.inf
    mean: float = np.inf
    sampled: bool = True

    @property
    def then(self) -> str | None:
        """`store`, where it is no part of the op."""
        return self.store if self.candidate.op.spec.output_dtype(self.candidate.dtype).kind == "f" else None


def sampled_lines(length: int) -> np.ndarray:
    return np.unique(np.linspace(0, length - 1, _SAMPLED_LINES).astype(int))


class Ranking:
    """Ranks candidates by an input and its output, knowing how much error their types and sizes explain."""

    def __init__(self, source: Picture, result: Picture) -> None:
        self.source, self.result = source, result
        self.bordered, self.observed = with_border(source.planes()), result.planes()
        low, high = float(source.array.min()), float(source.array.max())
        peak = max(-low, high)
        self.range = high - low or peak
        coarsest = max(
            np.finfo(each).eps for each in (np.float32, result.array.dtype) if np.dtype(each).kind == "f"
        )
        self.last_place = peak * float(coarsest)
        # Two float32 evaluations of one position lie this far apart, at most.
        self.drift = self.range * max(*source.size, 16) * 2.0**-24 + self.last_place
        self.is_whole = result.array.dtype.kind != "f" or (
            source.array.dtype.kind != "f" and bool((self.observed == np.rint(self.observed)).all())
        )

    def rank(self, candidates: Sequence[CandidateResize]) -> list[list[Score]]:
        """Groups that the pair cannot tell apart, the best first, each in the order given."""
        scores = [Score(each, store) for each in candidates for store in self._stores(each)]
        sampled = self._measured(scores, sampled=True)
        bar = min((score.mean for score in sampled if self.is_close(score)), default=None)
        if bar is None:
            # Nothing will match. The closest are still worth measuring in full.
            closest = min(score.mean for score in sampled)
            promising = [score.mean <= closest + self.drift for score in sampled]
        else:
            promising = [
                self.is_close(score) and score.mean <= self._alike(self._alike(bar)) for score in sampled
            ]
        whole = self._measured([t for t, keep in zip(sampled, promising, strict=True) if keep], sampled=False)
        rest = [score for score, keep in zip(sampled, promising, strict=True) if not keep]
        return self._grouped([*whole, *rest], [score.candidate.label for score in scores])

    def is_close(self, score: Score) -> bool:
        if score.candidate.op.spec.picks_pixels:
            return score.largest <= (0 if self.is_whole else self.last_place)
        if self.is_whole:
            return score.largest <= (2 if score.mean < _RARELY_STEPPED else 1) and score.mean <= _MOST_STEPPED
        return score.largest <= max(FLOAT_TOLERANCE * self.range, 4 * self.drift)

    def matches(self, score: Score) -> bool:
        return self.is_close(score) and not score.sampled

    def _alike(self, mean: float) -> float:
        """The largest mean error that is no evidence against a setting, when another has `mean`."""
        return 1.5 * mean + (_STEPPED_MARGIN if self.is_whole else self.drift)

    def _stores(self, candidate: CandidateResize) -> Sequence[str | None]:
        spec = candidate.op.spec
        gives_floats = spec.output_dtype(candidate.dtype).kind == "f"
        if not self.is_whole:
            return [None] if gives_floats or candidate.op.spec.picks_pixels else []
        if candidate.op.spec.picks_pixels and self.source.array.dtype.kind != "f":
            return [None]
        if gives_floats:
            return [ROUNDED, TRUNCATED]
        return [TRUNCATED if spec.rounding in (Rounding.TOWARD_ZERO, Rounding.FLOOR) else ROUNDED]

    def _measured(self, scores: Sequence[Score], sampled: bool) -> list[Score]:
        bordered, observed = self.bordered, self.observed
        lines = list(map(sampled_lines, self.result.size))
        if sampled:
            liveliest = int(np.ptp(bordered[:, 1:-1, 1:-1], axis=(1, 2)).argmax())
            bordered, observed = bordered[[liveliest]], observed[[liveliest]][:, lines[0]][:, :, lines[1]]
        sharing = defaultdict(list)
        for score in scores:
            sharing[score.candidate.passes].append(score)
        measured = []
        for passes, alike in sharing.items():
            if sampled:
                passes = replace(passes, rows=passes.rows.at(lines[0]), columns=passes.columns.at(lines[1]))
            predicted = passes.predict(bordered)
            errors = {
                store: self._errors(predicted, observed, store) for store in {each.store for each in alike}
            }
            measured += [Score(each.candidate, each.store, *errors[each.store], sampled) for each in alike]
        return measured

    def _errors(self, predicted: np.ndarray, observed: np.ndarray, store: str | None) -> tuple[float, float]:
        """The largest and the mean. A value that is all but on a rounding's boundary may go either way."""
        dtype = self.result.array.dtype if self.result.array.dtype.kind != "f" else self.source.array.dtype
        if store is not None:
            predicted = predicted.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
        if store == TRUNCATED:
            predicted -= np.copysign(np.float32(0.5), predicted)
        errors = predicted - observed
        np.abs(errors, out=errors)
        if store is not None:
            errors -= np.float32(0.5 + 2 * self.drift)
            np.ceil(errors.clip(0, None, out=errors), out=errors)
        return float(errors.max()), float(errors.mean())

    def _grouped(self, scores: Sequence[Score], order: Sequence[str]) -> list[list[Score]]:
        best: dict[str, Score] = {}
        for score in sorted(
            scores, key=lambda t: (not self.matches(t), t.mean, t.largest, t.then is not None)
        ):
            best.setdefault(score.candidate.label, score)
        groups: list[list[Score]] = []
        for score in best.values():
            if groups and self._belongs(score, groups[-1][0]):
                groups[-1].append(score)
            else:
                groups.append([score])
        place = list(dict.fromkeys(order)).index
        return [sorted(group, key=lambda score: place(score.candidate.label)) for group in groups]

    def _belongs(self, score: Score, leader: Score) -> bool:
        if self.matches(leader):
            return self.matches(score) and score.mean <= self._alike(leader.mean)
        margin = 0.002 if self.is_whole else self.drift
        return score.mean <= leader.mean + margin and abs(score.largest - leader.largest) <= 4 * margin

"""Looks for what lies around a resize: a turn, a crop, borders, swapped channels and scaled values."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import product

import numpy as np

from halfpixel._identify.candidates import CandidateResize, candidates
from halfpixel._identify.levels import Levels, closest, find_levels, likeness
from halfpixel._identify.pairs import MOST_COLOURS, Picture
from halfpixel._identify.placements import Overlay, Placement
from halfpixel._identify.predictions import Passes, with_border
from halfpixel._identify.ranking import Ranking, Score

# By EXIF's number: whether rows and columns change places, which of them are then reversed, and in words.
ORIENTATIONS: dict[int, tuple[bool, str, str]] = {
    1: (False, "", "leaves the image as it is stored"),
    2: (False, "W", "mirrors the image"),
    3: (False, "HW", "turns the image by 180 degrees"),
    4: (False, "H", "flips the image upside down"),
    5: (True, "", "transposes the image"),
    6: (True, "W", "turns the image 90 degrees clockwise"),
    7: (True, "HW", "transposes the image about its other diagonal"),
    8: (True, "H", "turns the image 90 degrees anticlockwise"),
}
_INVERSES = {6: 8, 8: 6}
# On fewer pixels, some crop and scale of the values would fit by chance.
_LEAST_SIDE = 8


@dataclass(frozen=True)
class Finding:
    """All that a black box did, in this order. `scores` ranks the resize."""

    orientation: int
    rows: Placement
    columns: Placement
    swaps_channels: bool = False
    # Top, bottom, left and right, and their value in the output.
    borders: tuple[int, ...] = (0, 0, 0, 0)
    fill: tuple[float, ...] = ()
    levels: Levels | None = None
    scores: list[list[Score]] = field(default_factory=list)


def search(source: Picture, result: Picture, tag: int) -> Finding | None:
    """`source` has been turned by `tag`, its file's EXIF orientation."""
    if source.length("C") > MOST_COLOURS or min(*source.size, *result.size) < _LEAST_SIDE:
        return None
    stored, whole = oriented(source.nhwc(), _INVERSES.get(tag, tag)), result.nhwc()
    likely = list(dict.fromkeys((tag, 1)))
    others = [each for each in ORIENTATIONS if each not in likely]
    for orientations, crops in product((likely, others), (False, True)):
        for borders, fill in _borders(whole):
            top, bottom, left, right = borders
            inner = whole[:, top : whole.shape[1] - bottom, left : whole.shape[2] - right]
            guesses = _guesses(stored, inner, orientations, crops and not fill, orientations is likely)
            if finding := _confirmed(list(guesses), stored, inner):
                return replace(finding, borders=borders, fill=fill)
    return None


def oriented(images: np.ndarray, orientation: int) -> np.ndarray:
    transposes, reversed_axes, _ = ORIENTATIONS[orientation]
    return np.flip(images.swapaxes(1, 2) if transposes else images, tuple(map("NHW".index, reversed_axes)))


def _borders(images: np.ndarray) -> Iterator[tuple[tuple[int, ...], tuple[float, ...]]]:
    """Those of one colour, if there are any, and then none. Uncentred, the last pixel still lies in one."""
    fill = images[0, -1, -1]
    rows, columns = (np.flatnonzero((images != fill).any((0, other, 3))) for other in (2, 1))
    if min(len(rows), len(columns)) >= _LEAST_SIDE:
        amounts = rows[0], images.shape[1] - 1 - rows[-1], columns[0], images.shape[2] - 1 - columns[-1]
        if any(amounts):
            yield tuple(map(int, amounts)), tuple(map(float, fill))
    yield (0, 0, 0, 0), ()


def _guesses(
    stored: np.ndarray, result: np.ndarray, orientations: list[int], crops: bool, anywhere: bool
) -> Iterator[Finding]:
    planes = {orientation: _green(oriented(stored, orientation)) for orientation in orientations}
    if not crops:
        for orientation, plane in planes.items():
            rows, columns = map(Placement.whole, plane.shape, result.shape[1:3])
            yield Finding(orientation, rows, columns)
        return
    overlays = ((orientation, Overlay(plane, _green(result))) for orientation, plane in planes.items())
    for orientation, overlay in overlays if anywhere else [max(overlays, key=lambda x: x[1].centred[0])]:
        yield from (Finding(orientation, rows, columns) for rows, columns in overlay.placements(anywhere))


def _confirmed(guesses: list[Finding], stored: np.ndarray, result: np.ndarray) -> Finding | None:
    """The closest guess, if a known resize then gives the output."""
    fits: list[tuple[float, Passes, Finding, np.ndarray, list[CandidateResize]]] = []
    listed = cache(partial(candidates, stored.dtype))
    for guess in guesses:
        down, across = guess.rows, guess.columns
        rows, columns = (slice(each.start, each.start + each.length) for each in (down, across))
        pixels = oriented(stored, guess.orientation)[:, rows, columns]
        resizes = _kept(listed((down.length, across.length), (down.resized, across.resized)), down, across)
        fits.append(
            (*closest([x.passes for x in resizes], _green(pixels), _green(result)), guess, pixels, resizes)
        )
    if not fits:
        return None
    # Equivalent guesses differ only by rounding errors, and then the first stands.
    _, passes, finding, pixels, resizes = max(fits, key=lambda fit: round(fit[0], 9))
    planes = passes.predict(with_border(Picture(pixels, "NHWC").planes()))
    predicted = planes.reshape(len(pixels), -1, *planes.shape[1:]).transpose(0, 2, 3, 1)
    if result.shape[3] >= 3:
        straight, crossed = (
            sum(likeness(predicted[..., x], result[..., abs(y - x)]) for x in (0, 2)) for y in (0, 2)
        )
        if crossed > straight:
            order = [2, 1, 0, 3][: result.shape[3]]
            pixels, predicted, finding = (
                pixels[..., order],
                predicted[..., order],
                replace(finding, swaps_channels=True),
            )
    found = find_levels(predicted, result, stored.dtype)
    for levels in (None, found) if found else (None,):
        ranking = Ranking(Picture(pixels, "NHWC"), Picture(levels.pixels if levels else result, "NHWC"))
        scores = ranking.rank(resizes)
        if ranking.matches(scores[0][0]):
            return replace(finding, levels=levels, scores=scores)
    return None


def _kept(resizes: list[CandidateResize], rows: Placement, columns: Placement) -> list[CandidateResize]:
    """With the taps of the outputs that are kept."""
    down, across = (np.arange(each.size) + each.offset for each in (rows, columns))
    return [
        replace(x, passes=replace(x.passes, rows=x.passes.rows.at(down), columns=x.passes.columns.at(across)))
        for x in resizes
    ]


def _green(images: np.ndarray) -> np.ndarray:
    """The plane that is the same in RGB and in BGR."""
    return images[0, ..., int(images.shape[3] >= 3)]

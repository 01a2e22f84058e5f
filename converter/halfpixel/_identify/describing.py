"""Writes a finding as a call description, and runs that to see how well it gives the output."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.catalog import DIALECTS
from halfpixel._files import read_bytes
from halfpixel._formats.descriptions import frameworks
from halfpixel._formats.descriptions.building import build
from halfpixel._formats.descriptions.description import read_mapping
from halfpixel._formats.options import Options
from halfpixel._formats.pipelines.decoding import PILLOW_MODES
from halfpixel._graph.builder import Builder
from halfpixel._graph.finish import finish
from halfpixel._identify.candidates import sampling_settings
from halfpixel._identify.levels import Levels
from halfpixel._identify.pairs import Picture
from halfpixel._identify.ranking import TRUNCATED, Score
from halfpixel._identify.search import ORIENTATIONS, Finding
from halfpixel._parameters import parameters_of
from halfpixel._runtime.session import session
from halfpixel.errors import HalfpixelError

_Calls = list[dict[str, Any]]
# The libraries that preprocessing is mostly written in come first.
_PREFERRED = ("pillow", "opencv", "pytorch", "tensorflow", "tflite", "onnx", *DIALECTS)
_MOST_TRIED = 8
# Of the output's range: the last bits of a float32.
_AS_GOOD_AS_EXACT = 1e-6
_TO_TRUNCATE = -0.49999


@dataclass(frozen=True)
class Reproduction:
    description: dict[str, Any]
    max_error: float
    mean_error: float


@dataclass(frozen=True)
class Describer:
    finding: Finding
    source: Picture
    result: Picture
    # The input's file, if that has an EXIF orientation, and the orientation.
    file: Path | None = None
    tag: int = 1

    def words(self) -> Iterator[str]:
        """What lies around the resize."""
        found, (rows, columns) = self.finding, (self.finding.rows, self.finding.columns)
        if self.tag != 1 and found.orientation in (1, self.tag):
            verb = "ignores" if found.orientation == 1 else "applies"
            yield f"{verb} the file's EXIF orientation, {self.tag}"
        elif found.orientation != 1:
            yield f"{ORIENTATIONS[found.orientation][2]}, as the EXIF orientation {found.orientation} does"
        if found.swaps_channels:
            yield "swaps red and blue"
        if self._crops_first:
            yield f"crops {rows.length}x{columns.length} from row {rows.start} and column {columns.start}"
        if self._crops_last:
            size = f"{rows.size}x{columns.size} from row {rows.offset} and column {columns.offset}"
            yield f"resizes to {rows.resized}x{columns.resized}, and crops {size}"
        if found.fill:
            amounts = "{} top, {} bottom, {} left and {} right".format(*found.borders)
            yield f"letterboxes: resizes to {rows.size}x{columns.size}, and pads {amounts}"
        if found.levels:
            mean, std = _mean_and_std(found.levels, 1)
            yield f"normalises: subtracts {mean}, and divides by {std}"

    def reproduction(self) -> Reproduction | None:
        """The first description that is exact, or else the closest."""
        best, expected = None, self.result.array.astype(np.float64)
        group = sorted(self.finding.scores[0], key=lambda x: _PREFERRED.index(x.candidate.op.framework))
        proposals = [list(self._proposals(score)) for score in group[:_MOST_TRIED]]
        for_any_size = [calls for each in proposals for calls in each[:-1]]
        for_this_size = [each[-1] for each in proposals]
        for calls in for_any_size + for_this_size:
            description = self._whole(calls)
            try:
                actual = self._run(description)
            except HalfpixelError:
                continue
            if actual.squeeze().shape != expected.squeeze().shape:
                continue
            errors = np.abs(actual.reshape(expected.shape) - expected)
            if best is None or errors.mean() < best.mean_error / 2:
                best = Reproduction(description, float(errors.max()), float(errors.mean()))
            if best.max_error <= _AS_GOOD_AS_EXACT * np.ptp(expected):
                break
        return best

    @property
    def _layout(self) -> str:
        """The input's, with its channels last."""
        return "".join(axis for axis in "NHWC" if axis in self.source.layout or (self.file and axis == "C"))

    @property
    def _crops_first(self) -> bool:
        turns = ORIENTATIONS[self.finding.orientation][0] != ORIENTATIONS[self.tag][0]
        return (self.finding.rows.length, self.finding.columns.length) != self.source.size[
            :: -1 if turns else 1
        ]

    @property
    def _crops_last(self) -> bool:
        return any(each.resized != each.size for each in (self.finding.rows, self.finding.columns))

    def _proposals(self, score: Score) -> Iterator[_Calls]:
        """A library's own rule, which holds for images of any size, and then the sizes that were found."""
        found, (rows, columns), op = (
            self.finding,
            (self.finding.rows, self.finding.columns),
            score.candidate.op,
        )
        fill, before = np.array(found.fill), list(self._opening())
        if found.levels and found.fill:
            fill = (fill - found.levels.offset) / found.levels.scale
        pads_pixels = bool(np.allclose(fill, fill.round(), atol=0.05) and (np.abs(fill - 127.5) < 128).all())
        value, size = _numbers(fill.round() if pads_pixels else found.fill), [rows.size, columns.size]
        if self._crops_first:
            before.append(self._slice((rows.start, columns.start), (rows.length, columns.length)))
        if score.candidate.dtype != self.source.array.dtype:
            before.append({"op": "Cast", "dtype": "float32"})
        if self._crops_last and op.framework == "pillow":
            resize: dict[str, Any] = {
                "op": "Resize",
                "size": min(rows.resized, columns.resized),
                "interpolation": op.settings["resample"],
            }
            calls = [
                x | {"framework": "torchvision"}
                for x in (resize, {"op": "CenterCrop", "size": _numbers(size)})
            ]
            yield [*before, *calls, *self._closing()]
        if found.fill and pads_pixels and op.framework == "opencv":
            call = {"framework": "opencv", "op": "letterbox", "size": list(self.result.size), "value": value}
            yield [*before, call | {"interpolation": op.settings["interpolation"]}, *self._closing()]
        calls = [*before, self._resize(score)]
        if score.then:
            whole = (found.levels.pixels if found.levels else self.result.array).dtype
            dtype = self.source.array.dtype if whole.kind == "f" else whole
            calls.append(
                {"op": "Cast", "dtype": dtype.name}
                | ({"offset": _TO_TRUNCATE} if score.then == TRUNCATED else {})
            )
        if self._crops_last:
            calls.append(self._slice((rows.offset, columns.offset), size))
        padding: dict[str, Any] = dict(zip(("top", "bottom", "left", "right"), found.borders, strict=True))
        padding |= {"borderType": "CONSTANT", "value": np.resize(value, len(fill)).tolist()}
        pads = [{"framework": "opencv", "op": "copyMakeBorder", **padding}] * bool(found.fill)
        yield [*calls, *pads, *self._closing()] if pads_pixels else [*calls, *self._closing(), *pads]

    def _opening(self) -> Iterator[dict[str, Any]]:
        orientation, layout = self.finding.orientation, self._layout
        if self.file:
            upright = [{"op": "exif_transpose"}] * (orientation == self.tag)
            convert: dict[str, Any] = {"op": "convert", "mode": PILLOW_MODES.get(self.source.length("C"))}
            yield from ({"framework": "pillow", **x} for x in ({"op": "open"}, *upright, convert))
        transposes, reversed_axes, _ = ORIENTATIONS[1 if orientation == self.tag else orientation]
        yield from _transpose(
            layout if self.file else self.source.layout, layout.replace("HW", "WH") if transposes else layout
        )
        if reversed_axes:
            yield {"op": "Flip", "axes": list(map(layout.index, reversed_axes))}
        if self.finding.swaps_channels:
            code = "RGB2BGR" if self.source.length("C") == 3 else "RGBA2BGRA"
            yield {"framework": "opencv", "op": "cvtColor", "code": code}

    def _resize(self, score: Score) -> dict[str, Any]:
        op, size = score.candidate.op, [self.finding.rows.resized, self.finding.columns.resized]
        call = next(each for each in frameworks.load(op.framework).calls if each.__name__ == op.op_type)
        keys, settings = parameters_of(call), sampling_settings(op)
        if op.framework in ("pillow", "opencv"):
            stated: dict[str, Any] = {"dsize" if "dsize" in keys else "size": size[::-1]}
        elif "sizes" in keys:
            stated = {"sizes": size, "axes": list(map(self._layout.index, "HW"))}
        else:
            stated = {"size": size} if "size" in keys else {"out_height": size[0], "out_width": size[1]}
            stated |= {"layout": "NHWC"} if "layout" in keys else {}
        if not {"scale_factor", "fx"}.isdisjoint(settings):
            stated = {key: value for key, value in stated.items() if "size" not in key}
        return {"framework": op.framework, "op": op.op_type, **stated, **settings}

    def _slice(self, starts: Sequence[int], lengths: Sequence[int]) -> dict[str, Any]:
        axes, ends = list(map(self._layout.index, "HW")), np.add(starts, lengths).tolist()
        return {"op": "Slice", "axes": axes, "starts": list(starts), "ends": ends}

    def _closing(self) -> Iterator[dict[str, Any]]:
        levels, dtype = self.finding.levels, self.result.array.dtype.name
        if (
            levels
            and (levels.pixels.dtype.name, dtype) == ("uint8", "float32")
            and self.result.layout.endswith("CHW")
        ):
            mean, std = _mean_and_std(levels, 255)
            yield {"framework": "torchvision", "op": "ToTensor"}
            if (mean, std) != (0, 1):
                yield {"framework": "torchvision", "op": "Normalize", "mean": mean, "std": std}
            return
        if levels:
            yield {
                "op": "Cast",
                "dtype": dtype,
                "scale": _numbers(levels.scale, 0),
                "offset": _numbers(levels.offset),
            }
        elif dtype != self.source.array.dtype.name and dtype.startswith("float"):
            yield {"op": "Cast", "dtype": "float32"}
        if self.result.layout.endswith("CHW") and "C" in self._layout:
            yield from _transpose(self._layout, "NCHW"[-len(self._layout) :])

    def _whole(self, calls: _Calls) -> dict[str, Any]:
        framework = next(
            call["framework"] for call in calls if "framework" in call and "cvt" not in call["op"]
        )
        for call in calls:
            if call.get("framework") == framework and "version" not in call:
                del call["framework"]
        array = self.source.array
        shape = [None if axis in "HW" else self.source.length(axis) for axis in self.source.layout]
        is_usual = self.file or (array.dtype == np.uint8 and shape == [None, None, 3])
        inputs = (
            {} if is_usual else {"inputs": [{"name": "image", "dtype": array.dtype.name, "shape": shape}]}
        )
        return {"framework": framework, **inputs, "calls": calls}

    def _run(self, description: dict[str, Any]) -> np.ndarray:
        builder = Builder(exact=True)
        build(read_mapping(description), builder, Options())
        given = read_bytes(self.file) if self.file else self.source.array
        return np.asarray(session(ir.to_proto(finish(builder))).run(given)[0])


def _transpose(layout: str, target: str) -> _Calls:
    return [{"op": "Transpose", "perm": list(map(layout.index, target))}] * (layout != target)


def _mean_and_std(levels: Levels, white: float) -> tuple[Any, Any]:
    return _numbers(-levels.offset / levels.scale / white), _numbers(1 / levels.scale / white, 0)


def _numbers(values: Sequence[float] | np.ndarray, negligible: float = 5e-7) -> Any:
    """Each in as few digits as the fit allows, and one number for several that are the same."""
    rounded = [
        next(
            x
            for digits in range(9)
            if abs((x := float(f"{value:.{digits}e}")) - value) <= 2e-7 * abs(value) + negligible
        )
        if abs(value) > negligible
        else 0.0
        for value in values
    ]
    plain = [int(each) if each.is_integer() else each for each in rounded]
    return plain[0] if len(set(plain)) == 1 else plain

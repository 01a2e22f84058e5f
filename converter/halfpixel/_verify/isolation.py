"""Pairs each image op of a source with a node of the ONNX model, and compares the two on one tensor."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from halfpixel._runtime.flow import Lineage
from halfpixel._runtime.noise import noise_like
from halfpixel._runtime.runner import Runner
from halfpixel._runtime.tapping import Isolated, TappedNode
from halfpixel._sampling.arithmetic import Requantization
from halfpixel._sampling.arrays import known
from halfpixel._sampling.byte_passes import BYTE_OPS
from halfpixel._sampling.grids import Axis, FixedPointGrid
from halfpixel._sampling.ops import LocatedOp
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.samplers import Extrapolated, Linear
from halfpixel._sampling.spec import Family
from halfpixel._verify import diagnosis, judging
from halfpixel._verify.precision import Precision
from halfpixel._verify.probing import sampling_strips
from halfpixel._verify.results import OpCheck, Verdict
from halfpixel.errors import RunError

# Nodes whose input correlates with the op's this much less than the best one's read another tensor.
_LIKENESS_MARGIN = 0.02
_LIKENESS_SAMPLES = 20_000
# A grid or boxes that lie further from the source's are a fault of the model's.
_OPERAND_DRIFT = 1e-3
_UNPAIRED = "no node of the model could be paired with it, so it is checked only end to end"
IN_FLOATS = "an earlier release wrote this resize of uint8 in floats, and promised one step"


@dataclass(frozen=True)
class OpChecker:
    runner: Runner
    # The source's variants that a faithful op may follow.
    variants: Sequence[str]
    exact: bool
    illustrate: bool
    precision: Precision | None = None

    def check_all(self, calls: Sequence[LocatedOp], sites: Sequence[TappedNode]) -> list[OpCheck]:
        """Ops that agree with a node claim it first, so that order does not matter where shapes are alike."""
        free, checks = list(sites), {}
        tried: dict[tuple[int, TappedNode], OpCheck] = {}
        for must_match in (True, False):
            for index, call in enumerate(calls):
                for site in () if index in checks else _candidates(call, sites):
                    if site not in free:
                        continue
                    if (index, site) not in tried:
                        tried[index, site] = self._check(call, site)
                    if not must_match or tried[index, site].verdict is Verdict.MATCH:
                        checks[index] = tried[index, site]
                        free.remove(site)
                        break
        return [
            checks.get(index) or _result(call, Verdict.UNVERIFIED, _UNPAIRED)
            for index, call in enumerate(calls)
        ]

    def _check(self, call: LocatedOp, site: TappedNode) -> OpCheck:
        results = []
        for variant in self.variants:
            with suppress(RunError):
                results.append(self._against(call, site, variant))
                if results[-1].verdict is Verdict.MATCH:
                    follows = "" if variant == self.variants[0] else f", against {variant}"
                    return replace(results[-1], finding=results[-1].finding + follows)
        return results[0] if results else _result(call, Verdict.UNVERIFIED, "the source cannot run it alone")

    def _against(self, call: LocatedOp, site: TappedNode, variant: str) -> OpCheck:
        """On the source's own tensor, and then on noise: that tensor may be too flat to show a fault."""
        expected = self.runner.run_op(call, variant)
        if call.family == Family.DECODE:
            return _decoded(call, site, expected)
        alone = _isolated(call, site, expected)
        check = self._compared(call, alone, expected)
        if check.verdict is Verdict.MATCH:
            noisy = replace(call, operands=(noise_like(call.operands[0]), *call.operands[1:]))
            second = self._compared(noisy, alone, self.runner.run_op(noisy, variant))
            if second.verdict is Verdict.DIFFER:
                check = replace(second, finding=f"on noise, {second.finding}")
        if self.illustrate and check.arrays and isinstance(call.op.spec, ResizeSpec):
            with suppress(RunError):
                check = replace(
                    check, strips=sampling_strips(call.op.spec, alone, call.operands[0], expected)
                )
        return check if self.illustrate else replace(check, arrays=None)

    def _compared(self, call: LocatedOp, alone: Isolated, expected: np.ndarray) -> OpCheck:
        node, image = alone.site.described(), call.operands[0]
        try:
            actual = _as_stored(alone(image), call, alone.site, expected.dtype)
        except RunError as error:
            return _result(call, Verdict.DIFFER, "the node fails", node=node, cause=str(error).rstrip("."))
        if actual.shape != expected.shape:
            cause: str | None = diagnosis.wrong_shape(actual.shape, expected.shape, node)
            finding = str(judging.mismatch(actual, expected))
            return _result(call, Verdict.DIFFER, finding, node=node, cause=cause, arrays=(expected, actual))
        rows, columns = repeatable_size(call, expected.shape)
        kept = np.s_[:, :rows, :columns]
        # Rounding to float16 happens outside the node.
        exact = self.exact and not call.op.inexact_because and expected.dtype != np.float16
        tolerance = judging.promised_tolerance(_lineage(call), [image], expected[kept], exact)
        tolerance = self.precision.tolerance(expected, tolerance) if self.precision else tolerance
        measure = judging.largest_error(actual[kept], expected[kept], tolerance)
        cause = None if measure.passed else diagnosis.wrong_values(call, alone, actual, expected)
        return _measured(call, measure, node=node, cause=cause, arrays=(expected, actual))


def repeatable_size(call: LocatedOp, shape: Sequence[int]) -> tuple[int, int]:
    """The rows and columns before fixed-point positions pass the image, where LiteRT reads other memory."""
    spec, dims = call.op.spec, list(shape[1:3])
    if isinstance(spec, ResizeSpec):
        for index, sampler in enumerate((spec.rows, spec.columns)):
            if isinstance(sampler, Linear) and isinstance(sampler.grid, FixedPointGrid):
                length = call.operands[0].shape[1 + index]
                dims[index] = int(
                    (sampler.grid.positions(Axis.of(length, dims[index])).numpy() < length).sum()
                )
    return dims[0], dims[1]


def _result(call: LocatedOp, verdict: Verdict, finding: str, **fields: Any) -> OpCheck:
    given = {"source": call.op, "input_shape": call.input_shape, "input_dtype": call.input_dtype}
    return OpCheck(call.name, verdict, finding, **given, **fields)  # type: ignore[arg-type]


def as_written(call: LocatedOp, sites: Sequence[TappedNode]) -> list[LocatedOp]:
    """The op, or each of its passes where the model has a float node for each, as the first release wrote."""
    spec, named = call.op.spec, [site for site in sites if _is_named_after(site, call)]
    if not isinstance(spec, ResizeSpec):
        return [call]
    if spec.on_bytes and any(x.node.domain and x.node.op_type not in BYTE_OPS for x in named):
        call = replace(call, op=replace(call.op, inexact_because=IN_FLOATS))
    if not spec.clips_first_pass or len(named) < 2:
        return [call]
    image, size = call.operands
    (axis, first), (_, second) = spec.in_order(*map(Axis.of, image.shape[1:3], size)).passes.items()
    halfway = np.where(np.arange(2) == axis, size, image.shape[1:3])
    steps = ((first, (image, halfway)), (second, (first.reference(image, halfway), size)))
    return [LocatedOp.traced(call.name, replace(call.op, spec=x), given, call.handle) for x, given in steps]


def _candidates(call: LocatedOp, sites: Sequence[TappedNode]) -> list[TappedNode]:
    """The nodes that read what the op reads, those that bear its name first."""
    alike = [site for site in sites if site.family == call.family]
    if call.family != Family.DECODE:
        image = call.operands[0]
        scores = {
            site: max(_likeness(image.transpose(layout), site.image) for layout in layouts)
            for site in alike
            if (layouts := site.layouts(image.shape)) and _takes_boxes_like(call, site)
        }
        alike = [
            site
            for site, score in scores.items()
            if score >= max(scores.values()) - _LIKENESS_MARGIN or _is_named_after(site, call)
        ]
    return sorted(alike, key=lambda site: not _is_named_after(site, call))


def _is_named_after(site: TappedNode, call: LocatedOp) -> bool:
    name = str(site.node.name)
    # PyTorch's exporter puts a prefix before its program's names.
    return call.name.removeprefix("node_") in (
        x.removeprefix("node_") for x in (name.rpartition("/")[0], name)
    )


def _takes_boxes_like(call: LocatedOp, site: TappedNode) -> bool:
    return call.family != Family.BOXES or any(x.shape == call.operands[1].shape for x in site.values.values())


def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    """A correlation, since one may be the other dequantized."""
    if not first.size:
        return 0
    picks = np.unravel_index(np.random.default_rng(0).integers(0, first.size, _LIKENESS_SAMPLES), first.shape)
    with np.errstate(all="ignore"):
        return float(
            np.nan_to_num(np.corrcoef(first[picks].astype(float), second[picks].astype(float))[0, 1])
        )


def _isolated(call: LocatedOp, site: TappedNode, expected: np.ndarray) -> Isolated:
    """Where several layouts fit the input, the result's shape decides."""
    options = [
        Isolated(site, layout, _source_operands(call, site))
        for layout in site.layouts(call.operands[0].shape)
    ]
    for option in options if len(options) > 1 else ():
        with suppress(RunError):
            if option(call.operands[0]).shape == expected.shape:
                return option
    return options[0]


def _source_operands(call: LocatedOp, site: TappedNode) -> dict[str, np.ndarray]:
    """The source's own boxes or grid, so that the rounding of the layers that made them does not count."""
    if call.family not in (Family.BOXES, Family.REGIONS, Family.WARP):
        return {}
    operand = call.operands[1]
    return {
        name: operand
        for name, seen in site.values.items()
        if name != site.image_name
        and (seen.shape, seen.dtype) == (operand.shape, operand.dtype)
        and (call.family == Family.BOXES or np.allclose(seen, operand, _OPERAND_DRIFT, _OPERAND_DRIFT))
    }


def _decoded(call: LocatedOp, site: TappedNode, expected: np.ndarray) -> OpCheck:
    (actual,) = site.values.values()
    fault = judging.mismatch(actual, expected)
    measure = judging.Measure(np.inf, 0, fault) if fault else judging.largest_error(actual, expected, 0)
    cause = None if measure.passed else "the file is decoded to other pixels"
    return _measured(call, measure, node=site.described(), cause=cause, arrays=(expected, actual))


def _measured(call: LocatedOp, measure: judging.Measure, **fields: Any) -> OpCheck:
    verdict = Verdict.MATCH if measure.passed else Verdict.DIFFER
    return _result(
        call,
        verdict,
        measure.finding,
        error=measure.error,
        tolerance=measure.tolerance,
        smallest_fault=measure.smallest_fault,
        **fields,
    )


def _lineage(call: LocatedOp) -> Lineage:
    spec = call.op.spec
    assert spec is not None
    return Lineage(interpolations=int(not spec.copies_values), filtered=spec.is_transcendental)


def _as_stored(result: np.ndarray, call: LocatedOp, site: TappedNode, dtype: np.dtype) -> np.ndarray:
    """What the nodes after the site make of its result: the source's type, by the source's rounding."""
    spec = call.op.spec
    if isinstance(spec, ResizeSpec) and isinstance(spec.rows, Extrapolated) and site.node.domain:
        axes = list(map(Axis.of, call.operands[0].shape[1:3], result.shape[1:3]))
        result = spec.with_border(known(result), axes).numpy()
    if not isinstance(spec, ResizeSpec) or dtype.kind not in "iu":
        return result.astype(dtype)
    has_requantized = "output_scale" in site.node.attributes
    scales = Requantization() if has_requantized else spec.requantization
    if not scales.changes_values and (result.dtype.kind != "f" or np.array_equal(result, np.rint(result))):
        return result.astype(dtype)
    return scales.quantize(scales.dequantize(known(result)), spec.rounding, dtype).numpy()

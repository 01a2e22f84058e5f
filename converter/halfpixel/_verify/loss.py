"""Judges a model that was made float16 or quantized on purpose, by what it loses against its float source."""

import math
from dataclasses import dataclass

import numpy as np

from halfpixel._verify import judging
from halfpixel._verify.comparison import Comparison, Run
from halfpixel._verify.judging import Measure
from halfpixel._verify.precision import QUANTIZED, Precision


@dataclass
class LossComparison(Comparison):
    precision: Precision = QUANTIZED

    def measures(self, actual: Run, exact: bool) -> list[Measure]:
        return [self.strictly(index, actual, False) for index in range(len(self.source.lineages))]

    def strictly(self, index: int, actual: Run, exact: bool) -> Measure:
        plain, lineage = super().strictly(index, actual, False), self.source.lineages[index]
        if not plain.error or not math.isfinite(plain.error):
            return plain
        ours = np.concatenate([outputs[index].ravel() for outputs in actual])
        theirs = np.concatenate([trial.expected[index].ravel() for trial in self.trials])
        errors = judging.differences(ours, theirs)
        if lineage.labels or theirs.dtype.kind not in "fiu":
            flips = float(np.mean(errors > 0))
            return Measure(flips, self.precision.most_loss, f"{flips:.2%} of the values differ")
        loss, signal = (
            float(np.sqrt(np.mean(np.square(errors, dtype=float)))),
            float(judging.finite_values(theirs).std()),
        )
        ratio = 20 * math.log10(max(signal, judging.ABSOLUTE_FLOOR) / loss)
        finding = f"it loses {loss:.3g} (root mean square), {ratio:.1f} dB below the signal"
        finding += f", and {errors.max():.3g} at most"
        if lineage.only_image_ops:
            bound = self.precision.tolerance(theirs, plain.tolerance)
            return Measure(
                float(errors.max()), bound, f"{finding}, where {bound:.3g} is allowed", bound, ratio
            )
        # Values that barely vary are still rounded by their size.
        level = float(np.abs(judging.finite_values(theirs)).mean())
        return Measure(
            loss,
            max(self.precision.most_loss * max(signal, level / 4), plain.tolerance),
            finding,
            None,
            ratio,
        )

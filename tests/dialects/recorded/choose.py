"""Rebuilds this folder from the full sets: python -m tests.dialects.recorded.choose FOLDER

Of the cases that share their type, layout and modes, it keeps the smallest that is not trivial.
"""

import json
import math
import shutil
import sys
from pathlib import Path

import numpy as np

from tests.support.arm_vectors import COMMITTED, SETS

_LEAST_VALUES = 40


def _kind(case):
    """Types are crossed with borders, and borders with grids, but not types with grids."""
    params = case["params"]
    method = params.get("method", params.get("policy"))
    border = params.get("border_mode") if method != "NEAREST_NEIGHBOR" else None
    if method == "AREA":
        sides = zip(case["input_shape"][2:], case["output_shape"][2:], strict=True)
        return method, border, *(source > target for source, target in sides)
    if case["dtype"] == "float32":
        grid = [params.get(key) for key in ("sampling_policy", "align_corners", "half_pixel_centers")]
        return method, border, *grid, params.get("extrapolation_value")
    return method, border, case["data_type"], case["layout"]


def _cost(case):
    sizes = [math.prod(case.get(key, [])) for key in ("input_shape", "output_shape")]
    return min(sizes) < _LEAST_VALUES, sum(sizes)


def _one_of_each(cases, kind):
    chosen = {kind(case): case for case in sorted(cases, key=_cost, reverse=True)}
    return sorted(chosen.values(), key=lambda case: case["id"])


def main(folder):
    for stem in SETS:
        manifest = json.loads((folder / f"{stem}.json").read_text())
        cases = _one_of_each(manifest.pop("cases"), _kind)
        refused = _one_of_each(manifest.pop("refused"), lambda case: case["error"])
        for case in cases:
            case["arrays"] = [key for key in case["arrays"] if key != "output_unfused"]
        with np.load(folder / f"{stem}.npz") as archive:
            keys = [f"{case['id']}/{key}" for case in cases for key in case["arrays"]]
            np.savez_compressed(COMMITTED / f"{stem}.npz", **{key: archive[key] for key in keys})
        text = json.dumps({**manifest, "cases": cases, "refused": refused}, separators=(",", ":"))
        (COMMITTED / f"{stem}.json").write_text(text.replace('{"id"', '\n{"id"') + "\n")
    (COMMITTED / "models").mkdir(exist_ok=True)
    for path in (folder / "models").iterdir():
        shutil.copyfile(path, COMMITTED / "models" / path.name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""What halfpixel says of a stored model, as data for JSON and without its wording.

release_models.py pins these facts, and test_released_models.py finds them again. All that either knows of
halfpixel's private names is in this file.
"""

import hashlib
import json
from dataclasses import replace
from operator import attrgetter

import numpy as np

import halfpixel
from halfpixel._sampling.arithmetic import Bilinear, Separable
from halfpixel._sampling.arrays import known
from halfpixel._sampling.grids import Axis
from halfpixel._sampling.samplers import Linear

# (input, output) lengths at which the frameworks' rules part: on ties, in fixed point, at a length of 1.
AWKWARD = [
    (26, 11),
    (7, 31),
    (2, 82),
    (14, 46),
    (20, 6),
    (2, 141),
    (300, 171),
    (1, 5),
    (5, 1),
    (9, 9),
    (6, 12),
]
# For the rules that take a scale and an offset at run time.
RUN_TIME = (known(1.3, np.float32), known(-0.75, np.float32))
# These call libm, whose last bits differ between machines.
LIBM_KERNELS = ("lanczos", "gaussian", "hamming")
# The fields of each spec that is not a resize, by the source's op.
_FIELDS = {
    "CropAndResize": "nearest extrapolation_value",
    "ExtractGlimpse": "normalized halved from_center places_center",
    "Decode": "formats channels dtype frames windowed jpeg.accurate_dct jpeg.fancy_upsampling jpeg.shrink "
    "jpeg.recover_truncated jpeg.min_fraction",
    "NECropKernel": "box extrapolation_value",
    "NECropResize": "interpolates extrapolation_value",
    "NEScale": "edge.name border_value can_shrink",
}
_LATER_WARNINGS = ("openvino", "opencv")
_PUBLIC_KEYS = ("name", "framework", "op", "settings", "input", "output", "emitted")


def inspected(model):
    inspection = halfpixel.inspect(model)
    return _plain({"ops": [_op(op) for op in inspection.ops], "notes": len(inspection.notes)})


def translated(model, target):
    ops = halfpixel.translate(model, target).to_dict()["ops"]
    return _plain([{key: op[key] for key in ("verdict", "description")} for op in ops])


def verified(source, model, inputs, options):
    names = [each.name for each in halfpixel.session(model, threads=1).inputs]
    shared = {key: value for key, value in options.items() if key != "inline"}
    found = halfpixel.verify(source, model, dict(zip(names, inputs, strict=True)), **shared).to_dict()
    return {"verdict": found["verdict"], "ops_match": {op["verdict"] for op in found["ops"]} == {"match"}}


def levels(conversion):
    return {op["name"]: op["level"] for op in conversion.report.to_dict()["ops"]}


def uses_libm(data):
    return any(kernel in json.dumps(data).lower() for kernel in LIBM_KERNELS)


def _op(op):
    data = op.to_dict()
    return {
        **{key: data[key] for key in _PUBLIC_KEYS},
        "warnings": [
            warning["kind"] for warning in data["warnings"] if warning["kind"] not in _LATER_WARNINGS
        ],
        "notes": len(data["notes"]),
        "spec": _spec(op.source, data),
    }


def _spec(located, data):
    spec = located.op.spec
    lengths = list(zip(located.input_sides, located.output_sides, strict=True))
    if hasattr(spec, "rows"):
        return _resize(spec, lengths, data)
    (fields,) = (names for op, names in _FIELDS.items() if data["op"].startswith(op))
    facts = {"fields": attrgetter(*fields.split())(spec)}
    if data["op"] == "NEScale":
        facts["windows"] = _digest([spec.windows(Axis.of(*pair)).numpy() for pair in AWKWARD])
        facts["enlarging"] = _resize(spec.enlarging, lengths, data)
    return facts


def _resize(spec, lengths, data):
    facts, summary = {}, _checksum if uses_libm(data["settings"]) else _digest
    at_run_time = "null" in json.dumps(data["settings"])
    for name, sampler, pair in zip(("rows", "columns"), (spec.rows, spec.columns), lengths, strict=True):
        if None not in pair:
            facts[name] = summary([_matrix(sampler, *pair)])
        facts[f"{name}, awkward"] = summary([_matrix(sampler, *pair) for pair in AWKWARD])
    if not at_run_time:
        # The tables leave out the layout, the order of the sums, rounding, quantization and the border.
        pixels = (np.arange(5 * 7 * 9 * 4) ** 2 % 251).reshape(5, 7, 9, 4).astype(data["input"]["dtype"])
        facts["reference"] = summary([_unrounded(spec).reference(pixels, (11, 6))])
    return facts


def _unrounded(spec):
    """The pins are of a reference that stores no first pass."""
    if not spec.stores_first_pass:
        return spec
    is_linear = isinstance(spec.rows, Linear)
    return replace(
        spec, arithmetic=Bilinear.BLEND if is_linear else Separable(spec.arithmetic.vertical_first)
    )


def _matrix(sampler, source, target):
    """Each output's weight on each pixel, and last on the border. How the taps are padded does not show."""
    taps = sampler.taps(Axis(known(source, np.int32), known(target, np.int32), *RUN_TIME))
    matrix = np.zeros((target, source + 1))
    np.add.at(matrix, (np.arange(target)[:, None], taps.indices.numpy()), taps.weights.numpy())
    return matrix if taps.divisor is None else matrix / taps.divisor.numpy()


def _digest(arrays):
    data = b"".join(repr((x.dtype.name, x.shape)).encode() + (x + 0).tobytes() for x in arrays)
    return hashlib.sha256(data).hexdigest()[:12]


def _checksum(arrays):
    """A number to compare within a tolerance. A hash of rounded weights would flip on a rounding boundary."""
    values = np.concatenate([x.ravel() for x in arrays]).astype(np.float64)
    return {"about": float(values @ (np.arange(values.size) ** 2 % 101 + 1) / (abs(values).sum() or 1))}


def _plain(data):
    """As JSON gives it back. NaN becomes a word, which equals itself."""
    return json.loads(json.dumps(data), parse_constant=str)

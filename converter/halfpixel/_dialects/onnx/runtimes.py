"""What other runtimes make of a model, as measured on OpenVINO 2026.5 (CPU) and OpenCV 5.1's dnn.

tests/convert/test_runtime_facts.py holds each fact against the live runtime.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from halfpixel._dialects.onnx import REGION_MODE, Reading
from halfpixel.errors import InvalidInputError

# Attributes of a node. ANY stands for every value that is not 0 or empty.
Settings = Mapping[str, Any]
ANY = object()
# Among them, the rank of its first input.
RANK = "rank"
# At a position right between two pixels, each runtime's GridSample can take another.
_NEAREST = {"mode": "nearest"}
_COORDINATES = "coordinate_transformation_mode"
_KEEPS_ASPECT = [{"keep_aspect_ratio_policy": policy} for policy in ("not_larger", "not_smaller")]


@dataclass(frozen=True, eq=False)
class Runtime:
    name: str
    reading: Reading
    # The attributes of a Resize that it ignores, each with the settings beside which it does.
    ignored: Mapping[str, Settings] = field(default_factory=dict)
    # By op, the settings that it refuses or gets wrong. Empty ones stand for the whole op.
    unfollowed: Mapping[str, Sequence[Settings]] = field(default_factory=dict)
    # By op, the types of its first input that it computes wrongly. "" stands for every op.
    wrong_types: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # The ops that it gets wrong once it has fused them with a DequantizeLinear.
    misfused: Sequence[str] = ()
    # A Resize of other axes than the last two.
    resizes_any_axes: bool = True
    # The bodies of our ops, on an image whose sides are open.
    takes_open_sizes: bool = True
    # Or else it multiplies by a rounded reciprocal.
    divides_exactly: bool = True
    # What a user must do to get the results that halfpixel has checked.
    advice: str | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """In a child process too, there is one of each."""
        return runtime_named, (self.name,)

    @property
    def words(self) -> str:
        return self.reading.words

    def heeded(self, resize: Settings) -> dict[str, Any]:
        """A Resize's attributes without those that it ignores."""
        return {
            key: value
            for key, value in resize.items()
            if not (value and key in self.ignored and _has(resize, self.ignored[key]))
        }

    def fault(self, op_type: str, attributes: Settings, dtype: str | None = None) -> str | None:
        """What keeps halfpixel from writing such a node for it."""
        if lack := self.lack(op_type, attributes, dtype):
            return lack
        ignored = sorted(set(attributes) - set(self.heeded(attributes))) if op_type == "Resize" else []
        return f"{self.words} ignores its {' and '.join(ignored)}" if ignored else None

    def lack(self, op_type: str, attributes: Settings, dtype: str | None = None) -> str | None:
        """Why it cannot run such a node, or follows no known rule in it."""
        for settings in self.unfollowed.get(op_type, ()):
            if _has(attributes, settings):
                stated = " and ".join(f"{key}={attributes[key]}" for key in settings)
                return f"{self.words} has no correct {op_type}{f' with {stated}' * bool(stated)}"
        is_wrong = any(dtype in self.wrong_types.get(key, ()) for key in (op_type, ""))
        return f"{self.words} has no correct {op_type} of {dtype}" if is_wrong else None


def _has(attributes: Settings, settings: Settings) -> bool:
    return all(
        bool(attributes.get(key)) if value is ANY else attributes.get(key) == value
        for key, value in settings.items()
    )


def _without(op_types: str) -> dict[str, Sequence[Settings]]:
    return dict.fromkeys(op_types.split(), ({},))


ONNXRUNTIME = Runtime("onnxruntime", Reading.ONNXRUNTIME)
OPENVINO = Runtime(
    "openvino",
    Reading.OPENVINO,
    ignored={"antialias": {}, "exclude_outside": {}},
    unfollowed={
        **_without("Bernoulli Det HammingWindow ImageDecoder MelWeightMatrix TfIdfVectorizer"),
        "Resize": [
            {_COORDINATES: REGION_MODE},
            {_COORDINATES: "half_pixel_symmetric"},
            {"axes": ANY},
            *_KEEPS_ASPECT,
        ],
        "GridSample": [_NEAREST, {RANK: 5}],
        "Pad": [{"mode": "wrap"}],
        "RoiAlign": [{"mode": "max"}],
    },
    wrong_types={"": ["float64", "bfloat16"], "Resize": ["int32"]},
    divides_exactly=False,
    advice='Compile it with {"INFERENCE_PRECISION_HINT": "f32"}, or OpenVINO may compute in 16 bits.',
)
OPENCV = Runtime(
    "opencv",
    Reading.OPENCV,
    ignored={"exclude_outside": {"antialias": 1}},
    unfollowed={
        **_without("Bernoulli Col2Im DeformConv GlobalLpPool HammingWindow"),
        **_without("MeanVarianceNormalization MelWeightMatrix ReverseSequence STFT TfIdfVectorizer"),
        "GridSample": [_NEAREST],
        "Upsample": [{"mode": "linear"}],
        "Resize": [
            {_COORDINATES: REGION_MODE},
            {_COORDINATES: "align_corners", "antialias": 1},
            {"axes": ANY},
            *_KEEPS_ASPECT,
        ],
    },
    wrong_types={"": ["bfloat16"]},
    misfused=("Div", "LeakyRelu", "Max", "Min", "Pow", "Sub"),
    resizes_any_axes=False,
    takes_open_sizes=False,
)
OTHER_RUNTIMES = (OPENVINO, OPENCV)


def runtime_named(name: object) -> Runtime:
    """From the argument of a public function."""
    runtimes = {each.name: each for each in (ONNXRUNTIME, *OTHER_RUNTIMES)}
    if (word := ONNXRUNTIME.name if name is None else str(name).strip().lower()) not in runtimes:
        raise InvalidInputError(
            f"the runtime must be one of {', '.join(runtimes)}, not {name!r}. For any other, convert with "
            "--inline, at fixed sizes."
        )
    return runtimes[word]

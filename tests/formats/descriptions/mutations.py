"""Valid call descriptions of every framework, and seeded damage to them.

python -m tests.formats.descriptions.mutations SECONDS [FIRST_SEED] tries new seeds, and prints each fault.
"""

import copy
import json
import random
import sys
import typing

import halfpixel
from halfpixel._formats.descriptions import frameworks as registry
from halfpixel._parameters import parameters_of
from tests.formats.damage import slots
from tests.support.calls import one_call
from tests.support.fuzzing import fuzz, succeeds

_IMAGE = {"image": ("float32", [1, 9, None, 3])}
_BYTES = {"image": ("uint8", [1, 9, 7, 3])}
_VECTORS = {"size": ("int32", [4]), "pair": ("int64", [2]), "floats": ("float32", [4])}
_BOXES = {"image": ("float32", [1, 9, 7, 3]), "boxes": ("float32", [2, 4]), "box_ind": ("int32", [2])}
_QUANTIZATION = {"input_scale": 0.5, "input_offset": 3, "output_scale": 0.25, "output_offset": 9}
_OUT = {"out_height": 4, "out_width": 5}
SAMPLES = [
    one_call("mpsgraph", "resizeNearest", _IMAGE, size=[4, 5], layout="NHWC", alignCorners=True),
    one_call(
        "mpsgraph", "resize", _BYTES, size=[4, 5], mode="bilinear", layout="NHWC", scaleOffset=[0.5, 2, 0, 1]
    ),
    one_call(
        "mpsgraph",
        "resizeBilinear",
        _IMAGE | _VECTORS,
        sizeTensor="size",
        scaleTensor="floats",
        offset=[0] * 4,
    ),
    one_call(
        "mpsgraph",
        "resizeNearest",
        _IMAGE | _VECTORS,
        sizeTensor="pair",
        scaleOffsetTensor="floats",
        layout="NCHW",
    ),
    one_call("mpsgraph", "sliceTensor", _IMAGE, dimension=1, start=-4, length=2),
    one_call(
        "mpsgraph",
        "sliceTensor",
        _BYTES,
        starts=[0, 8, 0, 0],
        ends=[1, 2, 5, 3],
        strides=[1, -2, 1, 1],
        endMask=4,
        squeezeMask=1,
    ),
    one_call("mpsgraph", "sliceTensor", _IMAGE | _VECTORS, startTensor="size", sizeTensor=[1, 2, 2, 3]),
    one_call("pytorch", "interpolate", _IMAGE, scale_factor=[1.5, 0.7], mode="bicubic", antialias=True),
    one_call("pytorch", "interpolate", _BYTES, size=5, mode="nearest-exact", layout="NHWC"),
    one_call("opencv", "resize", _IMAGE, dsize=[4, 5], interpolation="AREA"),
    one_call("opencv", "resize", _BYTES, {"version": "4"}, fx=0.7, fy=1.2, interpolation="NEAREST_EXACT"),
    one_call("pillow", "resize", _BYTES, size=[4, 5], resample="LANCZOS", mode="RGB"),
    one_call(
        "armnn",
        "Resize",
        _BYTES,
        {"version": "20.08", "backend": "CpuAcc"},
        method="Bilinear",
        layout="NHWC",
        quantization=_QUANTIZATION,
        **_OUT,
    ),
    one_call(
        "acl",
        "NEScale",
        _BYTES,
        {"version": "20.08"},
        policy="BILINEAR",
        border_mode="CONSTANT",
        constant_border_value=7,
        layout="NCHW",
        **_OUT,
    ),
    one_call(
        "acl",
        "NECropResize",
        _BOXES,
        {"version": "20.08"},
        _BOXES,
        method="BILINEAR",
        extrapolation_value=1.5,
        **_OUT,
    ),
    one_call("acl", "NECropKernel", _BOXES, {"version": "24.02.1"}, _BOXES, crop_box_ind=1),
    one_call("onnx", "Resize", _IMAGE, sizes=[1, 9, 4, 5], mode="cubic", antialias=1, cubic_coeff_a=-0.5),
    one_call("onnx", "Resize", _BYTES, scales=[1.5, 0.7], axes=[1, 2]),
    one_call("tensorflow", "ScaleAndTranslate", _IMAGE, size=[4, 5], scale=[0.5, 2], translation=[1, 0]),
    one_call("tensorflow", "CropAndResize", _IMAGE, crop_size=[4, 5], boxes=[[0, 0, 1, 0.5]], box_ind=[0]),
    one_call("tflite", "RESIZE_BILINEAR", _BYTES, size=[4, 5], align_corners=True),
    one_call("opencv", "Cast", _IMAGE, dtype="uint8", scale=2, offset=1),
    one_call("opencv", "Transpose", _IMAGE, perm=[0, 3, 1, 2]),
    one_call("opencv", "Slice", _IMAGE, axes=[1, 2], starts=[1, 0], ends=[5, 3]),
]
NUMBERS = [
    0,
    1,
    1,
    2,
    3,
    4,
    7,
    -1,
    -3,
    300,
    70_000,
    2**24,
    2**31,
    -(2**63),
    2**63 - 1,
    10**400,
    0.5,
    1e-7,
    1e-50,
    3e38,
    1e300,
]
_OTHERS = [
    None,
    True,
    False,
    "",
    "image",
    "result",
    "size",
    "\ud800",
    "a\0",
    "\x1b[2J\n",
    "é" * 2000,
    [],
    {},
    [[1]],
]
_DTYPES = [
    "bool",
    "float16",
    "float32",
    "float64",
    "int8",
    "uint8",
    "int16",
    "uint16",
    "int32",
    "uint32",
    "int64",
]


def _literals(annotation):
    if typing.get_origin(annotation) is typing.Literal:
        return list(typing.get_args(annotation))
    return [word for part in typing.get_args(annotation) for word in _literals(part)]


def spellings(owner, declared):
    """Each key of `owner` that takes one of a few values, with those."""
    words = {
        key: _literals(each.annotation) or ([True, False] if each.annotation is bool else [])
        for key, each in parameters_of(declared).items()
    }
    return [(owner, key, values) for key, values in words.items() if values]


def _vary(description, rng):
    """A change that mostly gets past the parser, and so tries what lies behind it."""
    framework, call = registry.load(description["framework"]), description["calls"][-1]
    declaration = next(each for each in framework.calls if each.__name__ == call["op"])
    choices = spellings(*rng.choice([(call, declaration)] * 3 + [(description, framework.settings)]))
    image = description["inputs"][0]
    choices += [(image, "dtype", _DTYPES), (image["shape"], rng.randrange(4), [None, 1, 2, 5])]
    numbers = [(node, key, NUMBERS) for node, key in slots(description) if type(node[key]) in (int, float)]
    node, key, values = rng.choice(rng.choice([choices, numbers]))
    node[key] = rng.choice(values)


def damage(description, rng, donors=SAMPLES):
    node, key = rng.choice(list(slots(description)))
    donor, donated = rng.choice(list(slots(rng.choice(donors))))
    match rng.randrange(4):
        case 0:
            del node[key]
        case 1 if isinstance(node, list):
            node.append(copy.deepcopy(node[key]))
        case 1:
            node[donated] = copy.deepcopy(donor[donated])
        case _:
            node[key] = copy.deepcopy(rng.choice([*NUMBERS, *_OTHERS, donor[donated]]))


def mutated(seed):
    rng = random.Random(seed)
    description = copy.deepcopy(rng.choice(SAMPLES))
    if rng.random() < 0.3:
        first = description["calls"][0]
        description["calls"].insert(0, {**copy.deepcopy(first), "output": "half"})
        first["inputs"][0] = "half"
    for _ in range(rng.randrange(4)):
        _vary(description, rng)
    for _ in range(rng.choice([0, 0, 1, 2])):
        damage(description, rng)
    data = bytearray(json.dumps(description).encode())
    if rng.random() < 0.1:
        start = rng.randrange(len(data))
        data[start : start + rng.randrange(3)] = rng.randbytes(rng.randrange(3))
    return bytes(data)


def converts(seed, folder):
    """Whether the damaged description converts. Any error but a one-line HalfpixelError is raised."""
    path = folder / "calls.json"
    path.write_bytes(mutated(seed))
    return succeeds(
        lambda: json.dumps(halfpixel.convert(path, exact=seed % 3 == 0).report.to_dict(), allow_nan=False)
    )


if __name__ == "__main__":
    sys.exit(fuzz(converts, *sys.argv[1:]))

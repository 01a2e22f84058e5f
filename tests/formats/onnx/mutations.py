"""Damaged ONNX models, each of which is repaired or refused. To run many:

python -m tests.formats.onnx.mutations SECONDS [FIRST_SEED]
"""

import json
import random
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

import halfpixel
from tests.formats.tflite.mutations import FLOATS, INTEGERS, damage_bytes
from tests.support.fuzzing import fuzz
from tests.support.onnx_models import model_of, pytorch_nearest, resize_model

_STORED = Path(__file__).parents[2] / "project" / "stored"
_INTEGERS = [*INTEGERS, 2**40, 2**63 - 1]
_WORDS = ["", "..", "-1", "9" * 20, "ai.halfpixel", "Resize", "Constant", "Identity", "If", "cubic", "a\nb"]
_JSON = [None, True, "", "uint8", [], [1], [[]], {}, *_INTEGERS, *FLOATS]
_PIPELINE = {"framework": "pillow", "calls": [{"op": "resize", "size": [5, 4]}]}
_OPTIONS = [{}, {}, {"exact": True}, {"exact": True}, {"inline": True}, {"opset": 13}, {"opset": 21}]
_OPTIONS += [{"preprocess": _PIPELINE}, {"inputs_as_nchw": ["x"]}]


def _warp_and_regions():
    nodes = [
        helper.make_node("GridSample", ["x", "grid"], ["a"], mode="nearest", padding_mode="reflection"),
        helper.make_node("RoiAlign", ["a", "boxes", "indices"], ["y"], output_height=2, spatial_scale=0.5),
    ]
    arrays = {
        "grid": np.float32([[[[1.5, 1.25], [-2, 0]]]]),
        "boxes": np.float32([[0, 0, 2, 2]]),
        "indices": np.int64([0]),
    }
    return model_of(
        nodes, [1, 1, 4, 4], constants=[numpy_helper.from_array(x, name) for name, x in arrays.items()]
    )


def _computed():
    nodes = [
        helper.make_node("Shape", ["x"], ["shape"]),
        helper.make_node("Mul", ["shape", "growth"], ["sizes"]),
        helper.make_node("Resize", ["x", "", "", "sizes"], ["y"], mode="cubic", antialias=1),
    ]
    return model_of(
        nodes, [1, 2, "h", 5], constants=[numpy_helper.from_array(np.int64([1, 1, 3, 2]), "growth")]
    )


def _nested():
    """A function that calls a resizing one, from the branches of an If and from a Loop."""
    scales = helper.make_node("Constant", [], ["scales"], value_floats=[1.0, 1.0, 1.7, 0.7])
    resize = helper.make_node("Resize", ["a", "", "scales"], ["b"])
    call = helper.make_node("Scale", ["a"], ["b"], domain="local")
    for node in (resize, call):
        node.attribute.append(helper.make_attribute_ref("mode", onnx.AttributeProto.STRING))
    bodies = {"Scale": [scales, resize], "Outer": [call], "Plain": [helper.make_node("Relu", ["a"], ["b"])]}
    imports = [helper.make_opsetid("", 19), helper.make_opsetid("local", 1)]
    functions = [helper.make_function("local", x, ["a"], ["b"], bodies[x], imports, ["mode"]) for x in bodies]

    def body(mode, inputs=(), outputs=()):
        scaled = helper.make_node("Outer", ["plain"], [mode], domain="local", mode=mode)
        result = helper.make_tensor_value_info(mode, onnx.TensorProto.FLOAT, None)
        return helper.make_graph([scaled], mode, inputs, [*outputs, result])

    turn = helper.make_tensor_value_info("turn", onnx.TensorProto.INT64, [])
    goes_on = helper.make_tensor_value_info("goes_on", onnx.TensorProto.BOOL, [])
    nodes = [
        helper.make_node("Plain", ["x"], ["plain"], domain="local"),
        helper.make_node("If", ["flag"], ["a"], then_branch=body("nearest"), else_branch=body("linear")),
        helper.make_node("Loop", ["two", "flag"], ["b"], body=body("cubic", [turn, goes_on], [goes_on])),
        helper.make_node("Add", ["a", "b"], ["y"]),
    ]
    arrays = {"flag": np.array(True), "two": np.array(2, np.int64)}
    constants = [numpy_helper.from_array(x, name) for name, x in arrays.items()]
    return model_of(nodes, [1, 1, 7, 9], constants=constants, functions=functions)


def _layers():
    """Channels last, with weights, and sizes that are worked out in float32."""
    nodes = [
        helper.make_node("Transpose", ["x"], ["a"], perm=[0, 3, 1, 2]),
        helper.make_node("Conv", ["a", "weights"], ["b"]),
        helper.make_node("MaxPool", ["b"], ["c"], kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1),
        helper.make_node("Shape", ["c"], ["shape"]),
        helper.make_node("Cast", ["shape"], ["real"], to=onnx.TensorProto.FLOAT),
        helper.make_node("Mul", ["real", "factors"], ["scaled"]),
        helper.make_node("Cast", ["scaled"], ["sizes"], to=onnx.TensorProto.INT64),
        helper.make_node("Resize", ["c", "", "", "sizes"], ["d"], mode="cubic"),
        helper.make_node("ConstantOfShape", ["sizes"], ["zeros"]),
        helper.make_node("Add", ["d", "zeros"], ["e"]),
        helper.make_node("Transpose", ["e"], ["y"], perm=[0, 2, 3, 1]),
    ]
    arrays = {"weights": np.ones((2, 3, 1, 1), np.float32), "factors": np.float32([1, 1, 0.7, 1.3])}
    constants = [numpy_helper.from_array(x, name) for name, x in arrays.items()]
    return model_of(nodes, [1, 9, 11, 3], constants=constants)


@cache
def _kinds():
    """Other exporters' models, halfpixel's own with a record, and those of them that hold a fused call."""
    foreign = [
        pytorch_nearest(),
        resize_model([1, 2, 7, 9], scales=[1, 1, 1.3, 2], op="Upsample", opset=9, mode="linear"),
        resize_model([1, 1, 3, 10, 4], scales=[1, 1, 0.7, 1.01, 2], mode="linear", opset=11),
        *(make() for make in (_warp_and_regions, _computed, _nested, _nested, _layers)),
    ]
    ours = {path.stem: onnx.load(path) for path in sorted(_STORED.glob("*.onnx"))}
    return foreign, list(ours.values()), [model for name, model in ours.items() if name.startswith("Fused")]


def mutant(seed):
    """The files of a model, by name, and the options to convert it with."""
    rng, model, files = random.Random(seed), onnx.ModelProto(), {}
    model.CopyFrom(rng.choice(rng.choices(_kinds(), [14, 5, 1])[0]))
    options = {"like": rng.choice([None, "pytorch", "pytorch", "tensorflow", "onnx"]), **rng.choice(_OPTIONS)}
    if rng.random() < 0.2:
        first = model.graph.input[0]
        options["shapes"] = {first.name: [x.dim_value or 3 for x in first.type.tensor_type.shape.dim]}
    if rng.random() < 0.2:
        weights = _moved_out(model)
        files["weights.bin"] = damage_bytes(rng, weights) if weights[4:] and rng.random() < 0.3 else weights
    if rng.random() < 0.25:
        return files | {"model.onnx": damage_bytes(rng, model.SerializeToString())}, options
    for _ in range(rng.choice([1, 1, 2, 3])):
        if model.metadata_props and rng.random() < 0.4:
            entry = rng.choice(model.metadata_props)
            with suppress(ValueError):
                entry.value = json.dumps(damaged_json(rng, json.loads(entry.value)))
        else:
            _damage_field(rng, model)
    return files | {"model.onnx": model.SerializeToString()}, options


def damaged_json(rng, tree, values=_JSON):
    """One entry, at any depth, is left out, or replaced by one of `values` or by another entry."""
    places, holders = [], [tree]
    for holder in holders:
        for key in (
            holder if isinstance(holder, dict) else range(len(holder)) if isinstance(holder, list) else ()
        ):
            places.append((holder, key))
            holders.append(holder[key])
    if not places:
        return tree
    holder, key = rng.choice(places)
    alike = [x for x in holders if type(x) is type(holder[key])]
    holder[key] = json.loads(json.dumps(rng.choice(alike if rng.random() < 0.4 else values)))
    if rng.random() < 0.15:
        del holder[key]
    return tree


def _moved_out(model):
    weights = b""
    for tensor in (each for each in model.graph.initializer if each.raw_data):
        onnx.external_data_helper.set_external_data(tensor, "weights.bin", len(weights), len(tensor.raw_data))
        weights += tensor.raw_data
        tensor.ClearField("raw_data")
    return weights


def _fields(message):
    for field, value in message.ListFields():
        yield message, field
        if field.message_type:
            for each in [value] if hasattr(value, "ListFields") else value:
                yield from _fields(each)


def _damage_field(rng, model):
    """Leaves the protobuf sound, so that the damage gets past the parser."""
    fields = list(_fields(model.graph if rng.random() < 0.7 else model)) or list(_fields(model))
    owner, field = rng.choice(fields)
    value = getattr(owner, field.name)
    # ValueError: the new value does not fit the field's type.
    with suppress(ValueError):
        if hasattr(value, "ListFields") or rng.random() < 0.05:
            owner.ClearField(field.name)
        elif not hasattr(value, "append"):
            setattr(owner, field.name, _changed(rng, owner, value, fields))
        elif field.message_type or rng.random() < 0.2:
            at = rng.randrange(len(value))
            value.append(value[at]) if rng.random() < 0.5 else value.pop(at)
        else:
            value[rng.randrange(len(value))] = _changed(rng, owner, value[0], fields)


def _changed(rng, owner, old, fields):
    if isinstance(old, int | float):
        return rng.choice(_INTEGERS if isinstance(old, int) else FLOATS)
    if isinstance(old, str):
        nodes = [x for x, field in fields if field.name == "output" and isinstance(x, onnx.NodeProto)]
        return rng.choice(rng.choice([_WORDS, *[[*x.output, x.op_type] for x in nodes[:9]]]))
    if isinstance(owner, onnx.TensorProto) and len(old) >= 8:
        is_float = owner.data_type == onnx.TensorProto.FLOAT
        new = np.float32(rng.choice(FLOATS)) if is_float else np.int64(rng.choice(_INTEGERS))
        at = rng.randrange(len(old) // new.nbytes) * new.nbytes
        return old[:at] + new.tobytes() + old[at + new.nbytes :]
    return damage_bytes(rng, old) if old[4:] and rng.random() < 0.7 else rng.choice(_WORDS).encode()


def converts(seed, folder):
    """Any error but halfpixel's own is a fault, and so is one of several lines."""
    (files, options), path = mutant(seed), folder / "model.onnx"
    for name, content in files.items():
        (folder / name).write_bytes(content)
    with suppress(halfpixel.HalfpixelError):
        str(halfpixel.inspect(path, like=options["like"], shapes=options.get("shapes")))
    try:
        result = halfpixel.convert(path, **options)
        result.save(folder / "fixed.onnx")
    except halfpixel.HalfpixelError as error:
        assert "\n" not in str(error), error
        return False
    return bool(str(result.report) and onnx.load(folder / "fixed.onnx"))


if __name__ == "__main__":
    sys.exit(fuzz(converts, *sys.argv[1:]))

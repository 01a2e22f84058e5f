"""Writes .armnn files, which pyarmnn cannot.

    model = ModelWriter()
    image = model.input(tensor([1, 4, 4, 3]))
    model.output(model.layer("Resize", [image], tensor([1, 8, 8, 3]), descriptor("IIBB", 8, 8, 1, 0)))
    model.save(path)

A table is a dict from slot to field. A field is a NumPy scalar or vector, a string, a table, a list of
tables, or a connection: a tuple of two numbers.
"""

import flatbuffers
import numpy as np

from halfpixel._formats.armnn.reader import LAYER_KINDS

TYPE_NUMBERS = {"float16": 0, "float32": 1, "int32": 3, "bool": 4, "uint8": 6, "int16": 7, "int8": 8}
_STORAGE = {1: (1, np.int8), 2: (2, np.int16), 4: (3, np.int32)}


def tensor(shape, dtype="float32", scale=1.0, offset=0, axis=0):
    """A TensorInfo. A list of scales lies along `axis`."""
    info = {
        0: np.array(shape, np.uint32),
        1: np.uint8(TYPE_NUMBERS[np.dtype(dtype).name]),
        3: np.int32(offset),
    }
    if not len(shape):
        info |= {0: np.uint32([1]), 6: np.uint32(2)}
    if np.ndim(scale):
        # Only QSymmS8 has scales along an axis.
        return (
            info | {4: np.float32(scale), 5: np.uint32(axis)} | ({1: np.uint8(9)} if dtype == np.int8 else {})
        )
    return info | {2: np.float32(scale)}


def constant(array, *quantization):
    tag, stored = _STORAGE[array.itemsize]
    return {
        0: tensor(array.shape, array.dtype, *quantization),
        1: np.uint8(tag),
        2: {0: array.ravel().view(stored)},
    }


def descriptor(codes, *values):
    """Fields in slot order, each with its struct code. A list becomes a vector."""
    return {
        slot: np.array(value, code)[()] for slot, (code, value) in enumerate(zip(codes, values, strict=True))
    }


class ModelWriter:
    """A tensor is a connection: its layer's index, and a slot. `late` marks the format of 21.08 on."""

    def __init__(self, late=False):
        self.layers, self._ids = [], {"Input": [], "Output": []}
        self._features = descriptor("III", 1, late, late)

    def input(self, info, name="input"):
        return self.layer("Input", [], info, name=name)

    def output(self, source, name="output"):
        self.layer("Output", [source], [], name=name)

    def layer(self, kind, sources, infos, *fields, name=None):
        """`fields` follow the base: the descriptor, then any constants. Returns the first output."""
        index, infos = len(self.layers), [infos] if isinstance(infos, dict) else infos
        base = {
            0: np.uint32(index),
            1: f"{kind}{index}" if name is None else name,
            3: [{0: np.uint32(slot), 1: source} for slot, source in enumerate(sources)],
            4: [{0: np.uint32(slot), 1: info} for slot, info in enumerate(infos)],
        }
        if kind in self._ids:
            self._ids[kind].append(len(self._ids[kind]))
            base = {0: base, 1: np.int32(self._ids[kind][-1])}
        self.layers.append({0: np.uint8(LAYER_KINDS.index(kind) + 1), 1: dict(enumerate([base, *fields]))})
        return index, 0

    def root(self):
        return {
            0: self.layers,
            1: np.int32(self._ids["Input"]),
            2: np.int32(self._ids["Output"]),
            3: self._features,
        }

    def save(self, path):
        path.write_bytes(pack(self.root()))
        return path


def pack(root):
    builder = flatbuffers.Builder()
    builder.Finish(_write(builder, root))
    return bytes(builder.Output())


def _write(builder, item):
    if isinstance(item, str):
        return builder.CreateString(item)
    if isinstance(item, np.ndarray):
        return builder.CreateNumpyVector(item)
    if isinstance(item, list):
        offsets = [_write(builder, entry) for entry in item]
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()
    apart = {slot: _write(builder, x) for slot, x in item.items() if not isinstance(x, np.generic | tuple)}
    builder.StartObject(max(item, default=0) + 1)
    for slot, field in item.items():
        if slot in apart:
            builder.PrependUOffsetTRelative(apart[slot])
        else:
            inline = np.asarray(np.uint32(field) if isinstance(field, tuple) else field)
            builder.Prep(inline.itemsize, inline.nbytes)
            for byte in reversed(inline.tobytes()):
                builder.PrependUint8(byte)
        builder.Slot(slot)
    return builder.EndObject()

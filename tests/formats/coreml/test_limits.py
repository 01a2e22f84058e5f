"""A small file that declares too much is refused before anything is allocated."""

import numpy as np
import pytest

from halfpixel._formats.coreml.schema import model_class
from halfpixel._limits import MAX_NESTING
from tests.formats.damage import assert_refused_in_little_memory

pytestmark = pytest.mark.coreml
_SIDE, _BYTE = 1 << 15, np.zeros(1, np.uint8)


def _described():
    model = model_class()()
    model.description.output.add(name="y").type.multiArrayType.dataType = "FLOAT32"
    return model


def _program(op_type, **arrays):
    model = _described()
    function = model.mlProgram.functions["main"]
    op = function.block_specializations[function.opset].operations.add(type=op_type)
    result = op.outputs.add(name="y").type.tensorType
    result.dataType, result.rank = "FLOAT32", -1
    for key, array in arrays.items():
        value = op.inputs[key].arguments.add().value
        stated = value.type.tensorType
        stated.dataType, stated.rank = array.dtype.name.upper(), array.ndim
        for length in array.shape:
            stated.dimensions.add().constant.size = length
        # A broadcast array stands for one whose data is missing.
        value.immediateValue.tensor.bytes.values = array.tobytes() if array.flags.writeable else b""
    return model


def _layer(kind, fill):
    model = _described()
    fill(getattr(model.neuralNetwork.layers.add(output=["y"]), kind))
    return model


def _table(constant):
    constant.shape[:], constant.data.rawValue = [_SIDE, _SIDE], b"\0"
    constant.data.quantization.numberOfBits = 1
    constant.data.quantization.lookupTableQuantization.floatValue[:] = [0, 1]


def _pipelines():
    inner = model = _described()
    for _ in range(MAX_NESTING + 1):
        inner = inner.pipeline.models.add()
    return model


_HUGE = np.int32([_SIDE, _SIDE])
_MODELS = {
    "constant": lambda: _program("const", val=np.broadcast_to(np.float32(0), _HUGE)),
    "rank": lambda: _program("const", val=np.zeros([1] * 9, np.float32)),
    "palette": lambda: _program("constexpr_lut_to_dense", indices=_BYTE, lut=np.float32([0, 1]), shape=_HUGE),
    "vectors": lambda: _program(
        "constexpr_lut_to_dense", indices=np.zeros(_SIDE, np.uint8), lut=np.zeros((1, 1, _SIDE), np.float16)
    ),
    "empty tables": lambda: _program(
        "constexpr_lut_to_dense",
        indices=np.zeros((1, 1), np.uint8),
        lut=np.zeros((_SIDE, 4096, 0, 1), np.float32),
    ),
    "sparse": lambda: _program("constexpr_sparse_to_dense", nonzero_data=_BYTE, mask=_BYTE, shape=_HUGE),
    "fill": lambda: _program("fill", shape=2 * _HUGE),
    "tile": lambda: _program("tile", x=np.float32([[1]]), reps=2 * _HUGE),
    "layer's table": lambda: _layer("loadConstantND", _table),
    "layer's fill": lambda: _layer("fillStatic", lambda fill: fill.targetShape.extend([2 * _SIDE] * 2)),
    "pipelines": _pipelines,
}


@pytest.mark.parametrize("name", _MODELS)
def test_too_much_is_declared(name):
    assert_refused_in_little_memory(_MODELS[name](), "limit|table is empty")

"""Our ops keep their results between Transposes, which onnxruntime moves into their bodies.

The judge is the op without the Transposes, unoptimised. Other tests hold that to its framework.
"""

import numpy as np
import onnx
import pytest
from onnx import helper

import halfpixel
from tests.project.released_cases import CASES
from tests.support.deployments import RELEASES, run_every_way
from tests.support.resizing import assert_equivalent

NAMES = [name for name, case in CASES.items() if isinstance(case.source, dict) and case.inputs[0].ndim == 4]
BORDERED = [name for name in NAMES if name.startswith("acl-bordered")]


def between_transposes(model, perm):
    """A copy whose first input and output are transposed by `perm`."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    graph, image, result = model.graph, model.graph.input[0], model.graph.output[0]
    graph.node.insert(0, helper.make_node("Transpose", ["outer"], [image.name], perm=np.argsort(perm)))
    graph.node.append(helper.make_node("Transpose", [result.name], ["outer result"], perm=perm))
    for value, name in ((image, "outer"), (result, "outer result")):
        dims = [dim.dim_value or None for dim in value.type.tensor_type.shape.dim]
        element = value.type.tensor_type.elem_type
        value.CopyFrom(helper.make_tensor_value_info(name, element, [dims[axis] for axis in perm]))
    return model


@pytest.mark.slow
@pytest.mark.parametrize(
    "names", [BORDERED, pytest.param(NAMES, marks=pytest.mark.exhaustive)], ids=["bordered", "all"]
)
def test_an_op_between_transposes(names, tmp_path):
    expected = {}
    for name in names:
        case = CASES[name]
        model = halfpixel.convert(case.source, exact=True).model
        (result,) = halfpixel.session(model, optimize=False, threads=1).run(case.inputs)
        for perm in ((0, 2, 3, 1), (0, 3, 1, 2)) if result.ndim == 4 else ():
            path = tmp_path / f"{name}-{perm[1]}.onnx"
            onnx.save(between_transposes(model, perm), path)
            np.savez(path.with_suffix(".npz"), case.inputs[0].transpose(perm).copy(), *case.inputs[1:])
            expected[path.stem] = result.transpose(perm), case.inputs[0]
    for release in RELEASES:
        for key, actual in run_every_way(release, list(tmp_path.glob("*.onnx")), tmp_path).items():
            assert actual.dtype.kind != "U", f"{key}: {actual}"
            assert_equivalent(actual, *expected[key.split()[0]])

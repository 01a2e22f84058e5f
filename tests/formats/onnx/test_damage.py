"""A damaged ONNX file, or a small one that declares much, is refused before it costs time or memory."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import halfpixel
from halfpixel.errors import InvalidModelError, LimitError
from tests.formats.onnx import mutations
from tests.support.onnx_models import model_of, resize_model

HUGE = [2**20, 2**20]
COPY = helper.make_node("Identity", ["x"], ["y"])


def filled():
    lengths = numpy_helper.from_array(np.int64(HUGE), "lengths")
    nodes = [
        helper.make_node("ConstantOfShape", ["lengths"], ["a"]),
        helper.make_node("Add", ["x", "a"], ["y"]),
    ]
    return model_of(nodes, [1], constants=[lengths])


def stored():
    model = model_of([COPY], [1], constants=[onnx.TensorProto(name="w", dims=HUGE, data_type=1)])
    model.graph.value_info.append(helper.make_tensor_value_info("w", 1, [1]))
    return model


def sparse():
    model = model_of([COPY], [1])
    parts = numpy_helper.from_array(np.float32([0]), "zeros"), numpy_helper.from_array(np.int64([3]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, HUGE))
    return model


def calling(depth, calls, domain="local"):
    """Each function calls the one before it, and the graph calls them all, the innermost first."""

    def chain(names, first, last):
        values = [first, *(f"v{at}" for at in range(1, len(names))), last]
        return [
            helper.make_node(x, [a], [b], domain=domain)
            for x, a, b in zip(names, values, values[1:], strict=False)
        ]

    imports = [helper.make_opsetid("", 19), helper.make_opsetid(domain, 1)]
    bodies = [
        [helper.make_node("Relu", ["a"], ["b"])],
        *(chain([f"f{at}"] * calls, "a", "b") for at in range(depth)),
    ]
    functions = [
        helper.make_function(domain, f"f{at}", ["a"], ["b"], x, imports) for at, x in enumerate(bodies)
    ]
    return model_of(chain([x.name for x in functions], "x", "y"), [1], functions=functions)


def branching():
    """As deep as protobuf parses, in a function that another calls."""
    model = calling(2, 1)
    node = model.functions[0].node.add(op_type="If")
    for _ in range(30):
        node = node.attribute.add(name="then_branch", type=onnx.AttributeProto.GRAPH).g.node.add(op_type="If")
    return model


PAST_LIMITS = {
    "input": (lambda: model_of([COPY], HUGE), "tensor 'x'"),
    "rank": (lambda: model_of([COPY], [1] * 9), "rank of tensor 'x'"),
    "weight": (stored, "tensor 'w'"),
    "sparse weight": (sparse, "tensor 'zeros'"),
    "filled": (filled, "tensor 'a'"),
    "resized": (lambda: resize_model([1, 1, 2, 2], sizes=[1, 1, *HUGE]), "tensor 'y'"),
    "calls": (lambda: calling(30, 2), "number of nodes"),
    "calls in our domain": (lambda: calling(30, 2, "ai.halfpixel"), "number of nodes"),
    "functions": (lambda: calling(40, 1), "nest"),
    "subgraphs": (branching, "nest"),
}


@pytest.mark.parametrize("command", [halfpixel.convert, halfpixel.inspect])
@pytest.mark.parametrize(("make", "what"), PAST_LIMITS.values(), ids=PAST_LIMITS)
def test_a_small_model_cannot_claim_much(command, make, what):
    with pytest.raises(LimitError, match=what):
        command(make())


def test_weights_that_share_their_bytes_count_each_time(tmp_path):
    (tmp_path / "weights.bin").write_bytes(bytes(1 << 22))
    model = model_of([COPY], [1])
    for number in range(4097):
        tensor = model.graph.initializer.add(name=f"w{number}", data_location=onnx.TensorProto.EXTERNAL)
        tensor.external_data.add(key="location", value="weights.bin")
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(LimitError, match="external weights"):
        halfpixel.convert(tmp_path / "model.onnx")


@pytest.mark.parametrize("command", [halfpixel.convert, halfpixel.inspect])
def test_a_cycle_is_refused(command):
    model = resize_model([1, 1, 2, 2], sizes=[1, 1, 3, 3])
    model.graph.node[0].input[0] = "a"
    model.graph.node.insert(0, helper.make_node("Add", ["a", "x"], ["a"]))
    with pytest.raises(InvalidModelError, match="damaged"):
        command(model)


def test_a_function_that_calls_itself_is_refused_even_if_unused():
    model = calling(1, 1)
    model.functions[1].node[0].op_type = "f1"
    model.functions[1].node.insert(0, helper.make_node("Resize", ["a"], ["c"]))
    model.graph.node[1].op_type = "f0"
    with pytest.raises(InvalidModelError, match="damaged"):
        halfpixel.convert(model)


def test_a_missing_file_of_weights_gets_one_line(tmp_path):
    model = model_of([COPY], [1])
    tensor = model.graph.initializer.add(name="w", data_location=onnx.TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value="a\nb")
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(InvalidModelError, match=r"external weights.*a b"):
        halfpixel.convert(tmp_path / "model.onnx")


@pytest.mark.slow
@pytest.mark.parametrize(
    "first", [0, *(pytest.param(x, marks=pytest.mark.exhaustive) for x in range(25, 300, 25))]
)
def test_a_mutant_is_repaired_or_refused(first, tmp_path):
    assert {mutations.converts(seed, tmp_path) for seed in range(first, first + 25)} == {True, False}

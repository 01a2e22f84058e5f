"""What is unsupported, damaged or too large gets one clear error."""

import struct
import tracemalloc

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from halfpixel._formats.tensorflow.messages import parse
from halfpixel.errors import HalfpixelError, InvalidModelError, LimitError, UnsupportedError
from models.make_tiny_segmenter import tiny_segmenter
from tests.formats.damage import assert_refused_in_little_memory
from tests.formats.tflite.checks import convert
from tests.formats.tflite.mutations import converts
from tests.formats.tflite.operands import drawn
from tests.formats.tflite.special import flex_options, sparse_constant, sparse_model
from tests.support.tflite_models import ModelWriter, pack


def test_one_error_lists_everything_that_is_unsupported():
    model = ModelWriter()
    value = model.input([2, 4])
    for _ in range(3):
        value = model.op("SKIP_GRAM", [value], shape=[2, 4], name="diagonal")
    (value,) = model.custom("Odd\nOp", [value], [model.tensor([2, 4])])
    value = model.op("FULLY_CONNECTED", [value, drawn(4, 4), None], shape=[2, 4], weights_format=1)
    value = model.op("ADD", [value, value], shape=[2, 4], fused_activation_function="TANH")
    model.output(model.op("ABS", [model.op("CAST", [value], dtype="complex64")], dtype="float32"))
    with pytest.raises(UnsupportedError) as refusal:
        convert(model.to_bytes())
    for part in [
        "SKIP_GRAM is not supported (at 'diagonal' and 2 more)",
        r"the custom op 'Odd\nOp' is not supported",
        "FULLY_CONNECTED sets the option weights_format",
        "ADD has the fused activation TANH",
        "CAST uses a tensor that holds COMPLEX64",
        "Export the model without these ops",
    ]:
        assert part in str(refusal.value)


def test_a_list_that_a_refused_op_gives_is_not_read():
    model = ModelWriter()
    (items,) = model.custom("Mystery", [model.input([2])], [model.tensor([])])
    model.tensors[items].type = schema.TensorType.VARIANT
    model.output(*model.custom("FlexTensorListLength", [items], [model.tensor([], "int32")]))
    with pytest.raises(UnsupportedError, match="Mystery"):
        convert(model.to_bytes())


def test_variables_and_run_time_axes_are_refused():
    model = ModelWriter()
    state, axes = model.tensor([2, 2]), model.input([1], "int32")
    model.tensors[state].isVariable = True
    model.output(model.op("SUM", [model.op("NEG", [state], shape=[2, 2]), axes]))
    with pytest.raises(UnsupportedError, match=r"is a variable.*SUM computes input 1 at run time"):
        convert(model.to_bytes())


@pytest.mark.parametrize("data", [b"", b"\x89PNG\r\n\x1a\n" + bytes(50), b"\xff\xff\xff\x7fTFL3"])
def test_other_files(data):
    with pytest.raises(InvalidModelError, match="TFLite model"):
        convert(data)


def test_a_file_cut_short_anywhere():
    data = tiny_segmenter()
    for length in range(0, len(data) - 8, 13):
        with pytest.raises(InvalidModelError):
            convert(data[:length])


def _negation(change):
    model = ModelWriter()
    model.output(model.op("NEG", [drawn(3)]))
    change(model)
    return model.to_bytes()


def _huge_vector():
    data = _negation(lambda model: None)
    return data.replace(struct.pack("<2i", 1, 3), struct.pack("<2i", 2**31 - 1, 3))


def _huge_sparse(side):
    model = ModelWriter()
    weights = sparse_constant(model, np.float32([[1, 0]]))
    model.tensors[weights].shape = [1, side]
    model.output(model.op("DENSIFY", [weights]))
    return model.to_bytes()


def _huge_fill():
    model = ModelWriter()
    model.output(model.op("FILL", [np.int32([2**20, 2**20]), np.int32(1)]))
    return model.to_bytes()


@pytest.mark.parametrize(
    ("data", "error"),
    [
        (_negation(lambda model: setattr(model.tensors[0], "shape", [2**29])), InvalidModelError),
        (_negation(lambda model: setattr(model.tensors[0], "shape", [1] * 9)), LimitError),
        (_negation(lambda model: setattr(model.tensors[0], "buffer", 7)), InvalidModelError),
        (_negation(lambda model: setattr(model.tensors[0], "buffer", 0)), InvalidModelError),
        (_negation(lambda model: vars(model.buffers[1]).update(offset=16, size=2**40)), InvalidModelError),
        (_negation(lambda model: setattr(model.operators[0], "inputs", [5])), InvalidModelError),
        (_negation(lambda model: setattr(model.operators[0], "opcodeIndex", 5)), InvalidModelError),
        (_negation(lambda model: setattr(model.operators[0], "outputs", [0])), InvalidModelError),
        (_huge_vector(), InvalidModelError),
        (_huge_sparse(2**28), LimitError),
        (_huge_sparse(2**31 - 1), LimitError),
        (_huge_fill(), LimitError),
    ],
    ids=lambda value: getattr(value, "__name__", "file"),
)
def test_a_small_file_that_declares_too_much_allocates_nothing(data, error):
    tracemalloc.start()
    try:
        with pytest.raises(error):
            convert(data)
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()


def _nested(op, depth):
    """Each subgraph's one op names the next."""
    model = graph = ModelWriter()
    for _ in range(depth):
        operands, (body, index) = [graph.input([2048]), graph.input([])], model.body()
        window = {"window_dimensions": [1024], "window_strides": [1], "padding": [0, 1023]}
        options = (
            {"body_subgraph_index": index, **window}
            if "WINDOW" in op
            else {"decomposition_subgraph_index": index}
        )
        graph.output(graph.op(op, operands, shape=[2048], **options))
        graph = body
    graph.output(graph.op("ADD", [graph.input([]), graph.input([])]))
    return model.to_bytes()


def _huge_flex_window():
    node = parse("Node", b"")
    node.op = "ExtractImagePatches"
    node.attr.add(key="padding").value.s = b"SAME"
    node.attr.add(key="ksizes").value.list.i[:] = [1, 1, 1 << 14, 1]
    model = ModelWriter()
    operands, results = [model.input([1, 1, 1 << 16, 1])], [model.tensor([])]
    model.output(
        *model.custom(f"Flex{node.op}", operands, results, flex_options(node.op, node.SerializeToString()))
    )
    return model.to_bytes()


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (_nested("STABLEHLO_COMPOSITE", 40), "depth of control flow"),
        (_nested("STABLEHLO_REDUCE_WINDOW", 4), "Pool one tensor"),
        (_huge_flex_window(), "limit"),
    ],
    ids=["composites", "windows in windows", "flex"],
)
def test_nor_does_one_that_nests_or_multiplies_its_work(data, words):
    assert_refused_in_little_memory(data, words)


def test_sparse_indices_are_checked():
    whole = schema.ModelT.InitFromPackedBuf(sparse_model()[0].to_bytes(), 0)
    indices = whole.subgraphs[0].tensors[0].sparsity.dimMetadata[1].arrayIndices
    indices.values = indices.values + np.uint8(12)
    with pytest.raises(InvalidModelError, match="sparse tensor"):
        convert(pack(whole))


def test_one_weight_cannot_be_multiplied_without_bound():
    model = ModelWriter()
    weights = model.constant(drawn(512, 512))
    model.output(*(model.op("TRANSPOSE", [weights, np.int32([1, 0])]) for _ in range(500)))
    with pytest.raises(HalfpixelError, match="expanded weights"):
        convert(model.to_bytes())


@pytest.mark.slow
@pytest.mark.parametrize("first", [0, pytest.param(500, marks=pytest.mark.exhaustive)])
def test_mutated_files_give_a_model_or_a_typed_error(first):
    outcomes = [converts(seed) for seed in range(first, first + 500)]
    assert 50 < sum(outcomes) < 450

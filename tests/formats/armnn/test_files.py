"""What an .armnn file may hold beyond single layers, and what damage may do to it."""

import re
import tracemalloc

import numpy as np
import pytest

import halfpixel
from halfpixel._formats.armnn.building import HANDLERS
from tests.formats.armnn.layers import parameters
from tests.formats.armnn.models import ModelWriter, constant, descriptor, pack, tensor
from tests.formats.armnn.mutations import converts
from tests.support.arm_vectors import COMMITTED
from tests.support.resizing import assert_same_bits, assert_within, noise

PLAIN = tensor([1, 4, 4, 2])


@pytest.fixture
def convert(tmp_path):
    def convert(model, **options):
        path = tmp_path / "model.armnn"
        path.write_bytes(model if isinstance(model, bytes) else pack(model.root()))
        return halfpixel.convert(path, **options)

    return convert


def chain(*kinds, info=PLAIN):
    model = ModelWriter()
    last = model.input(info)
    for kind in kinds:
        last = model.layer(kind, [last], info)
    model.output(last)
    return model


@pytest.mark.parametrize(("dtype", "per_axis"), [("float32", False), ("uint8", True)])
def test_both_generations_of_depthwise_weights_agree(convert, dtype, per_axis):
    weights, bias = parameters(dtype, [2, 3, 2, 2], 6, per_axis)
    source, target = tensor([1, 4, 4, 3], dtype, 0.02, 0), tensor([1, 3, 3, 6], dtype, 0.05, 0)
    fields = descriptor("IIIIIIII?B", 0, 0, 0, 0, 1, 1, 1, 1, True, 0)
    early = ModelWriter()
    early.output(early.layer("DepthwiseConvolution2d", [early.input(source)], target, fields, weights, bias))
    moved = {0: weights[2][0].reshape(2, 3, 2, 2).transpose(2, 3, 1, 0).ravel()}
    weights = weights | {0: weights[0] | {0: np.uint32([1, 2, 2, 6]), 5: np.uint32(3)}, 2: moved}
    late = ModelWriter(late=True)
    sources = [late.input(source), *(late.layer("Constant", [], each[0], each) for each in (weights, bias))]
    late.output(late.layer("DepthwiseConvolution2d", sources, target, fields))
    image = noise([1, 4, 4, 3], dtype)
    expected, actual = (halfpixel.session(convert(model)).run(image)[0] for model in (early, late))
    assert np.ptp(expected) > 10
    assert_same_bits(actual, expected)


def test_dense_weights_may_be_an_input(convert):
    model, rows, weights = ModelWriter(late=True), noise([2, 3], "float32"), noise([3, 4], "float32")
    sources = [model.input(tensor([2, 3]), "rows"), model.input(tensor([3, 4]), "weights")]
    model.output(model.layer("FullyConnected", sources, tensor([2, 4]), descriptor("??", False, False)))
    assert_within(halfpixel.session(convert(model)).run([rows, weights])[0], rows @ weights, 0.1)


def test_a_slot_may_see_another_shape(convert):
    model = ModelWriter(late=True)
    column = model.layer("Constant", [], tensor([2]), constant(np.float32([10, 20])))
    model.output(model.layer("Addition", [model.input(tensor([2, 2])), column], tensor([2, 2])))
    model.layers[2][1][0][3][1] |= {2: np.True_, 3: tensor([2, 1])}
    assert halfpixel.session(convert(model)).run(np.zeros((2, 2), np.float32))[0].tolist() == [
        [10, 10],
        [20, 20],
    ]


def test_edges_keep_their_order_and_get_usable_names(convert):
    model = ModelWriter()
    difference = model.layer("Subtraction", [model.input(PLAIN, "b"), model.input(PLAIN, "")], PLAIN)
    for name in ("z", "b", "z"):
        model.output(difference, name)
    model.layers.reverse()
    graph = convert(model).model.graph
    assert [value.name for value in (*graph.input, *graph.output)] == ["b", "input_1", "z", "b_1", "z_2"]


def test_ids_of_the_earliest_files_are_layer_indices(convert):
    root = chain("Floor").root() | {1: np.int32([0]), 2: np.int32([2])}
    del root[3]
    assert [node.op_type for node in convert(pack(root)).model.graph.node] == ["Floor"]


def test_only_dynamic_dimensions_can_be_given(convert):
    model = chain("Floor", info=tensor([0, 3]))
    with pytest.raises(halfpixel.HalfpixelError, match="--shape"):
        convert(model)
    assert halfpixel.session(convert(model, shapes={"input": [5, 3]})).outputs[0].shape == (5, 3)
    with pytest.raises(halfpixel.HalfpixelError, match=r"has the shape \?x3, which 5x4 contradicts"):
        convert(model, shapes={"input": [5, 4]})


def test_all_unsupported_layers_are_named_in_one_message(convert):
    with pytest.raises(
        halfpixel.HalfpixelError, match=r"Lstm \(at 'Lstm1' and 1 more\); Gather \(at 'Gather3'\)"
    ):
        convert(chain("Lstm", "Floor", "Gather", "Lstm"))


def test_a_cycle_is_refused(convert):
    model = chain("Floor", "Floor")
    model.layers[1][1][0][3][0][1] = (2, 0)
    with pytest.raises(halfpixel.HalfpixelError, match="cycle"):
        convert(model)


def test_a_stored_shape_that_does_not_fit_is_refused(convert):
    model = ModelWriter()
    model.output(model.layer("Resize", [model.input(PLAIN)], tensor([1, 5, 3, 2]), descriptor("II", 3, 5)))
    with pytest.raises(halfpixel.HalfpixelError, match="gives 1x3x5x2 where the file stores 1x5x3x2"):
        convert(model)


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("Constant", constant(np.float32([1])) | {0: tensor([1 << 14, 1 << 15])}),
        ("Resize", descriptor("II", 1 << 24, 1 << 24)),
        ("Pad", descriptor("I", [1 << 20] * 8)),
        ("Tile", descriptor("I", [1 << 20] * 4)),
    ],
)
def test_a_huge_declared_size_allocates_nothing(convert, kind, fields):
    model = ModelWriter()
    model.output(model.layer(kind, [model.input(PLAIN)], tensor([0, 0, 0, 0]), fields))
    convert(chain("Floor"))
    tracemalloc.start()
    try:
        with pytest.raises(halfpixel.HalfpixelError, match=r"limit|damaged"):
            convert(model)
        assert tracemalloc.get_traced_memory()[1] < 1 << 22
    finally:
        tracemalloc.stop()


def test_a_cut_file_is_refused(convert):
    data = (COMMITTED / "models/armnn_20.08_seg_head_nchw_f32.armnn").read_bytes()
    for length in range(1, len(data) - 16, 97):
        with pytest.raises(halfpixel.HalfpixelError, match="damaged"):
            convert(data[:length])


def test_mutated_files_convert_or_are_refused(tmp_path):
    converted = sum(converts(seed, tmp_path) for seed in range(300))
    assert 30 < converted < 270


def test_the_manual_lists_the_layers():
    manual = (COMMITTED.parents[2] / "docs/arm.md").read_text()
    table = manual.partition("| family | layers |")[2].partition("\n\n")[0]
    assert sorted(re.findall(r"`(\w+)`", table)) == sorted(HANDLERS)

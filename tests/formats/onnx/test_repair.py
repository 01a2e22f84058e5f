"""Repairing ONNX files: what is rewritten, what is left, and what a file may not do."""

import gc

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import halfpixel
from halfpixel._graph import storage
from halfpixel.errors import InvalidInputError, InvalidModelError, UnsupportedError
from tests.support import commands
from tests.support.frameworks import torch
from tests.support.onnx_models import model_of, pytorch_nearest, resize_model, run_onnxruntime
from tests.support.pytorch_cases import exported, in_pytorch, module_of
from tests.support.resizing import assert_equivalent, assert_same_bits, noise, op_types
from tests.support.systems import posix_only

IMAGE = noise((1, 3, 26, 104), "float32")
# As PyTorch picks them: a float32 step, times each output's index.
ROWS, COLUMNS = ((np.arange(44, dtype=np.float32) * np.float32(n / 44)).astype(int) for n in IMAGE.shape[2:])
MEANT = IMAGE[:, :, ROWS][..., COLUMNS]
SIZES = numpy_helper.from_array(np.int64([1, 3, 44, 44]), "sizes")


def run(model, image=IMAGE, **options):
    return halfpixel.session(model, threads=1, **options).run(image)[0]


def nearest(image, result, name="resize"):
    modes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    return helper.make_node("Resize", [image, "", "", "sizes"], [result], name, **modes)


def from_pytorch(nodes, shape=IMAGE.shape, constants=(), **fields):
    return model_of(nodes, shape, constants=[SIZES, *constants], producer_name="pytorch", **fields)


def assert_repaired(model, expected=MEANT, image=IMAGE, **options):
    before = model.SerializeToString()
    assert halfpixel.inspect(model, **options).needs_repair
    result = halfpixel.convert(model, **options)
    assert model.SerializeToString() == before
    for native in (True, False):
        assert_same_bits(run(result, image, native=native), np.ascontiguousarray(expected))
    assert halfpixel.convert(result.model, **options).model == result.model
    return result


def warnings(model, kind, **options):
    return [
        x.message for op in halfpixel.inspect(model, **options).ops for x in op.warnings if x.kind == kind
    ]


@pytest.mark.torch
def test_the_picks_that_these_tests_expect_are_pytorchs():
    assert_same_bits(in_pytorch(lambda x: torch.nn.functional.interpolate(x, (44, 44)), IMAGE), MEANT.copy())
    assert not np.array_equal(run(pytorch_nearest()), MEANT)


@pytest.mark.parametrize("opset", [11, 13, 16, 18, 21, 23])
def test_everything_else_stays_as_it_was(opset):
    model = pytorch_nearest(opset=opset)
    model.graph.node[0].input[0] = "shifted"
    model.graph.node.insert(
        0, helper.make_node("Add", ["x", "zeros"], ["shifted"], "add", doc_string="theirs")
    )
    model.graph.initializer.append(numpy_helper.from_array(np.zeros_like(IMAGE), "zeros"))
    helper.set_model_props(model, {"author": "them"})
    model.doc_string = model.graph.doc_string = "theirs"
    result = assert_repaired(model)
    graph, (op,) = result.model.graph, result.report.ops
    assert graph.node[0] == model.graph.node[0] and list(graph.initializer)[
        : len(model.graph.initializer)
    ] == list(model.graph.initializer)
    assert graph.input == model.graph.input and [x.name for x in graph.output] == ["y"]
    assert (result.model.opset_import[0].version, result.model.producer_name) == (opset, "pytorch")
    assert (
        result.model.metadata_props[0].value == "them"
        and graph.doc_string == result.model.doc_string == "theirs"
    )
    assert "other pixels" in op.repaired and result.report.to_dict()["like"] == "pytorch"
    assert "since its producer is 'pytorch'" in str(result.report)


def test_whose_pixels_were_meant():
    model = pytorch_nearest()
    assert (
        halfpixel.convert(model, like="onnx").model
        == halfpixel.convert(model, like="onnxruntime").model
        == model
    )
    model.producer_name = "someone"
    result = halfpixel.convert(model)
    assert (
        result.model == model and "--like" in str(result.report) and not halfpixel.inspect(model).needs_repair
    )
    assert_repaired(model, like="PyTorch")
    model.producer_name, model.graph.name = "onnx.quantize", "main_graph"
    assert "graph is named" in str(assert_repaired(model).report)
    with pytest.raises(InvalidInputError, match="one of pytorch, tensorflow"):
        halfpixel.convert(model, like="jax")
    with pytest.raises(InvalidInputError, match="does not take the option 'like'"):
        halfpixel.convert("models/tiny_segmenter.tflite", like="pytorch")


def test_like_onnx_is_the_specifications_formula():
    modes = {"coordinate_transformation_mode": "tf_crop_and_resize", "mode": "linear"}
    model = resize_model(IMAGE.shape, sizes=[1, 3, 26, 50], roi=[0, 0, 0.2, 0.1, 1, 1, 0.9, 0.8], **modes)
    expected = ReferenceEvaluator(model).run(None, {"x": IMAGE})[0]
    assert np.abs(run(model) - expected).max() > 100
    result = halfpixel.convert(model, like="onnx")
    assert_equivalent(run(result), expected, IMAGE)
    assert "disagrees" not in str(halfpixel.inspect(result.model))


def test_exact_moves_right_ops_to_our_kernels_too():
    model = pytorch_nearest(size=(13, 52), mode="linear", coordinate_transformation_mode="half_pixel")
    assert halfpixel.convert(model).model == model
    for like in ("pytorch", "onnxruntime"):
        result = halfpixel.convert(model, exact=True, like=like)
        assert op_types(result.model) == ["ResizeBilinear"] and result.report.ops[0].repaired is None
        assert_equivalent(run(result), run(model), IMAGE)


@pytest.mark.torch
@pytest.mark.parametrize(
    ("size", "attributes"),
    [
        ((1, 9), {"coordinate_transformation_mode": "pytorch_half_pixel"}),
        ((12, 9), {"antialias": 1}),
        ((12, 9), {"antialias": 1, "exclude_outside": 1, "mode": "cubic"}),
    ],
)
def test_what_older_exporters_got_wrong(size, attributes):
    attributes = {"mode": "linear", "coordinate_transformation_mode": "half_pixel"} | attributes
    model, keywords = (
        pytorch_nearest(size=size, **attributes),
        {"mode": f"bi{attributes['mode']}", "antialias": "antialias" in attributes},
    )
    expected = in_pytorch(lambda x: torch.nn.functional.interpolate(x, size, **keywords), IMAGE)
    assert np.abs(run(model) - expected).max() > 1 and warnings(model, "repair")
    assert_equivalent(run(halfpixel.convert(model)), expected, IMAGE)


def antialiased(arguments=None):
    modes = {
        "mode": "linear",
        "coordinate_transformation_mode": "half_pixel",
        "antialias": 1,
        "exclude_outside": 1,
    }
    model = pytorch_nearest((1, 3, 31, 31), (12, 12), **modes)
    if arguments:
        target = "torch.ops.aten._upsample_bilinear2d_aa.default"
        call = f"call_function[target={target}](args = (%x, {arguments}), kwargs = {{}})"
        helper.set_metadata_props(
            model.graph.node[0], {"pkg.torch.onnx.fx_node": f"%y : [num_users=1] = {call}"}
        )
    return model


def test_the_fx_node_tells_a_size_from_a_scale_factor():
    (op,) = halfpixel.inspect(antialiased("[12, 12], False")).ops
    assert [warning.kind for warning in op.warnings] == ["openvino", "opencv"]
    assert "scale_factor=[0.4, 0.4]" in warnings(antialiased("[12, 12], False, 0.4, 0.4"), "repair")[0]


@pytest.mark.parametrize(
    "arguments", [None, "[15, 15], False, 0.5, 0.5", "__import__('os')", "[" * 500, "[12, 12], False, %a, -1"]
)
def test_without_it_both_readings_are_named_and_none_is_guessed(arguments):
    model = antialiased(arguments)
    result, (doubt,) = halfpixel.convert(model), warnings(model, "ambiguous")
    assert result.model == model and doubt in str(result.report) and not warnings(model, "repair")
    assert "size=[12, 12]" in doubt and "scale_factor" in doubt and "0.4" in doubt


def test_a_node_that_pytorch_never_writes_is_left_and_named():
    model = pytorch_nearest(nearest_mode="ceil")
    assert (
        halfpixel.convert(model).model == model
        and "not held against PyTorch" in warnings(model, "ambiguous")[0]
    )


def test_dynamic_sizes_are_named_and_shapes_settle_them():
    model = from_pytorch([nearest("x", "y")], (1, 3, "height", "width"))
    assert "from 26x26 to 44x44" in warnings(model, "repair")[0]
    assert_repaired(model)
    assert not halfpixel.inspect(model, shapes={"x": [1, 3, 22, 22]}).needs_repair
    fixed = assert_repaired(model, shapes={"x": IMAGE.shape}).model
    assert (
        op_types(fixed) == ["ResizeNearest"]
        and fixed.graph.input[0].type.tensor_type.shape.dim[2].dim_value == 26
    )


def test_sizes_that_the_file_states_for_another_input_are_not_believed():
    model = from_pytorch(
        [helper.make_node("Relu", ["x"], ["inner"]), nearest("inner", "y")], (1, 3, "height", "width")
    )
    model.graph.value_info.append(
        helper.make_tensor_value_info("inner", onnx.TensorProto.FLOAT, [1, 3, 22, 22])
    )
    assert halfpixel.inspect(model).needs_repair
    assert_same_bits(run(halfpixel.convert(model), optimize=False), MEANT.copy())


def test_in_a_branch():
    def branch(node):
        return helper.make_graph(
            [node], node.name, [], [helper.make_tensor_value_info(node.output[0], 1, None)]
        )

    branches = {
        "then_branch": branch(nearest("x", "a", "first")),
        "else_branch": branch(nearest("x", "b", "second")),
    }
    model = from_pytorch(
        [helper.make_node("If", ["flag"], ["y"], **branches)],
        constants=[numpy_helper.from_array(np.array(False), "flag")],
    )
    assert len(assert_repaired(model).report.ops) == 2


def test_in_functions_of_which_only_those_with_image_ops_are_expanded():
    def function(name, inputs, nodes):
        return helper.make_function(
            "local",
            name,
            inputs,
            ["out"],
            nodes,
            [helper.make_opsetid("", 19), helper.make_opsetid("local", 1)],
        )

    def call(name, inputs, result):
        return helper.make_node(name, inputs, [result], domain="local")

    functions = [
        function("Plain", ["a"], [helper.make_node("Relu", ["a"], ["out"])]),
        function("Inner", ["a", "sizes"], [nearest("a", "out")]),
        function("Outer", ["a", "b"], [call("Inner", ["a", "b"], "out")]),
    ]
    nodes = [
        call("Plain", ["x"], "p"),
        call("Outer", ["p", "sizes"], "q"),
        call("Inner", ["q", "sizes"], "y"),
    ]
    result = assert_repaired(from_pytorch(nodes, functions=functions))
    assert op_types(result.model) == ["Plain", "ResizeNearest", "Resize"]
    assert {each.name for each in result.model.functions} == {"Plain", "ResizeNearest"}


def test_between_quantization_nodes():
    nodes = [
        helper.make_node("QuantizeLinear", ["x", "scale"], ["a"]),
        helper.make_node("DequantizeLinear", ["a", "scale"], ["b"]),
        nearest("b", "c"),
        helper.make_node("QuantizeLinear", ["c", "scale"], ["d"]),
        helper.make_node("DequantizeLinear", ["d", "scale"], ["y"]),
    ]
    assert_repaired(
        from_pytorch(nodes, constants=[numpy_helper.from_array(np.float32(1), "scale")]), np.rint(MEANT)
    )


@pytest.mark.parametrize("dtype", ["float16", "uint8", "int8", "int32"])
def test_other_types(dtype):
    assert_repaired(pytorch_nearest(dtype=dtype), (MEANT / 2).astype(dtype), (IMAGE / 2).astype(dtype))


@pytest.mark.torch
@pytest.mark.parametrize("opset", [9, 10])
def test_an_old_opset_is_raised_with_the_other_nodes_intact(opset):
    def function(x):
        cut = torch.nn.functional.pad(x.clamp(20, 200)[:, :2, 1:], (1, 0, 2, 0), value=3.0).topk(90).values
        return torch.nn.functional.interpolate(cut, scale_factor=2, mode="bilinear")

    result = halfpixel.convert(exported(module_of(function), [IMAGE], opset))
    assert f"at opset {opset}, so the model now has 11" in str(result.report)
    onnx.checker.check_model(result.model, full_check=True)
    assert_equivalent(run(result), in_pytorch(function, IMAGE), IMAGE)


def test_an_opset_before_9_is_refused_only_if_it_needs_repair():
    right, wrong = (
        resize_model(IMAGE.shape, scales=[1, 1, 2, 2], op="Upsample", opset=7, mode=x)
        for x in ("nearest", "linear")
    )
    assert halfpixel.convert(right, like="pytorch").model == right
    with pytest.raises(UnsupportedError, match=r"'resize'.*from opset 9 on.*Export the model again"):
        halfpixel.convert(wrong, like="pytorch")


@pytest.mark.parametrize(("mode", "perm"), [("cubic", [0, 3, 1, 2]), ("linear", [0, 2, 3, 1])])
def test_what_the_optimiser_breaks_is_repaired_whatever_was_meant(mode, perm):
    image = noise((1, 9, 9, 9), "float32")
    nodes = [
        helper.make_node("Transpose", ["x"], ["a"], perm=perm),
        helper.make_node("Resize", ["a", "", "", "sizes"], ["b"], mode=mode),
        helper.make_node("Transpose", ["b"], ["y"], perm=np.argsort(perm).tolist()),
    ]
    model = model_of(
        nodes, image.shape, constants=[numpy_helper.from_array(np.int64([1, 9, 5, 5]), "sizes")], opset=13
    )
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        run_onnxruntime(model, image)
    result = halfpixel.convert(model).model
    assert_equivalent(run(result, image), run_onnxruntime(model, image, optimize=False), image)
    assert halfpixel.convert(result).model == result
    model.graph.node[2].CopyFrom(helper.make_node("Relu", ["b"], ["y"]))
    assert not halfpixel.inspect(model).needs_repair


def test_strict_fails_on_what_needs_repair_alone(tmp_path):
    paths = {name: tmp_path / f"{name}.onnx" for name in ("wrong", "doubtful", "fixed")}
    onnx.save(pytorch_nearest(), paths["wrong"])
    onnx.save(antialiased(), paths["doubtful"])
    assert commands.halfpixel("convert", paths["wrong"], "-o", paths["fixed"], "--no-verify").status == 0
    assert [commands.halfpixel("inspect", path, "--strict").status for path in paths.values()] == [1, 0, 0]
    assert commands.halfpixel("inspect", paths["wrong"], "--strict", "--like", "onnx").status == 0
    done = commands.halfpixel("inspect", paths["wrong"], "--json")
    assert done.status == 0 and done.json["needs_repair"]


def with_weights(folder, location="weights.bin"):
    model = from_pytorch(
        [helper.make_node("Add", ["x", "zeros"], ["a"]), nearest("a", "y")],
        constants=[numpy_helper.from_array(np.zeros_like(IMAGE), "zeros")],
    )
    folder.mkdir()
    onnx.save(
        model, folder / "model.onnx", save_as_external_data=True, location="weights.bin", size_threshold=0
    )
    for tensor in model.graph.initializer:
        tensor.external_data[0].value = location
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


@pytest.mark.parametrize("is_huge", [False, True])
def test_external_weights_go_with_the_model(is_huge, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "MAX_EMBEDDED_BYTES", 1000 if is_huge else storage.MAX_EMBEDDED_BYTES)
    source = with_weights(tmp_path / "theirs")
    assert halfpixel.inspect(source).needs_repair
    halfpixel.convert(source).save(tmp_path / "fixed.onnx")
    gc.collect()  # Windows cannot delete a file that is still mapped.
    source.with_name("weights.bin").unlink()
    assert_same_bits(run(tmp_path / "fixed.onnx"), MEANT.copy())
    assert len(list(tmp_path.glob("*.data"))) == is_huge
    with pytest.raises(InvalidModelError, match="external weights"):
        halfpixel.convert(source)


@pytest.mark.parametrize(
    "location",
    [
        "../secret.bin",
        "inner/../../secret.bin",
        pytest.param("link.bin", marks=posix_only),
        "{folder}/secret.bin",
    ],
)
def test_external_weights_cannot_lie_outside_the_folder(location, tmp_path):
    source = with_weights(tmp_path / "theirs", location.format(folder=tmp_path))
    source.with_name("weights.bin").rename(tmp_path / "secret.bin")
    source.with_name("link.bin").symlink_to(tmp_path / "secret.bin")
    for command in (
        ["convert", source, "-o", tmp_path / "out.onnx"],
        ["inspect", source],
        ["verify", source, source],
    ):
        commands.halfpixel(*command).assert_refused("outside its folder")
    with pytest.raises(InvalidInputError, match="Give its path"):
        halfpixel.convert(onnx.load(source, load_external_data=False))


@pytest.mark.parametrize("opset", [None, 13])
def test_the_standard_domain_may_go_by_its_name(opset):
    model = pytorch_nearest()
    model.opset_import[0].domain = "ai.onnx"
    model.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, MEANT.shape))
    assert_same_bits(run(halfpixel.convert(model, opset=opset).model), MEANT.copy())


def test_sizes_with_a_default_cannot_be_given_and_ignored():
    model = pytorch_nearest()
    model.graph.input.append(helper.make_tensor_value_info("sizes", onnx.TensorProto.INT64, [4]))
    result = halfpixel.convert(model)
    assert [value.name for value in result.model.graph.input] == ["x"]
    assert "default of 'sizes'" in result.report.notes[-1]
    assert_same_bits(run(result.model), MEANT.copy())


def test_a_repair_at_another_opset_is_fused_once():
    model = resize_model([1, 3, "h", "w"], sizes=[1, 3, 44, 44], mode="linear", antialias=1)
    model.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, MEANT.shape))
    result = halfpixel.convert(model, like="pytorch", exact=True, opset=17)
    assert [node.op_type for node in result.model.graph.node] == ["FusedFloat32"]


def test_sparse_weights_stay():
    model = from_pytorch([helper.make_node("Add", ["x", "zeros"], ["a"]), nearest("a", "y")])
    parts = numpy_helper.from_array(np.float32([0]), "zeros"), numpy_helper.from_array(np.int64([3]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, IMAGE.shape))
    assert assert_repaired(model).model.graph.sparse_initializer == model.graph.sparse_initializer

"""Editing someone else's model: what is written runs as its framework does, and the rest stays."""

import io

import numpy as np
import onnx
import onnx_ir as ir
import pytest
from onnx import helper, numpy_helper
from PIL import Image

import halfpixel
from halfpixel._dialects import tensorflow
from halfpixel._dialects.tensorflow.decoding import decode_op
from halfpixel._graph.editing import prepend, replace_node
from halfpixel._graph.image.onnx_emitter import emit_op
from halfpixel.errors import InvalidInputError, InvalidModelError, UnsupportedError
from tests.support.resizing import noise

IMAGE = noise((1, 7, 9, 3), np.float32)
SIZE = (10, 5)
# Pillow's bilinear is TensorFlow's antialiased triangle, which no standard Resize is at the exact level.
TRIANGLE = tensorflow.filling_op("resize", kernel_type="triangle", antialias=True)
BILINEAR = tensorflow.resize_op("resize", "ResizeBilinear", half_pixel_centers=True)

# The inner names are those that our builder would choose. The Resize is the wrong one: nearest.
MAIN = """
    constant = Neg(image)
    [up] resized = Resize(constant, , , sizes)
    ["up/Transpose"] Transpose = Neg(resized)
    Resize = Identity(sizes)
    output = Identity(Transpose)
"""
AS_OUTPUT = "constant = Abs(image) [up] output = Resize(constant, , , sizes)"
BRANCH = """
    yes = Constant<value = bool {1}>()
    output = If(yes) <
        then_branch = a () => (float[1, 10, 5, 3] resized) { [up] resized = Resize(image, , , sizes) },
        else_branch = b () => (float[1, 10, 5, 3] constant) { constant = Resize(image, , , sizes) }>
"""
CALL = "output = theirs.Enlarge(image)"
FUNCTION = """
<domain: "theirs", opset_import: ["": %d]>
Enlarge (x) => (y) {
    constant = Constant<value = int64[4] {1, 10, 5, 3}>()
    [up] y = Resize(x, , , constant)
}
"""
PLACES = {"main": MAIN, "output": AS_OUTPUT, "subgraph": BRANCH, "function": CALL}


def foreign(body=MAIN, opset=18, ir_version=8, shape="1, 7, 9, 3", function_opset=None):
    # Before IR version 4, every initializer is listed as an input.
    model = onnx.parser.parse_model(f"""
        <ir_version: {ir_version}, opset_import: ["theirs": 1, "": {opset}], producer_name: "them">
        network (float[{shape}] image {", int64[4] sizes" * (ir_version < 4)}) => (float[1, 10, 5, 3] output)
        {{ {body} }} {FUNCTION % (function_opset or opset) if body == CALL else ""}
    """)
    model.graph.initializer.append(numpy_helper.from_array(np.int64([1, *SIZE, 3]), "sizes"))
    model.doc_string, model.graph.doc_string, model.graph.node[0].doc_string = "model", "graph", "node"
    model.graph.output[0].doc_string = "the result"
    helper.set_model_props(model, {"author": "them", "licence": "theirs"})
    return onnx.shape_inference.infer_shapes(model)


def opened(proto):
    """On a copy, since onnx-ir shares tensors with the proto."""
    return ir.from_proto(onnx.load_from_string(proto.SerializeToString()))


def named(model, name="up"):
    owners = (model.graph, *model.functions.values())
    return next(node for owner in owners for node in owner.all_nodes() if node.name == name)


def resizing(op):
    def write(builder, image, _roi, _scales, sizes):
        image.dtype = ir.DataType.FLOAT
        size = builder.op("Slice", sizes, [1], [3])
        return emit_op(builder, "up", op, image, size)

    return write


def repaired(proto, op=TRIANGLE, exact=True):
    model = opened(proto)
    (report,) = replace_node(model, named(model), resizing(op), exact=exact)
    assert report.source is op
    return ir.to_proto(model)


def pillow(image, size=SIZE):
    planes = (Image.fromarray(plane) for plane in image[0].transpose(2, 0, 1))
    return np.dstack([plane.resize(size[::-1], Image.Resampling.BILINEAR) for plane in planes])[None]


def assert_gives(model, feed, expected, natives=(True, False)):
    onnx.checker.check_model(model, full_check=True)
    for native in natives:
        for optimize in (True, False):
            (actual,) = halfpixel.session(model, native=native, optimize=optimize, threads=1).run(feed)
            np.testing.assert_allclose(actual, expected, rtol=0, atol=255e-6, strict=True)


def without_edit(edited, original, replaced):
    """Remove from both, at any depth, what only one should hold. What is left must be equal."""

    def keep(entries, wanted):
        kept = [entry for entry in entries if wanted(entry)]
        del entries[:]
        entries.extend(kept)

    def strip(ours, theirs):
        keep(theirs.node, lambda node: node.name != replaced)
        results = {tuple(node.output) for node in theirs.node}
        keep(ours.node, lambda node: tuple(node.output) in results)
        for field in ("initializer", "value_info"):
            if hasattr(theirs, field):
                names = {entry.name for entry in getattr(theirs, field)}
                keep(getattr(ours, field), lambda entry, names=names: entry.name in names)
                getattr(ours, field).sort(key=lambda entry: entry.name)
                getattr(theirs, field).sort(key=lambda entry: entry.name)
        for mine, other in zip(ours.node, theirs.node, strict=True):
            # An empty domain may be stored or left out.
            mine.domain = other.domain = other.domain
            for a, b in zip(mine.attribute, other.attribute, strict=True):
                if b.HasField("g"):
                    strip(a.g, b.g)

    keep(edited.metadata_props, lambda entry: entry.key != "halfpixel.image_ops")
    keep(edited.functions, lambda function: function.domain != "ai.halfpixel")
    for owner in (edited, *edited.functions):
        keep(owner.opset_import, lambda opset: opset.domain != "ai.halfpixel")
    for opset in original.opset_import:
        opset.domain = opset.domain
    for pair in ((edited.graph, original.graph), *zip(edited.functions, original.functions, strict=True)):
        strip(*pair)
    return str(edited), str(original)


@pytest.mark.parametrize("shape", ["1, 7, 9, 3", "1, height, width, 3"])
@pytest.mark.parametrize("place", PLACES)
def test_a_node_is_replaced_and_the_rest_stays(place, shape):
    original = foreign(PLACES[place], shape=shape)
    edited = repaired(original)
    assert_gives(edited, IMAGE, pillow(IMAGE))
    assert repaired(original).SerializeToString() == edited.SerializeToString()
    inspection = halfpixel.inspect(edited)
    assert inspection.ops[0].source.op.op_type == "ScaleAndTranslate"
    assert not any("record" in note for note in inspection.notes)
    ours, theirs = without_edit(edited, original, "up")
    assert ours == theirs


@pytest.mark.parametrize("opset", [13, 14, 17, 19, 21, 23])
def test_our_ops_go_into_another_opset(opset):
    assert_gives(repaired(foreign(opset=opset, ir_version=7 if opset < 18 else 11)), IMAGE, pillow(IMAGE))


@pytest.mark.parametrize(("opset", "ir_version"), [(13, 7), (17, 8), (15, 3)])
def test_standard_ops_go_into_an_older_model(opset, ir_version):
    original = foreign(opset=opset, ir_version=ir_version)
    size = (10, 12)
    # Enlarging, where Pillow's bilinear is the plain one.
    del original.graph.value_info[:]
    original.graph.output[0].type.tensor_type.shape.dim[2].dim_value = size[1]
    model = opened(original)
    replace_node(model, named(model), lambda builder, x, *_: emit_op(builder, "up", BILINEAR, typed(x), size))
    edited = ir.to_proto(model)
    assert_gives(edited, IMAGE, pillow(IMAGE, size))
    assert (len(edited.graph.initializer) == 1) == (ir_version == 3)
    ours, theirs = without_edit(edited, original, "up")
    assert ours == theirs


def typed(image):
    image.dtype, image.shape = ir.DataType.FLOAT, ir.Shape(IMAGE.shape)
    return image


def test_two_edits_share_a_body_and_no_name():
    model = opened(foreign(BRANCH.replace("constant = Resize", "[other] constant = Resize")))
    for name in ("up", "other"):
        replace_node(model, named(model, name), resizing(TRIANGLE), exact=True)
    edited = ir.to_proto(model)
    assert_gives(edited, IMAGE, pillow(IMAGE))
    assert len(edited.functions) == 1
    assert [opset.domain for opset in edited.opset_import] == ["theirs", "", "ai.halfpixel"]
    nodes = list(model.graph.all_nodes())
    values = [value.name for node in nodes for value in node.outputs]
    values += [name for graph in model.graphs() for name in graph.initializers]
    for names in (values, [node.name for node in nodes if node.name]):
        assert len(set(names)) == len(names)


def test_an_initializer_that_the_caller_may_override_is_no_constant():
    original = foreign()
    original.graph.input.append(helper.make_tensor_value_info("sizes", onnx.TensorProto.INT64, [4]))
    del original.graph.value_info[:]
    original.graph.output[0].type.tensor_type.shape.dim[1].dim_param = "rows"
    feed = {"image": IMAGE, "sizes": np.int64([1, 4, 5, 3])}
    assert_gives(repaired(original), feed, pillow(IMAGE, (4, 5)))


def test_several_results_of_which_one_is_an_input_and_one_a_constant():
    body = "[up] a, b = Split<axis = 0, num_outputs = 2>(image) output = Add(a, b)"
    original = foreign(body, shape="?, 10, 5, 3")
    model, image = opened(original), noise((1, 10, 5, 3), np.float32)
    replace_node(model, named(model), lambda builder, x: [x, builder.constant(np.ones_like(image))])
    assert_gives(ir.to_proto(model), image, image + 1)


def from_file(builder):
    pixels = emit_op(builder, "decode", decode_op("decode", "DecodePng", {"channels": 3}), file(builder))
    return emit_op(builder, "fit", TRIANGLE, builder.op("Unsqueeze", pixels, [0]), (7, 9))


def file(builder):
    return builder.input("constant", np.uint8, [None])


def test_a_subgraph_goes_before_an_input():
    original = foreign()
    original.graph.input.append(helper.make_tensor_value_info("last", onnx.TensorProto.FLOAT, []))
    model = opened(original)
    reports = prepend(model, model.graph.inputs[:1], from_file).ops
    edited, photo, png = ir.to_proto(model), noise((1, 20, 13, 3), np.uint8), io.BytesIO()
    Image.fromarray(photo[0]).save(png, "PNG")
    (expected,) = halfpixel.session(original).run([pillow(photo.astype(np.float32), (7, 9)), 0])
    assert_gives(edited, [png.getvalue(), 0], expected, natives=[True])
    assert [report.name for report in reports] == ["decode", "fit"]
    assert [value.name for value in edited.graph.input] == ["constant_1", "last"]
    assert model.metadata_props["halfpixel.needs_library"] == "true"
    assert original.graph.input[0] in edited.graph.value_info
    edited.graph.input[0].CopyFrom(original.graph.input[0])
    helper.set_model_props(edited, {k: v for k, v in model.metadata_props.items() if "halfpixel" not in k})
    ours, theirs = without_edit(edited, original, None)
    assert ours == theirs


def fails_late(builder, image, *rest):
    resizing(TRIANGLE)(builder, image, *rest)
    return builder.op("Concat", image, builder.constant([1]), axis=0)


def with_op_of(model, domain, version):
    model.graph.node.append(helper.make_node("Later", ["image"], ["unread"], domain=domain))
    model.opset_import.append(helper.make_opsetid(domain, version))
    return model


@pytest.mark.parametrize(
    ("original", "write", "error", "message"),
    [
        (
            foreign("[up] output = Neg(image)", 10, shape="?,?,?,?"),
            None,
            UnsupportedError,
            "opset 10. Convert",
        ),
        (foreign(CALL, 19, 9, function_opset=18), resizing(TRIANGLE), UnsupportedError, "imports ai.onnx"),
        (with_op_of(foreign(), "ai.halfpixel", 2), resizing(TRIANGLE), UnsupportedError, "imports ai.half"),
        (
            foreign(opset=17),
            lambda builder, x, _, __, sizes: builder.op("Resize", x, None, None, sizes, antialias=1),
            UnsupportedError,
            "opset 17 cannot hold it .*antialias.* Convert",
        ),
        (foreign(), lambda builder, x, *_: builder.op("Neg", x), InvalidInputError, r"not FLOAT \[1,7,9,3\]"),
        (
            foreign(),
            lambda builder, *_: builder.constant(np.zeros((1, 10, 5, 3))),
            InvalidInputError,
            "DOUBLE",
        ),
        (foreign(), lambda *_: [], InvalidInputError, "not nothing"),
        (foreign(), fails_late, InvalidModelError, "node 'up' is not valid"),
        (foreign(CALL), lambda builder, x, *_: builder.op("Neg", x), InvalidModelError, "type of 'x' is not"),
    ],
)
def test_a_refused_edit_leaves_the_model_untouched(original, write, error, message):
    model = opened(original)
    values = ir.convenience.create_value_mapping(named(model).graph).values()
    before = ir.to_proto(model), [list(value.uses()) for value in values]
    with pytest.raises(error, match=message):
        replace_node(model, named(model), write, exact=True)
    assert (ir.to_proto(model), [list(value.uses()) for value in values]) == before


def test_an_input_with_a_default_is_refused():
    model = opened(foreign(ir_version=3))
    with pytest.raises(UnsupportedError, match="'sizes': it has a default value"):
        prepend(model, model.graph.inputs[1:2], file)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Converting a tensor")
@pytest.mark.torch
def test_a_pytorch_export_gets_the_antialiasing_that_it_lacks():
    torch = pytest.importorskip("torch")
    from halfpixel._dialects.pytorch import Interpolate

    class Network(torch.nn.Module):
        def forward(self, image, antialias=False):
            small = torch.nn.functional.interpolate(image.abs(), (4, 5), mode="bilinear", antialias=antialias)
            return small.flip(1)

    def write(builder, image, _roi, _scales, sizes):
        (op,) = Interpolate("bilinear", np.dtype(np.float32), antialias=True).ops()
        return emit_op(builder, "interpolate", op, image, builder.op("Slice", sizes, [2], [4]))

    image, saved = torch.from_numpy(noise((1, 3, 13, 17), np.float32)), io.BytesIO()
    torch.onnx.export(Network(), (image,), saved, opset_version=18, dynamo=False, input_names=["image"])
    original = onnx.shape_inference.infer_shapes(onnx.load_from_string(saved.getvalue()))
    model = opened(original)
    replace_node(model, named(model, "/Resize"), write)
    edited = ir.to_proto(model)
    assert_gives(edited, {"image": image.numpy()}, Network()(image, antialias=True).numpy())
    ours, theirs = without_edit(edited, original, "/Resize")
    assert ours == theirs

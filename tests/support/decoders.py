"""One decode op as a model, and beside TensorFlow's own."""

import numpy as np
from onnx import TensorProto, helper

import halfpixel
from halfpixel._dialects.tensorflow.decoding import decode_op
from halfpixel._sampling.spec import OpInputs, Role
from halfpixel.errors import RunError
from tests.support.frameworks import tf


def model_of(nodes, inputs, outputs, opset=18, **options):
    imports = [helper.make_opsetid("", opset), helper.make_opsetid("ai.halfpixel", 1)]
    graph = helper.make_graph(nodes, "test", inputs, outputs)
    return helper.make_model(graph, opset_imports=imports, ir_version=9, **options)


def decoder_model(op_type="DecodeImage", overrides=None, string_shape=None, **settings):
    """`settings` are TensorFlow's attributes, and `overrides` our own op's."""
    spec = decode_op("decode", op_type, settings).spec
    call = spec.kernel_call(OpInputs(object, {Role.WINDOW: None}, None, ()))
    name, attributes = call.op_type, call.attributes
    inputs = [
        helper.make_tensor_value_info("file", TensorProto.UINT8, [None])
        if string_shape is None
        else helper.make_tensor_value_info("file", TensorProto.STRING, string_shape)
    ]
    if spec.windowed:
        inputs.append(helper.make_tensor_value_info("window", TensorProto.INT32, [None]))
    names = [value.name for value in inputs]
    node = helper.make_node(name, names, ["image"], domain="ai.halfpixel", **attributes | (overrides or {}))
    dtype = helper.np_dtype_to_tensor_dtype(np.dtype(spec.dtype))
    return model_of([node], inputs, [helper.make_tensor_value_info("image", dtype, None)])


def decoder(*arguments, **settings):
    return halfpixel.session(decoder_model(*arguments, **settings), threads=1)


class BesideTensorFlow:
    """Runs one op both ways."""

    def __init__(self, op_type, **settings):
        self.op_type, self.settings = op_type, settings
        self.session = decoder(op_type, **settings)

    def ours(self, file, window=None):
        try:
            return self.session.run([file] if window is None else [file, np.int32(window)])[0]
        except RunError:
            return None

    def theirs(self, file, window=None):

        extra = {} if window is None else {"crop_window": window}
        try:
            return getattr(tf.raw_ops, self.op_type)(contents=file, **extra, **self.settings).numpy()
        except tf.errors.InvalidArgumentError:
            return None

    def check(self, name, file, window=None):
        """Assert the same pixels or that both refuse, and return whether the file decoded."""
        ours, theirs = self.ours(file, window), self.theirs(file, window)
        label = f"{self.op_type} {self.settings} on {name}, window {window}"
        assert (ours is None) == (theirs is None), (
            f"only {'we' if ours is None else 'TensorFlow'} refused: {label}"
        )
        if ours is not None:
            np.testing.assert_array_equal(ours, theirs, label, strict=True)
        return ours is not None

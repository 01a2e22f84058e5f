"""Runs one of the library's ops on its own, with every input given at run time."""

from dataclasses import dataclass, field, replace

import ml_dtypes
import numpy as np
import onnxruntime
from onnx import TensorProto, helper

import halfpixel_ops

SAME_TYPE_OPS = {"ResizeNearest", "ResizeBilinearInteger", "ResizeBilinearIntegerBordered", "CropWindows"}
SAME_TYPE_OPS |= {"ResizeVolumeNearest", "ResizeFixedPoint"}


@dataclass(frozen=True)
class Call:
    op: str
    inputs: dict
    attributes: dict = field(default_factory=dict)

    def changed(self, **changes):
        """Replace inputs or attributes by name; None drops an attribute."""
        inputs = {name: changes.pop(name, value) for name, value in self.inputs.items()}
        attributes = {name: value for name, value in (self.attributes | changes).items() if value is not None}
        return replace(self, inputs=inputs, attributes=attributes)

    def model(self):
        types = {name: helper.np_dtype_to_tensor_dtype(array.dtype) for name, array in self.inputs.items()}
        output_type = TensorProto.FLOAT16 if self.op == "CastHalfAway" else TensorProto.FLOAT
        graph = helper.make_graph(
            [helper.make_node(self.op, list(types), ["Y"], domain="ai.halfpixel", **self.attributes)],
            self.op,
            [helper.make_tensor_value_info(name, dtype, None) for name, dtype in types.items()],
            [
                helper.make_tensor_value_info(
                    "Y", types["X"] if self.op in SAME_TYPE_OPS else output_type, None
                )
            ],
        )
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid("ai.halfpixel", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()

    def session(self, threads=1):
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.register_custom_ops_library(halfpixel_ops.get_library_path())
        return onnxruntime.InferenceSession(self.model(), options)

    def run(self, threads=1):
        return self.session(threads).run(None, {name: _feed(array) for name, array in self.inputs.items()})[0]


def _feed(array):
    if array.dtype != ml_dtypes.bfloat16:
        return array
    return onnxruntime.OrtValue.ortvalue_from_numpy_with_onnx_type(
        array.view(np.uint16), TensorProto.BFLOAT16
    )

"""Hand-made ONNX models of one Resize or Upsample."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper


def resize_model(
    shape,
    *,
    dtype="float32",
    roi=None,
    scales=None,
    sizes=None,
    opset=19,
    op="Resize",
    name="resize",
    **attributes,
):
    operands = {"roi": (roi, np.float32), "scales": (scales, np.float32), "sizes": (sizes, np.int64)}
    if opset in (11, 12):
        operands = {key: ([] if key != "sizes" and v is None else v, t) for key, (v, t) in operands.items()}
    if opset < 9:
        attributes["scales"], operands = [float(scale) for scale in scales], {}
    elif opset < 11:
        operands = {"scales": operands["scales"]}
    constants = [
        numpy_helper.from_array(np.array(v, t), key) for key, (v, t) in operands.items() if v is not None
    ]
    inputs = ["x", *(key if values is not None else "" for key, (values, _) in operands.items())]
    return model_of([helper.make_node(op, inputs, ["y"], name, **attributes)], shape, dtype, constants, opset)


def model_of(nodes, shape, dtype="float32", constants=(), opset=19, **fields):
    """The nodes read `x` and give `y`."""
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    edges = [
        [helper.make_tensor_value_info(name, element, sides)] for name, sides in (("x", shape), ("y", None))
    ]
    imports = [helper.make_opsetid("", opset), helper.make_opsetid("local", 1)]
    return helper.make_model(
        helper.make_graph(nodes, "g", *edges, constants), opset_imports=imports, ir_version=9, **fields
    )


def run_onnxruntime(model: onnx.ModelProto, image, optimize=True):
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, enable_fallback=False)
    return session.run(None, {session.get_inputs()[0].name: image})[0]


def pytorch_nearest(shape=(1, 3, 26, 104), size=(44, 44), **options):
    """As PyTorch exports it. At these sizes, onnxruntime takes other pixels."""
    modes = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    model = resize_model(shape, sizes=[*shape[:2], *size], **modes | options)
    model.producer_name = "pytorch"
    return model

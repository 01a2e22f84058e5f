"""Write small .tflite files without TensorFlow, and run them in LiteRT.

model = ModelWriter()
image = model.input([1, 5, 7, 3], "uint8", quantization=(0.5, 128))
model.output(model.op("RESIZE_BILINEAR", [image, np.int32([9, 4])], align_corners=True))
(resized,) = run_litert(model.to_bytes(), [pixels], "reference")
"""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

KERNEL_SETS = {
    "default": OpResolverType.AUTO,
    "optimized": OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    "reference": OpResolverType.BUILTIN_REF,
}

# Options tables whose name does not follow from the op's.
_OPTIONS = {
    "AVERAGE_POOL_2D": "Pool2D",
    "MAX_POOL_2D": "Pool2D",
    "L2_POOL_2D": "Pool2D",
    "L2_NORMALIZATION": "L2Norm",
    "MIRROR_PAD": "MirrorPad",
    "CONV_3D_TRANSPOSE": "Conv3D",
    "UNIDIRECTIONAL_SEQUENCE_RNN": "SequenceRNN",
    **dict.fromkeys(["MEAN", "SUM"], "Reducer"),
    **{f"REDUCE_{kind}": "Reducer" for kind in ["MAX", "MIN", "PROD", "ANY", "ALL"]},
}
_TABLES = {name.lower(): name for name in (*vars(schema.BuiltinOptions), *vars(schema.BuiltinOptions2))}
_ENUMS = {
    "padding": schema.Padding,
    "fused_activation_function": schema.ActivationFunctionType,
    "mode": schema.MirrorPadMode,
    "output_type": schema.TensorType,
    "out_type": schema.TensorType,
    "quantized_bias_type": schema.TensorType,
}
_INHERIT = object()


class ModelWriter:
    """Collects tensors and ops. A tensor is its index; `tensors` and `operators` hold the schema's objects.

    A shape may hold None for a dynamic side. A quantization is (scale, zero_point) or
    (scales, zero_points, axis).
    """

    def __init__(self):
        self.tensors, self.operators, self.inputs, self.outputs = [], [], [], []
        self.buffers = [schema.BufferT()]
        self.codes = []
        self.signatures, self.bodies = [], []

    def tensor(self, shape, dtype="float32", quantization=None, name=None):
        tensor = schema.TensorT()
        tensor.name = f"t{len(self.tensors)}" if name is None else name
        tensor.type = getattr(schema.TensorType, np.dtype(dtype).name.upper())
        tensor.shape = [1 if side is None else int(side) for side in shape]
        if None in shape:
            tensor.shapeSignature = [-1 if side is None else int(side) for side in shape]
        if quantization is not None:
            scale, zero_point, *axis = quantization
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = np.atleast_1d(np.float32(scale))
            tensor.quantization.zeroPoint = np.full(np.size(scale), zero_point, np.int64)
            tensor.quantization.quantizedDimension = axis[0] if axis else 0
        self.tensors.append(tensor)
        return len(self.tensors) - 1

    def input(self, shape, dtype="float32", quantization=None, name=None):
        self.inputs.append(self.tensor(shape, dtype, quantization, name))
        return self.inputs[-1]

    def constant(self, array, quantization=None, name=None):
        array = np.asarray(array)
        index = self.tensor(array.shape, array.dtype, quantization, name)
        buffer = schema.BufferT()
        buffer.data = np.frombuffer(array.tobytes(), np.uint8)
        self.tensors[index].buffer = len(self.buffers)
        self.buffers.append(buffer)
        return index

    def variable(self, shape, dtype="float32", quantization=None):
        index = self.tensor(shape, dtype, quantization)
        self.tensors[index].isVariable = True
        return index

    def body(self):
        """A writer for the next subgraph, and that one's index."""
        body = ModelWriter()
        body.buffers, body.codes = self.buffers, self.codes
        self.bodies.append(body)
        return body, len(self.bodies)

    def output(self, *tensors):
        self.outputs.extend(tensors)

    def op(
        self, op, inputs, outputs=None, *, shape=(), dtype=None, quantization=_INHERIT, name=None, **options
    ):
        """Add a builtin and return its output, or the list `outputs` if that is given.

        An input is a tensor, an array (which becomes a constant) or None (left out). The output takes
        the first input's dtype and quantization unless told otherwise; LiteRT works out its shape.
        Options go by their schema names, with enum values as strings: `padding="SAME"`.
        """
        operator = self._operator(getattr(schema.BuiltinOperator, op), None, inputs)
        if options:
            table = _TABLES[f"{_OPTIONS.get(op, op).replace('_', '')}options".lower()]
            union, stated = "2" * hasattr(schema.BuiltinOptions2, table), getattr(schema, f"{table}T")()
            setattr(
                operator,
                f"builtinOptions{union}Type",
                getattr(getattr(schema, f"BuiltinOptions{union}"), table),
            )
            setattr(operator, f"builtinOptions{union}", stated)
            fields = {field.lower(): field for field in vars(stated)}
            for key, value in options.items():
                value = getattr(_ENUMS[key], value.upper()) if isinstance(value, str) else value
                setattr(stated, fields[key.replace("_", "")], value)
        if outputs is not None:
            operator.outputs = list(outputs)
            return outputs
        inherit = quantization is _INHERIT
        result = self.tensor(shape, dtype or "float32", None if inherit else quantization, name)
        if dtype is None:
            first = self.tensors[operator.inputs[0]]
            self.tensors[result].type = first.type
            if inherit:
                self.tensors[result].quantization = first.quantization
        operator.outputs = [result]
        return result

    def custom(self, op, inputs, outputs, options=b""):
        """Add a custom op, with its options as raw bytes."""
        operator = self._operator(schema.BuiltinOperator.CUSTOM, op, inputs)
        operator.outputs = list(outputs)
        operator.customOptions = np.frombuffer(bytes(options), np.uint8)
        return outputs

    def to_object(self):
        model = schema.ModelT()
        model.version, model.buffers = 3, self.buffers
        model.subgraphs = [
            schema.SubGraphT(x.tensors, x.inputs, x.outputs, x.operators) for x in (self, *self.bodies)
        ]
        model.signatureDefs = self.signatures
        model.operatorCodes = []
        for builtin, custom in self.codes:
            code = schema.OperatorCodeT()
            code.builtinCode, code.deprecatedBuiltinCode, code.customCode = builtin, min(builtin, 127), custom
            # LiteRT has no first version of this op.
            code.version = 2 if builtin == schema.BuiltinOperator.BROADCAST_TO else 1
            # Nor has MediaPipe of these.
            code.version += "Transform" in (custom or "")
            model.operatorCodes.append(code)
        return model

    def to_bytes(self):
        return pack(self.to_object())

    def _operator(self, builtin, custom, inputs):
        if (builtin, custom) not in self.codes:
            self.codes.append((builtin, custom))
        operator = schema.OperatorT()
        operator.opcodeIndex = self.codes.index((builtin, custom))
        operator.inputs = [
            -1 if item is None else item if isinstance(item, int) else self.constant(item) for item in inputs
        ]
        self.operators.append(operator)
        return operator


def pack(model):
    """The bytes of a `schema.ModelT`."""
    builder = flatbuffers.Builder(1024)
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def run_litert(data, inputs, kernels="default", delegates=None):
    """Run a model on a list of arrays, resizing its inputs to fit, and return the list of its outputs."""
    interpreter = Interpreter(
        model_content=data,
        experimental_op_resolver_type=KERNEL_SETS[kernels],
        experimental_delegates=delegates,
        num_threads=1,
    )
    details = interpreter.get_input_details()
    for detail, array in zip(details, inputs, strict=True):
        if tuple(detail["shape"]) != array.shape:
            interpreter.resize_tensor_input(detail["index"], array.shape)
    interpreter.allocate_tensors()
    for detail, array in zip(details, inputs, strict=True):
        interpreter.set_tensor(detail["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]


def smooth_inputs(data, seed=0):
    """Blotches with a little grain for each of a model's inputs: nearer to a photograph than noise is."""
    rng, graph = np.random.default_rng(seed), schema.Model.GetRootAs(data).Subgraphs(0)
    arrays = []
    for index in graph.InputsAsNumpy():
        shape = graph.Tensors(index).ShapeAsNumpy()
        batch, height, width, channels = [*shape, 1][:4]
        blotches = (
            rng.random((batch, height // 16 + 1, width // 16 + 1, channels)).repeat(16, 1).repeat(16, 2)
        )
        image = 0.9 * blotches[:, :height, :width] + 0.1 * rng.random((batch, height, width, channels))
        image, kind = image.reshape(shape), graph.Tensors(index).Type()
        is_float, is_signed = kind == schema.TensorType.FLOAT32, kind == schema.TensorType.INT8
        arrays.append(
            np.float32(image)
            if is_float
            else np.int8(255 * image - 128)
            if is_signed
            else np.uint8(255 * image)
        )
    return arrays

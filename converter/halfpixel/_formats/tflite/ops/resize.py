"""The two resize builtins."""

import numpy as np
import onnx_ir as ir

from halfpixel._dialects import armnn
from halfpixel._dialects import tflite as dialect
from halfpixel._formats.tflite.node import Refusal, TfliteNode, converts
from halfpixel._graph.image.onnx_emitter import emit_op
from halfpixel._graph.image.sizes import ScaledDim, trace_entries
from halfpixel._graph.nn.dims import dim, vector
from halfpixel._sampling.arithmetic import Requantization
from halfpixel._shapes import as_shape


@converts(dialect.BILINEAR, dialect.NEAREST)
def resize(node: TfliteNode) -> None:
    dtype, sizes = node.dtype(0), node.sizes(1, 2)
    if dtype.name not in dialect.DTYPES:
        raise Refusal(f"resizes {dtype.name}", f"Resize one of {', '.join(dialect.DTYPES)}")
    if node.as_armnn:
        _resize_as_armnn(node)
        return
    op = dialect.resize_op(
        node.name,
        node.operator.kind,
        dtype,
        align_corners=bool(node.option("align_corners")),
        half_pixel_centers=bool(node.option("half_pixel_centers")),
        exact=node.builder.exact,
        constant_size=_suits_xnnpack(node),
        input_size=node.shape(0, 4)[1:3],
        output_size=as_shape(sizes),
    )
    node.put(emit_op(node.builder, node.name, op, node.typed(0), _size(node)))


def _resize_as_armnn(node: TfliteNode) -> None:
    if node.tensor(1).data is None:
        raise Refusal("has a computed size, which Arm NN cannot parse", "Export it with a constant size")
    source, target, quantization = node.tensor(0), node.output_tensor(), None
    if node.dtype(0).kind != "f":
        if not all(len(tensor.scales) == len(tensor.zero_points) == 1 for tensor in (source, target)):
            raise Refusal("resizes integers without one scale, which Arm NN needs", "Quantize it per tensor")
        quantization = Requantization(
            float(source.scales[0]),
            int(source.zero_points[0]),
            float(target.scales[0]),
            int(target.zero_points[0]),
        )
    stated = armnn.ResizeDescriptor(
        armnn.BILINEAR if node.operator.kind == dialect.BILINEAR else armnn.NEAREST,
        bool(node.option("align_corners")),
        bool(node.option("half_pixel_centers")),
        "NHWC",
        quantization,
    )
    op = armnn.parsed_tflite_op(node.name, stated, node.dtype(0), node.operator.kind)
    node.put(emit_op(node.builder, node.name, op, node.typed(0), node.indices(1)))


def _suits_xnnpack(node: TfliteNode) -> bool:
    """XNNPACK leaves run-time sizes, undeclared ranks and integers without a scale to the other kernels.

    It fails on a change of quantization, so only those kernels can run that.
    """
    source, target = images = (node.tensor(0), node.output_tensor())
    if (
        not (
            np.array_equal(source.scales, target.scales)
            and np.array_equal(source.zero_points, target.zero_points)
        )
        and source.type != "FLOAT32"
    ):
        return False
    return node.tensor(1).data is not None and all(
        len(image.shape) == 4 and (image.type == "FLOAT32" or len(image.scales) > 0) for image in images
    )


def _size(node: TfliteNode) -> ir.Value:
    """The output size. A multiple of an int8 image's is restated in terms of the stored image."""
    size, image = node.indices(1), node.typed(0)
    multiples = [entry for entry in trace_entries(size) or () if isinstance(entry, ScaledDim)]
    if (
        node.dtype(0) != np.int8
        or len(multiples) != 2
        or any(entry.tensor is not node.raw(0) for entry in multiples)
    ):
        return size
    return vector(node.builder, [dim(node.builder, image, x.axis) * x.factor for x in multiples])
